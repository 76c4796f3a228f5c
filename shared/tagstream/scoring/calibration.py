"""Corrects probabilities for what has changed since the ranker's questions: new tags, and how many tags people give."""

import numpy as np

from tagstream.compute.arrays import Array, expit
from tagstream.retrieval.training_set import TrainingSet

# Fitted once, on the validation slices of six sites with and without half their tags.
SEEN_SHIFT, UNSEEN_SHIFT = 4.5, 1.1
FEWEST_TAGS = 1.25


# A habit has changed by as much as each of the last few runs of questions shows, so one bulk filing is no change.
RUN, RUNS = 100, 5
# The ranker's is that of about so many.
RANKER_QUESTIONS = 5000
HABIT_SHIFT, MOST_CHANGE = 1.5, 0.3


class HabitCalibration:
    """Where people have lately given a question more tags than they used to, or fewer, so do the probabilities."""

    def __init__(self, training_set: TrainingSet) -> None:
        counts = np.diff((training_set.labels + training_set.unreviewed).indptr)[-RANKER_QUESTIONS:]
        self._change = 0.0
        if len(counts) > RUN * RUNS:
            runs = counts[-RUN * RUNS :].reshape(RUNS, RUN).mean(1)
            changes = np.log(np.maximum(runs, 1) / max(counts.mean(), 1)).clip(-MOST_CHANGE, MOST_CHANGE)
            self._change = float(np.clip(0, changes.min(), changes.max()))

    def shifts(self, logits: Array, with_given: Array) -> Array:
        """What to add to each logit. The order of a question's tags stays."""
        # It is the doubtful tags that come and go, and beside a given tag they are all that is left to find.
        return np.asarray(HABIT_SHIFT * self._change * expit(-logits) * np.where(with_given, 2, 1))


class NewTagCalibration:
    """Every question of the history carries a tag that existed then, so the rankers expect one on any question.

    Once a question suits new tags it may carry only those, and the more so the fewer tags a site's questions have.
    """

    def __init__(self, training_set: TrainingSet) -> None:
        size = max(1, len(training_set))
        self._strength = max(FEWEST_TAGS, (training_set.labels.nnz + training_set.unreviewed.nnz) / size) ** -3
        # A history always lacks some rare tags, as many a question as it has tags used once (Good and Turing).
        self._expected_unseen = np.count_nonzero(training_set.examples == 1) / size if len(training_set) else np.inf

    def shifts(self, rows: Array, logits: Array, seen: Array, counted: Array, settled: Array) -> Array:
        """What to take off each logit. `settled` marks the questions that were given a seen tag, and need none."""
        old, new = (np.bincount(rows, expit(logits) * counted * part, len(settled)) for part in (seen, ~seen))
        new = np.maximum(new - self._expected_unseen, 0) * ~settled
        shift = np.where(seen, SEEN_SHIFT * (new / (new + old + 1e-9))[rows], UNSEEN_SHIFT * new[rows])
        return np.asarray(self._strength * shift)
