"""Kernel ridge regression on words and vectors together: the strongest single evidence on a small site."""

from collections.abc import Mapping

import numpy as np
from scipy import linalg

from tagstream.arrays import Array, Sparse
from tagstream.batch import Batch
from tagstream.evidence.base import Evidence, Feature, Scores, Site, row_max
from tagstream.folder import Weights
from tagstream.history import History

# The cost is cubic, so it learns from the newest questions alone, and for the commonest tags.
QUESTIONS, TAGS = 8000, 2000
RIDGE = 1.0


def _kernel(cosines: Array, tfidf: Sparse, terms: Sparse) -> Array:
    return np.asarray(np.exp(1.5 * (cosines - 1)) + (tfidf @ terms).toarray())


def _newest(history: History, count: int) -> tuple[History, Sparse]:
    newest = history.take(np.arange(len(history) - count, len(history)))
    return newest, history.tfidf(newest.titles, newest.bodies).T.tocsr()


def _leave_out(unreviewed: Sparse, duals: Array, inverse: Array) -> None:
    """Turn each tag's solution into the one that the other questions alone would have given."""
    for tag, rows in enumerate(np.split(unreviewed.indices, unreviewed.indptr[1:-1])):
        if len(rows):
            duals[:, tag] -= np.linalg.solve(inverse[np.ix_(rows, rows)], duals[rows, tag]) @ inverse[rows]


class Ridge(Evidence):
    name = "ridge"
    features = {"score": Feature(proposes=15), "log_score": Feature(), "best": Feature()}

    @classmethod
    def fit(cls, history: History, vectors: Array) -> Weights:
        newest, terms = _newest(history, min(QUESTIONS, len(history)))
        tags = np.sort(np.argsort(-newest.examples, kind="stable")[: min(TAGS, np.count_nonzero(newest.examples))])
        tfidf = terms.T.tocsr()
        kernel = np.empty((len(newest), len(newest)), np.float32)
        for start in range(0, len(newest), 500):
            rows = slice(start, start + 500)
            kernel[rows] = _kernel(newest.points[rows] @ newest.points.T, tfidf[rows], terms)
        kernel[np.diag_indices_from(kernel)] += RIDGE
        factor = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)
        duals = linalg.cho_solve(factor, newest.labels[:, tags].toarray(), check_finite=False)
        if newest.unreviewed.nnz:
            inverse = linalg.cho_solve(factor, np.eye(len(newest), dtype=np.float32), overwrite_b=True)
            _leave_out(newest.unreviewed[:, tags].T.tocsr(), duals, inverse)
        return {"tags": tags, "duals": duals.astype(np.float16)}

    def __init__(self, site: Site, weights: Weights) -> None:
        super().__init__(site, weights)
        self._tags, self._duals = weights["tags"], weights["duals"].astype(np.float64)
        self._terms = _newest(site.history, len(self._duals))[1]

    def weigh(self, batch: Batch) -> Mapping[str, Scores]:
        cosines = batch.cosines[:, len(self.site.history) - len(self._duals) :]
        score = np.zeros((len(batch), len(self.site.vocabulary)), np.float32)
        score[:, self._tags] = _kernel(cosines, batch.tfidf, self._terms).astype(np.float64) @ self._duals
        return {"score": score, "log_score": np.arcsinh(score / 0.02), "best": row_max(score)}
