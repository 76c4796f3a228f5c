"""Erasing questions from the topic, the vector cache and the live model.

The store's list of erased ids is written first, and every run of the trainer acts on it. So an
erasure that is interrupted gets finished, and a question that comes back is erased again.
"""

import asyncio
import logging
from collections.abc import Iterable, Set

from tagstream.errors import InputError, ModelError
from tagstream.events import Decision
from tagstream_services.history.decisions import History, read_history, send_erasures
from tagstream_services.history.ledger import DecisionLedger
from tagstream_services.history.topics import Topics
from tagstream_services.store.dataset import OLDER, TRAINED, read_ids, read_records
from tagstream_services.store.state import State
from tagstream_services.store.store import Store
from tagstream_services.trainer.rebuild import rebuild_without_erased
from tagstream_services.trainer.recipe import Request
from tagstream_training.data.vector_cache import VectorCache

log = logging.getLogger(__name__)


def forget(
    topics: Topics, store: Store, ids: Set[str], authors: Set[str], request: Request
) -> tuple[set[str], str | None]:
    """Returns the ids erased, and the rebuilt live version if it held any."""
    history = asyncio.run(read_history(topics))
    state = store.state()
    if not store.generation():
        log.warning("the store %s is empty: is it the one that the trainer uses?", store.url)
    known = {*history.decisions.trails}
    for version in state.versions:
        try:
            known |= read_ids(store, version).all()
        except ModelError as error:
            log.warning("%s", error)
    if unknown := ids - known:
        log.warning(
            "%d of the ids, such as %r, are not in the history; none will be learnt", len(unknown), min(unknown)
        )
    erased = set(ids) | _asked_by(authors, history, store, state)
    erase(topics, store, history, request, erased)
    return erased, rebuild_without_erased(store, history, request)


def erase(topics: Topics, store: Store, history: History, request: Request, more: Set[str] = frozenset()) -> None:
    """Make the store, the topic, the cache and `history` agree on what is erased."""
    decisions, state = history.decisions, store.state()
    wanted = more | decisions.erased

    def add(state: State) -> None:
        state.erased = sorted({*state.erased, *wanted})

    if not wanted <= set(state.erased):
        state = store.update(add)
    if unmarked := [question_id for question_id in state.erased if not decisions.deleted.get(question_id)]:
        asyncio.run(send_erasures(topics, unmarked, _other_keys(decisions, unmarked)))
    for question_id in unmarked:
        decisions.entries.pop(question_id, None)
        decisions.without_text.pop(question_id, None)
        decisions.deleted[question_id] = True
    if state.erased:
        VectorCache(request.settings.cache).forget(state.erased)


def _other_keys(decisions: DecisionLedger, ids: Iterable[str]) -> list[bytes]:
    trails = {question_id: decisions.trails[question_id] for question_id in ids if question_id in decisions.trails}
    return [key for question_id, trail in trails.items() for key in trail.keys if key != question_id.encode()]


def _asked_by(authors: Set[str], history: History, store: Store, state: State) -> set[str]:
    """The stored versions count too: the site may have deleted the questions, or their author's name, already."""
    if not authors:
        return set()
    found: dict[str, set[str]] = {}

    def search(decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            if decision.author in authors:
                found.setdefault(decision.author or "", set()).add(decision.id)

    search(history.decisions.entries.values())
    for version in state.versions:
        try:
            for path in (TRAINED, OLDER):
                search(read_records(store, version, path))
        except ModelError as error:
            log.warning("%s", error)
    if len(found) < len(authors):
        raise InputError(f"{len(authors) - len(found)} of the authors given have no question, so nothing was erased")
    return set().union(*found.values())
