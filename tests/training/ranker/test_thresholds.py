"""Thresholds from made-up verdicts, where each tag's true precision is known."""

import numpy as np
import pytest

from tagstream_training.ranker.folds import Examples
from tagstream_training.ranker.thresholds import fit_thresholds


def thresholds_for(tags, scores, chances, target=0.9):
    """One candidate a question, oldest first."""
    size = len(tags)
    right = (np.random.default_rng(1).random(size) < chances).astype(np.float32)
    yes = np.ones(size, bool)
    examples = Examples(np.zeros((size, 0)), np.arange(size), tags, right, np.ones(size), yes, ~yes, ~yes)
    return fit_thresholds(examples, scores, np.full(tags.max() + 2, 100)).at(target)


def drawn(size, tags=20):
    random = np.random.default_rng(0)
    return random.integers(tags, size=size), random.uniform(0.5, 1, size)


@pytest.mark.parametrize("target", [0.8, 0.9, 0.95])
def test_true_scores_reach_any_target_and_little_more(target):
    tags, scores = drawn(20_000)
    applied = scores >= thresholds_for(tags, scores, scores, target)[tags]
    assert 0.5 * (1 - target) < 1 - scores[applied].mean() <= 1 - target


def test_scores_that_crowd_near_the_threshold_leave_room_for_new_questions_to_do_worse():
    random = np.random.default_rng(0)
    tags, scores = random.integers(20, size=50_000), random.beta(10, 3, 50_000)
    applied = scores >= thresholds_for(tags, scores, scores)[tags]
    wrong_when_new = 1.1 * (1 - scores[applied].mean())
    assert wrong_when_new <= 0.1


def test_an_easy_tag_pays_for_no_other():
    tags, scores = drawn(20_000)
    easy = np.arange(20_000) % 2 == 0
    tags, scores = np.where(easy, 20, tags), np.where(easy, 0.999, scores)
    applied = scores >= thresholds_for(tags, scores, scores)[tags]
    assert applied[easy].all()
    assert scores[applied & ~easy].mean() >= 0.9


def test_an_overrated_tag_is_not_applied_and_costs_the_others_little():
    tags, scores = drawn(20_000)
    thresholds = thresholds_for(tags, scores, np.where(tags == 3, 0.6 * scores, scores))
    assert np.isinf(thresholds[3])
    assert np.median(thresholds[:20]) < np.median(thresholds_for(tags, scores, scores)[:20]) + 0.03


def test_a_tag_with_no_verdict_borrows_from_the_rest():
    tags, scores = drawn(20_000)
    thresholds = thresholds_for(tags, scores, scores)
    assert thresholds[20] == pytest.approx(np.median(thresholds[:20]), abs=0.02)


def test_older_questions_do_not_vouch_for_a_precision_that_the_newest_have_lost():
    tags, scores = drawn(20_000)
    lately = (tags == 3) & (np.arange(20_000) > 15_000)
    thresholds = thresholds_for(tags, scores, np.where(lately, 0.5 * scores, scores))
    assert np.isinf(thresholds[3])


def test_a_few_verdicts_promise_nothing():
    assert np.isinf(thresholds_for(np.zeros(10, int), np.full(10, 0.99), 1)).all()


def test_a_tag_that_was_sure_in_one_burst_alone_is_not_applied():
    tags, scores = drawn(4000)
    tags[3700:3800], scores[3700:3800] = 20, 0.97
    thresholds = thresholds_for(tags, scores, np.where(tags == 20, 1, scores))
    assert np.isinf(thresholds[20])
    assert np.isfinite(thresholds[:20]).all()
