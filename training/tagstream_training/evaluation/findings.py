"""Tags that need a person's look, from scores that a model gave to questions which it had not seen."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, get_args

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import indicator, row_of_cells
from tagstream.events import Decision, Event, Question
from tagstream.scoring.scorer import Scorer
from tagstream.tags.catalogue import Catalogue

Kind = Literal["untagged", "mistake", "omission", "unconfirmed"]
KINDS: tuple[Kind, ...] = get_args(Kind)

CHUNK = 128
LIKELY, UNLIKELY = 0.5, 0.02
# An untagged question is offered so many, however unsure they are.
OFFERED = 2


class Finding(Event):
    kind: Kind
    id: str | None
    tag: str
    score: float  # the probability that the question should carry the tag
    title: str


def finding(kind: Kind, question: Question, tag: str, score: float) -> Finding:
    return Finding(kind=kind, id=question.id, tag=tag, score=float(f"{score:.4g}"), title=question.title)


def judge(scorer: Scorer, questions: Sequence[Question], vectors: Array) -> Iterator[Finding]:
    """A `mistake` for every tag given, however likely, and an `omission` for each likely one that is not."""
    vocabulary = scorer.extractor.context.vocabulary
    for start in range(0, len(questions), CHUNK):
        some = [q.model_copy(update={"allowed_tags": None}) for q in questions[start : start + CHUNK]]
        scored = scorer.score(some, vectors[start : start + CHUNK])
        given = indicator([vocabulary.columns(question.tags) for question in some], len(vocabulary))
        for row, tag, score in zip(row_of_cells(given), given.indices, scored.support, strict=True):
            yield finding("mistake", some[row], vocabulary.names[tag], score)
        for row, question in enumerate(some):
            taken = vocabulary.columns(question.tags + question.rejected_tags)
            own = np.flatnonzero((scored.rows == row) & vocabulary.active[scored.tags] & ~np.isin(scored.tags, taken))
            for place, cell in enumerate(own[np.argsort(-scored.probabilities[own], kind="stable")]):
                if scored.probabilities[cell] >= LIKELY or (place < OFFERED and not question.tags):
                    yield finding("omission", question, vocabulary.names[scored.tags[cell]], scored.probabilities[cell])


def kind_now(found: Finding, decision: Decision | None, catalogue: Catalogue) -> Kind | None:
    """What a score means for the question as it now stands, if anything."""
    tag = catalogue.resolve(found.tag)
    if decision is None or catalogue.is_blocked(tag):
        return None
    if tag in map(catalogue.resolve, decision.tags):
        if tag in map(catalogue.resolve, decision.auto_tags):
            return "unconfirmed"
        return "mistake" if found.score < UNLIKELY else None
    # A tag that was given when it was scored, and is gone now, was removed by a person.
    if found.kind in ("mistake", "unconfirmed") or tag in map(catalogue.resolve, decision.rejected_tags):
        return None
    if not decision.tags or found.kind == "untagged":
        return "untagged"
    return "omission" if found.score >= LIKELY else None


def review_queue(
    findings: Iterable[Finding], decisions: Mapping[str, Decision], catalogue: Catalogue, limit: int
) -> list[Finding]:
    """So many of each kind, the most pressing first. Of two findings on one tag of a question, the later holds."""
    latest = {(found.id, catalogue.resolve(found.tag)): found for found in findings}
    by_kind: dict[Kind, list[Finding]] = {kind: [] for kind in KINDS}
    for found in latest.values():
        if kind := kind_now(found, decisions.get(found.id or ""), catalogue):
            by_kind[kind].append(found.model_copy(update={"kind": kind}))
    queue = []
    for kind, own in by_kind.items():
        is_missing = kind in ("untagged", "omission")
        queue += sorted(own, key=lambda found: found.score, reverse=is_missing)[:limit]
    return queue
