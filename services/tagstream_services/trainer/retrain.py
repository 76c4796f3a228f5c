"""From a history to a verdict: decide whether to train, train, judge and publish. It knows no Kafka."""

import hashlib
import logging
from collections.abc import Iterable, Sequence

from tagstream.errors import ModelError
from tagstream.events import CatalogueEntry, Decision
from tagstream.retrieval.copies import copies_among
from tagstream.tags.catalogue import Catalogue
from tagstream_services.history.catalogue import overlay
from tagstream_services.history.decisions import History
from tagstream_services.history.guards import check_size
from tagstream_services.store.dataset import OLDER, Dataset, Ids, read_ids, read_records, trained_catalogue
from tagstream_services.store.state import Comparison, Coverage, Recipe, Run, Version
from tagstream_services.trainer.arrivals import FLOOD_SHARE, judge_arrivals
from tagstream_services.trainer.candidate import Candidate, RunContext
from tagstream_services.trainer.gate import MIN_OLDER, Gate, spread
from tagstream_services.trainer.rebuild import rebuild_without_deleted
from tagstream_services.trainer.slices import Slices, split
from tagstream_services.trainer.trained_on import as_trained, not_trained_on, retagged
from tagstream_training.data.corpus import usable_decisions

log = logging.getLogger(__name__)


def retrain(context: RunContext, history: History) -> Run:
    state, request = context.state, context.request
    if state.pinned:
        return Run(outcome="pinned", message=f"{state.live} is pinned: `tagstream models unpin` resumes training")
    tagged = {d.id: _for_training(d) for d in history.decisions.entries.values() if d.tags}
    recipe = request.recipe(state.live_version())
    live, ids, previous_older = _usable(context, state.live_version())
    # As the workers see it: a tag blocked in a model that was published by hand stays blocked.
    catalogue, _ = overlay(trained_catalogue(context.store, live), history.catalogue)
    digest = _digest(tagged.values(), catalogue, recipe)
    if not request.accept_shrink:
        known = ids.history() - set(state.erased)
        check_size(known, history.decisions.entries.keys(), by_hand=live is not None and live.verdict == "manual")
    if reason := _why_not(context, history, ids, recipe, digest):
        return Run(outcome="unchanged", message=reason)

    slices = _slices(tagged, Catalogue(catalogue), ids, previous_older)
    log.info("training on %d decisions, with %d held out for the gate", len(slices.trained), len(slices.held_out))
    rival = context.load_live(live, catalogue) if live else None
    dataset = Dataset(slices.trained, slices.kept)
    candidate = Candidate(context, dataset, catalogue, slices.held_out, recipe, live, warm=not request.fresh)

    gate = Gate(context.load(candidate.folder, catalogue), rival, context.cache)
    comparisons, coverage = _judge(gate, slices, frozenset(context.store.state().suspended))
    passed = all(check.passed for check in filter(None, [*comparisons, coverage]))
    candidate.store("accepted" if passed else "forced" if request.force else "rejected", comparisons, digest, coverage)
    run = Run(outcome="published", message=f"published {candidate.version}", version=candidate.version)
    run.digest, run.comparisons, run.coverage = digest, comparisons, coverage
    if not passed and not request.force:
        run.outcome = "rejected"
        run.message = f"rejected {candidate.version}: {_remedy(run)}"
        if rebuilt := rebuild_without_deleted(context, history):
            run.message += f". The live version is now {rebuilt}, the same less the deleted questions"
    return run


def _slices(tagged: dict[str, Decision], catalogue: Catalogue, live: Ids, older: Sequence[Decision]) -> Slices:
    cleaned = usable_decisions(tagged.values())
    # In training's own order, but as they were sent: training cleans them itself.
    decisions = [tagged[decision.id] for decision in cleaned]
    return split(decisions, catalogue, live, older, copies_among(cleaned).tolist())


def _remedy(rejected: Run) -> str:
    force = "`tagstream trainer --once --force`"
    failed = {comparison.slice for comparison in rejected.comparisons if not comparison.passed}
    if "arrivals" in failed:
        return (
            "much of the history is new and unlike the rest. If it is spam, delete it with null values, or "
            f"erase its ids for good with `tagstream forget --author NAME`; if it is an import, run {force} once"
        )
    cause = "it tags worse" if failed else "it applies far fewer tags, and is no more precise"
    return f"{cause}. {force} would publish it"


def _usable(context: RunContext, live: Version | None) -> tuple[Version | None, Ids, list[Decision]]:
    """The live version with its ids and older slice, unless it is damaged and the operator wants it replaced."""
    try:
        if live and context.request.force:
            context.store.verify(live)
            context.load_live(live, ())
        return live, read_ids(context.store, live), read_records(context.store, live, OLDER)
    except ModelError as error:
        if not context.request.force:
            raise
        log.warning("training as for an empty store: %s", error)
        return None, Ids(), []


def _why_not(context: RunContext, history: History, ids: Ids, recipe: Recipe, digest: str) -> str:
    live, refused, decisions = context.state.live_version(), context.state.refused, history.decisions
    if not any(decision.tags for decision in decisions.entries.values()) and not history.catalogue.entries:
        return "there are no decisions and no catalogue yet"
    if context.request.force or context.request.fresh:
        return ""
    if refused and refused.digest == digest:
        return f"nothing has changed since {refused.version} was rejected: {_remedy(refused)}"
    if live and live.digest == digest:
        return f"nothing has changed since {live.name} was published"
    # Its digest is unknown, and with nothing that it has not met the gate could not tell which model is better.
    if live and live.verdict == "manual" and live.recipe == recipe and ids.trained.isdisjoint(decisions.deleted):
        news = usable_decisions(d for d in decisions.entries.values() if d.id not in ids.trained)
        return "" if news else f"{live.name} has learnt from every question in the topic"
    return ""


def _judge(gate: Gate, slices: Slices, suspended: frozenset[str]) -> tuple[list[Comparison], Coverage | None]:
    if gate.live is None:
        return gate.judge("newest", slices.newest) + gate.judge("older", slices.older), None
    # A model that was published by hand may have trained on copies that are not in the topic.
    newest = not_trained_on(gate.live, slices.newest)
    arrivals = slices.arrivals + retagged(gate.live, slices.trained)
    flooded = len(arrivals) >= FLOOD_SHARE * (len(slices.trained) + len(slices.held_out))
    older = gate.judge("older", slices.older, flooded)
    comparisons = gate.judge("newest", newest) + older
    if len(slices.older) < MIN_OLDER:
        comparisons += gate.judge("seen", spread(as_trained(gate.live, slices.trained)))
    if flooded:
        comparisons += judge_arrivals(gate, gate.live, arrivals, newest, next(iter(older), None))
    return comparisons, gate.judge_coverage(newest + slices.older, suspended)


def _for_training(decision: Decision) -> Decision:
    """Without the fields that only steer or report a suggestion: they would be stored, and would count as a change."""
    unused = dict.fromkeys(("context", "revision", "allowed_tags", "top_k", "model_version"))
    return decision.model_copy(update=unused | {"suggested_tags": []})


def _digest(decisions: Iterable[Decision], catalogue: Sequence[CatalogueEntry], recipe: Recipe) -> str:
    """Sending a record again, and compaction, change nothing."""
    digest = hashlib.sha256(recipe.model_dump_json().encode())
    for record in (*sorted(decisions, key=lambda d: d.id), *sorted(catalogue, key=lambda entry: entry.name)):
        digest.update(record.to_json())
    return digest.hexdigest()
