"""The tags of the author's earlier questions: DeepTagRec's signal, read straight from the graph of users and tags."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tagstream.arrays import find, matrix, row_of_cells, with_values
from tagstream.batch import Batch
from tagstream.evidence.base import Evidence, Feature, Scores, Site, log_scale, pick, shares
from tagstream.folder import Weights
from tagstream.history import NO_AUTHOR


class Author(Evidence):
    name = "author"
    features = {"uses": Feature(proposes=6), "last_uses": Feature(), "lift": Feature(), "questions": Feature()}

    def __init__(self, site: Site, weights: Weights) -> None:
        super().__init__(site, weights)
        history = site.history
        signed = np.flatnonzero(history.authors != NO_AUTHOR)
        self._authors, author = np.unique(history.authors[signed], return_inverse=True)
        asked = matrix(author, signed, (len(self._authors), len(history)))
        later_questions = asked.indptr[1:][row_of_cells(asked)] - np.arange(asked.nnz) - 1
        self._questions = np.diff(asked.indptr).astype(np.float32)
        self._uses = asked @ history.labels
        self._last_uses = with_values(asked, 0.6**later_questions) @ history.labels
        own = shares(asked, 2) @ history.labels
        self._lift = with_values(own, np.log1p(own.data * len(history) / history.examples[own.indices]))

    def weigh(self, batch: Batch) -> Mapping[str, Scores]:
        known, authors = find(self._authors, batch.authors)
        if not len(authors):
            return self.silence()
        who = matrix(np.flatnonzero(known), authors, (len(batch), len(self._authors)))
        return {
            "uses": log_scale(who @ self._uses, 1),
            "last_uses": who @ self._last_uses,
            "lift": who @ self._lift,
            "questions": np.log1p(who @ self._questions)[:, None],
        }

    def explain(self, batch: Batch, found: Mapping[str, Any], row: int, tag: int) -> dict[str, Any]:
        uses = pick(found["uses"], np.array([row]), np.array([tag]))
        return {"author_questions": round(float(np.expm1(uses).sum()))}
