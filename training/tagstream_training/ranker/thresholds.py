"""Where to apply each tag and where to doubt one, chosen from probabilities on questions that were not fitted.

One threshold for all would let an easy tag's precision pay for a hard one's. So a logistic regression with a random
effect for each tag (a mixed model) says how often a score is really right, and each tag must meet the target alone.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from scipy.stats import iqr

from tagstream.compute.arrays import Array
from tagstream.scoring.thresholds import Thresholds
from tagstream_training.evaluation.metrics import wilson_interval
from tagstream_training.ranker.folds import Examples

# A tag that is more likely wrong than right is never applied.
STEP = 0.005
SCORES = np.arange(0.5, 1, STEP).round(3)
# With fewer candidates among those scores, nothing is.
LEAST_CANDIDATES = 25
# Habits of tagging drift, so a verdict counts half once it is this share of the held-out period old.
HALF_LIFE = 0.35
# A question is asked a second time with some of its tags given, which is not a whole new verdict.
WITH_GIVEN_WEIGHT = 0.5
# No tag counts for more verdicts than this in what the others borrow.
MOST_SHARED = 100
# How firmly the regression starts from scores that are right as they stand: intercept, slope, frequency, given tags.
PRIOR_PRECISION = np.diag([1.0, 8, 8, 4])
# How far tags differ in logits, until their verdicts say otherwise, and how many tags that guess is worth.
PRIOR_SPREAD, PRIOR_TAGS = 0.5, 3
ROUNDS = 100
# So many standard errors are taken off the site's estimate: the fewer its verdicts, the surer a score must be.
CAUTION = 0.5
# A tag is in a burst if it has so many verdicts, and their middle half spans less than this share of the period.
BURST_VERDICTS, BURST_SPAN = 10, 0.1
# Beside its own scores, a tag is expected to get so many that are spread like the site's.
BORROWED_SCORES = 5
# The least sure tag that is applied may be wrong this many times as often as the target allows. Most lie near it.
LEAST_SURE = 1.25
# Whatever the regression says, a tag's own verdicts may not fall short by more standard errors than this.
SHORTFALL = 1.5
# At most this share of true tags is doubted, and never one as likely as the ceiling.
DOUBTED_SHARE, DOUBT_CEILING = 0.04, 0.01
_CENTRE = logit(0.9)


class Verdicts(NamedTuple):
    """One row a held-out candidate whose score could be applied."""

    tag: Array
    score: Array
    right: Array
    weight: Array
    with_given: Array
    age: Array  # as a share of the held-out period


def fit_thresholds(examples: Examples, probabilities: Array, tag_examples: Array) -> Thresholds:
    """`tag_examples` is the number of training questions that carry each tag."""
    precisions = np.zeros((len(tag_examples), len(SCORES)), np.float16)
    verdicts = _verdicts(examples, probabilities)
    if np.count_nonzero(~verdicts.with_given) >= LEAST_CANDIDATES:
        judged = (tag_examples > 0) & ~_in_one_burst(verdicts, len(tag_examples))
        precisions[judged] = _promised(verdicts, _chances(verdicts, tag_examples))[judged]
    return Thresholds(SCORES, precisions)


def no_thresholds(tags: int) -> Thresholds:
    return Thresholds(SCORES, np.zeros((tags, len(SCORES)), np.float16))


def doubt_threshold(examples: Examples, probabilities: Array) -> float:
    true = probabilities[(examples.right == 1) & ~examples.with_given]
    return min(DOUBT_CEILING, float(np.quantile(true, DOUBTED_SHARE))) if len(true) else 0.0


def _verdicts(examples: Examples, probabilities: Array) -> Verdicts:
    kept = examples.proposed & (probabilities >= SCORES[0])
    age = examples.ages()[kept]
    recency = 0.5 ** (age / HALF_LIFE)
    with_given = examples.with_given[kept]
    weight = recency * np.where(with_given, WITH_GIVEN_WEIGHT, 1)
    scores = np.minimum(probabilities[kept], 0.999)
    return Verdicts(examples.tag[kept], scores, examples.right[kept], weight, with_given, age)


def _in_one_burst(verdicts: Verdicts, tags: int) -> Array:
    """The tags that scored high in only one short spell. The ranker has fitted it, and nothing says that it lasts."""
    tag, age = verdicts.tag[~verdicts.with_given], verdicts.age[~verdicts.with_given]
    in_burst = np.zeros(tags, bool)
    for column in np.flatnonzero(np.bincount(tag) >= BURST_VERDICTS):
        in_burst[column] = iqr(age[tag == column]) < BURST_SPAN
    return in_burst


def _sharing(verdicts: Verdicts, tags: int) -> Array:
    """For each tag, the factor on its verdicts in what all tags share."""
    return np.asarray(MOST_SHARED / np.maximum(np.bincount(verdicts.tag, verdicts.weight, tags), MOST_SHARED))


def _chances(verdicts: Verdicts, tag_examples: Array) -> Array:
    """Tags x scores: a cautious estimate of how often each is right. A rare tag borrows from those as rare as it."""
    tag, right, weight, tags = verdicts.tag, verdicts.right, verdicts.weight, len(tag_examples)
    shared_weight = weight * _sharing(verdicts, tags)[tag]
    frequency = np.log1p(tag_examples)
    frequency -= np.average(frequency[tag], weights=shared_weight)
    logits = logit(verdicts.score)
    inputs = np.stack([np.ones(len(tag)), logits - _CENTRE, frequency[tag], verdicts.with_given], 1)

    # Newton's steps on the site's coefficients and the tags' effects in turn, then the spread of the effects.
    coefficients, effects, variance = np.zeros(inputs.shape[1]), np.zeros(tags), PRIOR_SPREAD**2
    for _ in range(ROUNDS):
        chance = expit(logits + inputs @ coefficients + effects[tag])
        curvature = inputs.T @ (inputs * (shared_weight * chance * (1 - chance))[:, None]) + PRIOR_PRECISION
        gradient = inputs.T @ (shared_weight * (right - chance)) - PRIOR_PRECISION @ coefficients
        coefficients += _damped(np.linalg.solve(curvature, gradient))

        chance = expit(logits + inputs @ coefficients + effects[tag])
        information = np.bincount(tag, weight * chance * (1 - chance), tags) + 1 / variance
        effects += _damped((np.bincount(tag, weight * (right - chance), tags) - effects / variance) / information)
        measured_tags = (1 - 1 / (information * variance)).sum()
        variance = (effects @ effects + PRIOR_TAGS * PRIOR_SPREAD**2) / (measured_tags + PRIOR_TAGS)

    intercept, slope, by_frequency, _ = coefficients
    offsets = intercept + by_frequency * frequency + effects
    middles = logit(SCORES + STEP / 2)
    estimates = middles + slope * (middles - _CENTRE) + offsets[:, None]
    line = np.stack([np.ones(len(middles)), middles - _CENTRE], 1)
    variances = (line @ np.linalg.inv(curvature)[:2, :2] * line).sum(1)
    return np.asarray(expit(estimates - CAUTION * np.sqrt(variances)))


def _damped(step: Array) -> Array:
    """Far from the optimum, as for a tag that is always wrong, a whole Newton step overshoots."""
    return np.clip(step, -1, 1)


def _promised(verdicts: Verdicts, chances: Array) -> Array:
    """Tags x scores: the precision of applying each tag from each score upwards."""
    cells = verdicts.tag, np.searchsorted(SCORES, verdicts.score, side="right") - 1
    counts, hits = np.zeros((2, *chances.shape))
    np.add.at(counts, cells, verdicts.weight)
    np.add.at(hits, cells, verdicts.weight * verdicts.right)

    site_counts = _sharing(verdicts, len(chances)) @ counts
    borrowed = _upwards(site_counts * chances) / np.maximum(_upwards(site_counts), 1e-9)
    expected = (_upwards(counts * chances) + BORROWED_SCORES * borrowed) / (_upwards(counts) + BORROWED_SCORES)
    least_sure = 1 - (1 - chances) / LEAST_SURE
    _, not_refuted = wilson_interval(_upwards(hits), _upwards(counts), SHORTFALL)
    return np.asarray(np.minimum.reduce([expected, least_sure, not_refuted]))


def _upwards(values: Array) -> Array:
    """The sums from each score to the highest."""
    return np.cumsum(values[..., ::-1], -1)[..., ::-1]
