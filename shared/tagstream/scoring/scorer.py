"""Probabilities for a batch's candidate tags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagstream.compute.arrays import Array, distinct, expit, find
from tagstream.compute.sparse import Sparse, indicator, matrix, row_of_cells
from tagstream.compute.weights import Weights
from tagstream.events import Question
from tagstream.retrieval.batch import QuestionBatch
from tagstream.scoring.calibration import HabitCalibration, NewTagCalibration
from tagstream.scoring.features import FeatureExtractor, FeatureValues
from tagstream.scoring.ranker import Ranker


@dataclass(frozen=True)
class Scored:
    """Candidates in order of question, and what they were scored from."""

    rows: Array
    tags: Array
    probabilities: Array
    support: Array  # for each given tag, its probability from the text alone
    doubtful: Sparse
    batch: QuestionBatch
    values: FeatureValues


class Scorer:
    """Ranks the candidates that the evidence proposes. Seen tags have examples, and unseen ones have none."""

    def __init__(self, extractor: FeatureExtractor, seen: Weights, unseen: Weights, doubt_threshold: float) -> None:
        self.extractor = extractor
        self._seen, self._unseen = (Ranker(weights, extractor.context.search.runtime) for weights in (seen, unseen))
        self._kinds = [unseen for unseen in (False, True) if extractor.context.suggestible[unseen].any()]
        self._features = list(extractor.features)
        self._unseen_columns = [self._features.index(key) for key in extractor.unseen_features]
        self._new_tags = NewTagCalibration(extractor.context.training_set)
        self._habits = HabitCalibration(extractor.context.training_set)
        self._doubt_threshold = doubt_threshold

    def score(self, questions: Sequence[Question], vectors: Array, at_least: int = 0) -> Scored:
        """Score the proposed tags and the allowed ones; `at_least` asks for so many proposals."""
        extractor, vocabulary = self.extractor, self.extractor.context.vocabulary
        batch = extractor.batch(questions, vectors)
        values = extractor.weigh(batch)
        doubtful = given = indicator([vocabulary.columns(q.tags) for q in questions], len(vocabulary))
        support = np.zeros(0)
        if given.nnz:
            rows, tags = row_of_cells(given), given.indices
            support = expit(self.logits(values, rows, tags))
            # Nothing is known well enough of a tag with no example to doubt the person who gave it.
            doubt = (support < self._doubt_threshold) & extractor.seen[tags]
            doubtful = matrix(rows[doubt], tags[doubt], given.shape)
            values = extractor.weigh_again(batch, values, matrix(rows[~doubt], tags[~doubt], given.shape))

        cells = usual = self._candidates(values, 0)
        is_usual = np.ones(len(cells), bool)
        allowed = indicator([vocabulary.columns(q.allowed_tags or []) for q in questions], len(vocabulary))
        if at_least or allowed.nnz:
            asked = row_of_cells(allowed) * len(vocabulary) + allowed.indices
            cells = distinct(np.concatenate([usual, asked, self._candidates(values, at_least) if at_least else usual]))
            is_usual, _ = find(usual, cells)
        rows, tags = np.divmod(cells, len(vocabulary))
        logits = self.logits(values, rows, tags)
        with_given = np.bincount(row_of_cells(given), extractor.seen[given.indices], len(batch)) > 0
        logits += self._habits.shifts(logits, with_given[rows])
        # Only the usual candidates count, so that asking for more tags changes no score.
        logits -= self._new_tags.shifts(rows, logits, extractor.seen[tags], is_usual, with_given)
        return Scored(rows, tags, expit(logits), support, doubtful, batch, values)

    def _candidates(self, values: FeatureValues, at_least: int) -> Array:
        proposed = [self.extractor.propose(values, unseen, at_least) for unseen in self._kinds]
        return np.sort(np.concatenate([np.zeros(0, int), *proposed]))

    def logits(self, values: FeatureValues, rows: Array, tags: Array) -> Array:
        table = self.extractor.describe(values, rows, tags, self._features)
        seen = self.extractor.seen[tags]
        if seen.all():
            return self._seen.logits(table)
        logits = np.empty(len(rows))
        logits[seen] = self._seen.logits(table[seen])
        logits[~seen] = self._unseen.logits(table[~seen][:, self._unseen_columns])
        return logits
