"""How suggestions compared with the tags that people gave, and the figures that follow."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.events import Question
from tagstream.scoring.auto_apply import AutoApply, RankedTags
from tagstream.scoring.holdout import in_holdout
from tagstream.scoring.policy import Policy
from tagstream.tags.vocabulary import Vocabulary
from tagstream_training.evaluation.metrics import CUTOFFS, ndcg_by_question, ranking_figures, wilson_interval

PLACES = max(CUTOFFS)
RARE_EXAMPLES = 10
CALIBRATION_BINS = 10
# Other values of `--auto-precision`, tried beside the one in force.
TARGETS = (0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97)
# People review an applied tag only when it is wrong. Past this share of unreviewed ones, the rest would mislead.
MOST_UNREVIEWED = 0.1
# With fewer, the interval around a precision of 0.9 is over a tenth wide.
ENOUGH_VERDICTS = 140
EXCERPT_CHARS = 220


class Outcome(NamedTuple):
    """One question's result, in little memory: an evaluation may hold a million."""

    id: str | None
    title: str
    body: str  # its start, cleaned
    created_at: datetime | None
    truth: frozenset[str]  # spelled as suggestions are
    # The suggestions, less those that the question carries unreviewed, which are neither right nor wrong.
    names: tuple[str, ...]
    scores: Array
    # For each target precision, the tags that would be applied, unreviewed ones included.
    applied: tuple[tuple[str, ...], ...]
    unreviewed: tuple[str, ...] = ()


class Applied(NamedTuple):
    """What `auto_apply` did at one target precision."""

    target: float
    coverage: float  # the share of questions with a tag applied
    verdicts: list[tuple[Outcome, str]]  # the applied tags that a person's decision can judge
    unreviewed: int  # those that it cannot
    holdout_only: bool  # whether the verdicts are only of the questions that the stream applies no tag to

    @property
    def right(self) -> int:
        return sum(name in outcome.truth for outcome, name in self.verdicts)

    @property
    def precision(self) -> float | None:
        return self.right / len(self.verdicts) if self.verdicts else None

    @property
    def interval(self) -> tuple[float, float]:
        low, high = wilson_interval(self.right, len(self.verdicts))
        return float(low), float(high)


def targets_around(target: float) -> list[float]:
    return sorted({*TARGETS, target})


def tag_examples(vocabulary: Vocabulary) -> dict[str, int]:
    """How many training questions carry each tag that can be suggested."""
    examples: dict[str, int] = {}
    for column in np.flatnonzero(vocabulary.active):
        name = vocabulary.names[column]
        examples[name] = examples.get(name, 0) + vocabulary.tags[column].examples
    return examples


def popularity(examples: dict[str, int]) -> list[str]:
    """The most used tags, which is the baseline's answer to any question."""
    return sorted(examples, key=lambda name: (-examples[name], name))[:PLACES]


def unreviewed_tags(vocabulary: Vocabulary, question: Question) -> set[str]:
    """An applied tag that is no longer among the final ones has been reviewed."""
    applied = set(map(vocabulary.spell, getattr(question, "auto_tags", [])))
    return applied.intersection(map(vocabulary.spell, question.tags))


def true_tags(vocabulary: Vocabulary, question: Question) -> set[str]:
    """Without blocked tags, which cannot be suggested, and unreviewed ones, which are no verdict."""
    final = {vocabulary.spell(name) for name in question.tags if not vocabulary.catalogue.is_blocked(name)}
    return final - unreviewed_tags(vocabulary, question)


def outcome_of(decision: Question, ranked: RankedTags, rules: AutoApply, thresholds: Sequence[Array]) -> Outcome:
    """`ranked` is the answer to the decision with its tags hidden. `thresholds` has those of each target."""
    vocabulary = rules.vocabulary
    names = [vocabulary.names[tag] for tag in ranked.tags]
    unreviewed = unreviewed_tags(vocabulary, decision)
    listed = [place for place, name in enumerate(names) if name not in unreviewed][:PLACES]
    return Outcome(
        id=decision.id,
        title=ranked.question.title[:EXCERPT_CHARS],
        body=ranked.question.body[:EXCERPT_CHARS],
        created_at=decision.created_at,
        truth=frozenset(true_tags(vocabulary, decision)),
        names=tuple(names[place] for place in listed),
        scores=np.array(ranked.scores)[listed],
        applied=tuple(tuple(compress(names, own)) for own in rules.choose_under_each(ranked, thresholds)),
        unreviewed=tuple(unreviewed),
    )


