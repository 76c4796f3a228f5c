"""Whether a candidate may replace the live model."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from tagstream.arrays import Array
from tagstream.catalogue import Catalogue
from tagstream.events import Decision, Question
from tagstream.tagger import Tagger
from tagstream_services.store.state import Comparison
from tagstream_services.trainer.slices import reviewed_tags, unreviewed_tags
from tagstream_training.evaluation import ndcg_by_question, popularity

K = 5
CONFIDENCE = 0.99
# Two trainings on the same data differ by about this much, however many questions are asked.
TRAINING_NOISE = 0.01
# Scores on questions that both models learnt partly measure memory, which differs more.
MEMORY_NOISE = 0.1
MIN_QUESTIONS = 5
# On fewer than this, even a good model's lead over popularity could be chance.
PROOF_QUESTIONS = 30

Slice = Literal["newest", "older", "seen"]


def compare(name: Slice, rival: Literal["live", "popularity"], ours: Array, theirs: Array) -> Comparison:
    """A paired t-test on the questions' nDCG."""
    leads, count = ours - theirs, len(ours)
    if count < MIN_QUESTIONS:
        margin = -1.0
    else:
        noise = float(stdtrit(count - 1, CONFIDENCE) * leads.std(ddof=1) / np.sqrt(count))
        if rival == "popularity" and count >= PROOF_QUESTIONS:
            margin = noise
        elif name == "seen":
            margin = -noise - MEMORY_NOISE
        else:
            margin = -max(noise, TRAINING_NOISE)
    return Comparison(
        slice=name,
        rival=rival,
        questions=count,
        candidate_ndcg=ours.mean(),
        rival_ndcg=theirs.mean(),
        margin=margin,
        passed=bool(leads.mean() >= margin),
    )


def judge(
    candidate: Tagger, live: Tagger | None, slices: dict[Slice, list[Decision]], catalogue: Catalogue
) -> list[Comparison]:
    comparisons = []
    for name, decisions in slices.items():
        decisions = [decision for decision in decisions if reviewed_tags(decision, catalogue)]
        if not decisions:
            continue
        ours = _ndcg(decisions, _rankings(candidate, decisions, catalogue), catalogue)
        rankings = _rankings(live, decisions, catalogue) if live else [popularity(candidate)] * len(decisions)
        comparisons.append(compare(name, "live" if live else "popularity", ours, _ndcg(decisions, rankings, catalogue)))
    return comparisons


def as_asked(decision: Decision) -> Question:
    """The question with nothing that was decided about it."""
    return Question(**decision.model_dump(include={"id", "title", "body", "author", "created_at"}))


def _rankings(tagger: Tagger, decisions: Sequence[Decision], catalogue: Catalogue) -> list[list[str]]:
    # Tags applied unreviewed are neither right nor wrong, so they take no place in the ranking.
    questions = [as_asked(d).model_copy(update={"rejected_tags": [*unreviewed_tags(d, catalogue)]}) for d in decisions]
    return [[tag.name for tag in suggestion.tags] for suggestion in tagger.tag_many(questions, top_k=K)]


def _ndcg(decisions: Sequence[Decision], rankings: Sequence[list[str]], catalogue: Catalogue) -> Array:
    truth = [reviewed_tags(decision, catalogue) for decision in decisions]
    return ndcg_by_question(truth, [[catalogue.resolve(name) for name in names[:K]] for names in rankings], K)
