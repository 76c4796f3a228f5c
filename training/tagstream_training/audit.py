"""A history's likeliest wrong and missing tags."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Literal

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import indicator, row_of_cells
from tagstream.encoding.encoder import Encoder
from tagstream.errors import InputError
from tagstream.events import CatalogueEntry, Decision, Event, Question
from tagstream.scoring.scorer import Scorer
from tagstream.tagger import Tagger
from tagstream.tags.catalogue import Catalogue
from tagstream_training.data.corpus import usable_decisions
from tagstream_training.evaluation.evaluate import is_trained_on
from tagstream_training.settings import Settings

log = logging.getLogger(__name__)

FOLDS = 4
CHUNK = 128
LIKELY = 0.5
# With a larger share of copies, the questions are another export of the model's own history.
MOST_REPOSTS = 0.1


class Finding(Event):
    kind: Literal["mistake", "omission"]
    id: str | None
    tag: str
    score: float  # the probability that the question should carry the tag
    title: str


@dataclass(frozen=True)
class Audit:
    mistakes: list[Finding]  # every tag given, the least likely first
    omissions: list[Finding]  # the likeliest first


def audit(
    decisions: Sequence[Decision], catalogue: list[CatalogueEntry], settings: Settings, model: Path | None = None
) -> Audit:
    """A model believes what it was trained on, mistakes included, so no question is judged by one that saw it."""
    tagger = Tagger(model, catalogue=catalogue, device=settings.device, threads=settings.threads) if model else None
    new = _new_to(tagger, usable_decisions(decisions)) if tagger else None
    if tagger and new is not None:
        vectors = tagger.encoder.encode([tagger.encoder.passage(question) for question in new])
        findings = list(_judge(tagger.scorer, new, vectors))
    else:
        findings = list(_judge_by_folds(decisions, catalogue, settings, tagger.encoder if tagger else None))
    findings.sort(key=lambda finding: finding.score)
    return Audit([f for f in findings if f.kind == "mistake"], [f for f in findings[::-1] if f.kind == "omission"])


def _new_to(tagger: Tagger, cleaned: Sequence[Decision]) -> list[Decision] | None:
    """The questions less a few reposts, or None if the model has learnt from these questions, under whatever ids."""
    trained_on = is_trained_on(tagger, cleaned)
    trained_ids = set(tagger.model.training_set.ids.tolist())
    same_ids = any(decision.id.encode() in trained_ids for decision in cleaned)
    if same_ids or trained_on.sum() > MOST_REPOSTS * len(cleaned):
        log.info("the model was trained on some of these questions: only its encoder is used")
        return None
    if trained_on.any():
        log.info("left out, as copies of questions that the model was trained on: %d", trained_on.sum())
    return list(compress(cleaned, ~trained_on))


def _judge_by_folds(
    decisions: Sequence[Decision], catalogue: list[CatalogueEntry], settings: Settings, lent: Encoder | None
) -> Iterator[Finding]:
    # Judging with a given model needs no torch.
    from tagstream_training.fitting import fit_evidence, fit_ranking, training_threads
    from tagstream_training.train import read_corpus

    with training_threads(settings):
        corpus, encoder = read_corpus(decisions, Catalogue(catalogue), settings, lent)
        ranking = fit_ranking(corpus, encoder, settings)
        if not ranking.validation:
            raise InputError(f"{len(corpus)} tagged questions are too few to judge one another: name a --model")
        # A copy of a question would give its tags away.
        parts = corpus.copy_groups % FOLDS
        for fold in range(FOLDS):
            log.info("judging part %d of %d", fold + 1, FOLDS)
            rest, held = corpus.take(np.flatnonzero(parts != fold)), corpus.take(np.flatnonzero(parts == fold))
            extractor = fit_evidence(rest, settings, ranking.epochs).feature_extractor(rest, encoder)
            scorer = Scorer(extractor, ranking.seen, ranking.unseen, ranking.doubt_threshold)
            yield from _judge(scorer, held.questions, held.vectors)


def _judge(scorer: Scorer, questions: Sequence[Question], vectors: Array) -> Iterator[Finding]:
    vocabulary = scorer.extractor.context.vocabulary
    for start in range(0, len(questions), CHUNK):
        some = [q.model_copy(update={"allowed_tags": None}) for q in questions[start : start + CHUNK]]
        scored = scorer.score(some, vectors[start : start + CHUNK])
        given = indicator([vocabulary.columns(question.tags) for question in some], len(vocabulary))
        for row, tag, score in zip(row_of_cells(given), given.indices, scored.support, strict=True):
            yield _finding("mistake", some[row], vocabulary.names[tag], score)
        likely = (scored.probabilities >= LIKELY) & vocabulary.active[scored.tags]
        for row, tag, score in zip(scored.rows[likely], scored.tags[likely], scored.probabilities[likely], strict=True):
            if tag not in vocabulary.columns(some[row].tags + some[row].rejected_tags):
                yield _finding("omission", some[row], vocabulary.names[tag], score)


def _finding(kind: Literal["mistake", "omission"], question: Question, tag: str, score: float) -> Finding:
    return Finding(kind=kind, id=question.id, tag=tag, score=float(f"{score:.4g}"), title=question.title)