@dataclass(frozen=True)
class Evaluation:
    """A model's results on questions whose tags it was not shown."""

    outcomes: list[Outcome]
    examples: dict[str, int]
    targets: list[float]
    target_precision: float
    # Questions that the model trained on, under any id. They are left out unless there are no others.
    trained_on: int = 0
    only_trained_on: bool = False
    # Questions that were left out because a later one repeats them.
    repeats: int = 0
    policy: Policy = field(default_factory=Policy)

    @cached_property
    def scored(self) -> list[Outcome]:
        """Those that have a tag to find."""
        return [outcome for outcome in self.outcomes if outcome.truth]

    @cached_property
    def truth(self) -> list[frozenset[str]]:
        return [outcome.truth for outcome in self.scored]

    @cached_property
    def ranked(self) -> list[tuple[str, ...]]:
        return [outcome.names for outcome in self.scored]

    @cached_property
    def popular(self) -> list[list[str]]:
        """The baseline's answers."""
        return [popularity(self.examples)] * len(self.scored)

    def ndcg(self, ranked: Sequence[Sequence[str]] | None = None) -> Array:
        """nDCG@5 of each scored question, in the model's lists or in others."""
        return ndcg_by_question(self.truth, ranked or self.ranked)

    def scores_and_hits(self, k: int = 5) -> tuple[Array, Array]:
        scores = np.concatenate([np.zeros(0), *(outcome.scores[:k] for outcome in self.scored)])
        hits = np.fromiter((name in outcome.truth for outcome in self.scored for name in outcome.names[:k]), float)
        return scores, hits

    def among(self, least: int, most: float, ranked: Sequence[Sequence[str]] | None = None) -> dict[str, float]:
        """Figures for the true tags with so many examples, in the model's lists or in others."""
        truth = [{name for name in wanted if least <= self.examples.get(name, 0) <= most} for wanted in self.truth]
        return ranking_figures(truth, ranked or self.ranked)

    def calibration_error(self) -> float:
        scores, hits = self.scores_and_hits()
        bins = np.minimum(scores * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        return float(np.abs(np.bincount(bins, scores - hits)).sum() / max(1, len(scores)))

    def applied(self, target: float | None = None) -> Applied:
        """At one of `targets`, by default the one in force."""
        target = target or self.target_precision
        place = self.targets.index(target)
        applied = [(outcome, name) for outcome in self.outcomes for name in outcome.applied[place]]
        verdicts = [(outcome, name) for outcome, name in applied if name not in outcome.unreviewed]
        unreviewed = len(applied) - len(verdicts)
        holdout_only = unreviewed > MOST_UNREVIEWED * len(applied)
        if holdout_only:
            # Where the holdout's questions have unreviewed tags too, the site has no holdout.
            holdout = [outcome for outcome in self.outcomes if in_holdout(outcome.id or "")]
            unaided = not any(outcome.unreviewed for outcome in holdout)
            verdicts = [(outcome, name) for outcome in holdout for name in outcome.applied[place] if unaided]
        covered = sum(bool(outcome.applied[place]) for outcome in self.outcomes)
        return Applied(target, covered / max(1, len(self.outcomes)), verdicts, unreviewed, holdout_only)

    def warnings(self) -> list[str]:
        """What would mislead a reader of the figures."""
        applied, warnings = self.applied(), []
        if self.only_trained_on:
            warnings.append(
                f"The model was trained on all {self.trained_on:,} of these questions, so the figures flatter it. "
                "Test it on questions that it has not seen."
            )
        elif self.trained_on:
            warnings.append(
                f"Questions left out, since the model was trained on them or on copies: {self.trained_on:,}."
            )
        if self.repeats:
            warnings.append(f"Questions left out, since a later row repeats them: {self.repeats:,}.")
        if self.policy.min_score:
            warnings.append(
                f"No tag under a score of {self.policy.min_score:g} was suggested. That lowers the model's ranking "
                "figures, and not the baseline's."
            )
        if self.policy.suspended:
            warnings.append(
                f"Suspended by the live guard, and not applied: {', '.join(sorted(self.policy.suspended))}."
            )
        if applied.holdout_only:
            warnings.append(
                f"Of the tags that would be applied, {applied.unreviewed:,} are auto_tags that nobody has reviewed. "
                "People review only the wrong ones, so auto_apply's precision counts only the stream's holdout."
            )
        if 0 < len(applied.verdicts) < ENOUGH_VERDICTS:
            low, high = applied.interval
            warnings.append(
                f"Too few tags were applied to tell auto_apply's precision: it could be anywhere from {low:.2f} to "
                f"{high:.2f}. That takes about {ENOUGH_VERDICTS} tags, and this test has {len(applied.verdicts)}."
            )
        return warnings

    def auto_apply(self) -> dict[str, Any]:
        applied = self.applied()
        return {
            "target_precision": self.target_precision,
            "tags": len(applied.verdicts),
            "precision": applied.precision,
            "interval": applied.interval if applied.verdicts else None,
            "coverage": applied.coverage,
            "unreviewed": applied.unreviewed,
        }

    def figures(self) -> dict[str, Any]:
        return {
            "questions": len(self.scored),
            "trained_on": self.trained_on,
            "repeats": self.repeats,
            "all": self.among(0, np.inf),
            "rare": self.among(1, RARE_EXAMPLES),
            "unseen": self.among(0, 0),
            "popularity": ranking_figures(self.truth, self.popular),
            "calibration_error": self.calibration_error(),
            "auto_apply": self.auto_apply(),
        }
