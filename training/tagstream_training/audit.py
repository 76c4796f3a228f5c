"""A history's likeliest wrong and missing tags."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from tagstream.encoding.encoder import Encoder
from tagstream.errors import InputError
from tagstream.events import CatalogueEntry, Decision
from tagstream.scoring.scorer import Scorer
from tagstream.tagger import Tagger
from tagstream.tags.catalogue import Catalogue
from tagstream.text.cleaning import clean, has_content
from tagstream_training.data.corpus import usable_decisions
from tagstream_training.evaluation.evaluate import is_trained_on
from tagstream_training.evaluation.findings import Finding, judge
from tagstream_training.settings import Settings

log = logging.getLogger(__name__)

FOLDS = 4
# With a larger share of copies, the questions are another export of the model's own history.
MOST_REPOSTS = 0.1


@dataclass(frozen=True)
class Audit:
    mistakes: list[Finding]  # every tag given, the least likely first
    omissions: list[Finding]  # the likeliest first
    untagged: list[Finding]  # the omissions of questions that have no tags


def audit(
    decisions: Sequence[Decision], catalogue: list[CatalogueEntry], settings: Settings, model: Path | None = None
) -> Audit:
    """A model believes what it was trained on, mistakes included, so no question is judged by one that saw it."""
    tagger = Tagger(model, catalogue=catalogue, device=settings.device, threads=settings.threads) if model else None
    new = _new_to(tagger, usable_decisions(decisions)) if tagger else None
    latest = {decision.id: decision for decision in decisions}
    untagged = [cleaned for d in latest.values() if not d.tags and has_content(cleaned := clean(d))]
    if tagger and new is not None:
        findings = list(_judge_anew(tagger.scorer, new + untagged))
    else:
        findings = list(_judge_by_folds(decisions, untagged, catalogue, settings, tagger.encoder if tagger else None))
    findings.sort(key=lambda finding: finding.score)
    omissions = [found for found in findings[::-1] if found.kind == "omission"]
    return Audit(
        mistakes=[found for found in findings if found.kind == "mistake"],
        omissions=[found for found in omissions if latest[found.id or ""].tags],
        untagged=[found for found in omissions if not latest[found.id or ""].tags],
    )


def _judge_anew(scorer: Scorer, questions: Sequence[Decision]) -> Iterator[Finding]:
    encoder = scorer.extractor.context.vocabulary.encoder
    return judge(scorer, questions, encoder.encode([encoder.passage(question) for question in questions]))


def _new_to(tagger: Tagger, cleaned: Sequence[Decision]) -> list[Decision] | None:
    """The questions less a few reposts, or None if the model has learnt from these questions, under whatever ids."""
    trained_on = is_trained_on(tagger, cleaned)
    trained_ids = set(tagger.model.training_set.ids.tolist())
    same_ids = any(decision.id.encode() in trained_ids for decision in cleaned)
    if same_ids or trained_on.sum() > MOST_REPOSTS * len(cleaned):
        known = (decision.id for decision, is_known in zip(cleaned, trained_on, strict=True) if is_known)
        log.info(
            "the model was trained on some of these questions, such as id %r: only its encoder is used", next(known)
        )
        return None
    if trained_on.any():
        log.info("left out, as copies of questions that the model was trained on: %d", trained_on.sum())
    return list(compress(cleaned, ~trained_on))


def _judge_by_folds(
    decisions: Sequence[Decision],
    untagged: Sequence[Decision],
    catalogue: list[CatalogueEntry],
    settings: Settings,
    lent: Encoder | None,
) -> Iterator[Finding]:
    # Judging with a given model needs no torch.
    from tagstream_training.fitting import fit_evidence, fit_ranking, training_threads
    from tagstream_training.train import read_corpus

    with training_threads(settings):
        corpus, encoder = read_corpus(decisions, Catalogue(catalogue), settings, lent)
        ranking = fit_ranking(corpus, encoder, settings)
        if not ranking.validation:
            remedy = "leave out those that the model was trained on" if lent else "name a --model"
            raise InputError(f"{len(corpus)} tagged questions are too few to judge one another: {remedy}")
        # A copy of a question would give its tags away.
        parts = corpus.copy_groups % FOLDS
        for fold in range(FOLDS):
            log.info("judging part %d of %d", fold + 1, FOLDS)
            rest, held = corpus.take(np.flatnonzero(parts != fold)), corpus.take(np.flatnonzero(parts == fold))
            extractor = fit_evidence(rest, settings, ranking.epochs).feature_extractor(rest, encoder)
            scorer = Scorer(extractor, ranking.seen, ranking.unseen, ranking.doubt_threshold)
            yield from judge(scorer, held.questions, held.vectors)
            yield from _judge_anew(scorer, untagged[fold::FOLDS])
