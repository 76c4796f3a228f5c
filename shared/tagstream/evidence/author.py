"""The tags of the author's earlier questions: DeepTagRec's signal, read straight from the graph of users and tags."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tagstream.compute.arrays import find
from tagstream.compute.sparse import matrix, product, row_of_cells, shares, with_values
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, Feature, Scores, log_scale, value_of
from tagstream.evidence.context import EvidenceContext
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.training_set import NO_AUTHOR


class Author(Evidence):
    name = "author"
    features = {"uses": Feature(proposes=6), "last_uses": Feature(), "lift": Feature(), "questions": Feature()}

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        super().__init__(context, weights)
        training_set = context.training_set
        signed = np.flatnonzero(training_set.authors != NO_AUTHOR)
        self._authors, author = np.unique(training_set.authors[signed], return_inverse=True)
        asked = matrix(author, signed, (len(self._authors), len(training_set)))
        later_questions = asked.indptr[1:][row_of_cells(asked)] - np.arange(asked.nnz) - 1
        self._questions = np.diff(asked.indptr).astype(np.float32)
        self._uses = asked @ training_set.labels
        self._last_uses = with_values(asked, 0.6**later_questions) @ training_set.labels
        own = shares(asked, 2) @ training_set.labels
        self._lift = with_values(own, np.log1p(own.data * len(training_set) / training_set.examples[own.indices]))

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        known, authors = find(self._authors, batch.authors)
        if not len(authors):
            return self.silence()
        who = matrix(known.nonzero()[0], authors, (len(batch), len(self._authors)))
        questions = np.zeros((len(batch), 1), np.float32)
        questions[known, 0] = self._questions[authors]
        return {
            "uses": log_scale(product(who, self._uses), 1),
            "last_uses": product(who, self._last_uses),
            "lift": product(who, self._lift),
            "questions": np.log1p(questions),
        }

    def explain(self, batch: QuestionBatch, found: Mapping[str, Any], row: int, tag: int) -> dict[str, Any]:
        return {"author_questions": round(math.expm1(value_of(found["uses"], row, tag)))}
