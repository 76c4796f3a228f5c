"""Two linear views of each tag's examples: ridge regression on their vectors, and their centroid."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from tagstream.compute.arrays import Array, row_blocks, unit
from tagstream.compute.sparse import row_of_cells, with_values
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, Feature, Learners, Scores
from tagstream.evidence.context import EvidenceContext
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.products import Computed, Products, Queries
from tagstream.retrieval.training_set import TrainingSet

PENALTY = 0.7
IMPUTING_ROUNDS = 20


def _slopes(training_set: TrainingSet, gram: Array, totals: Array) -> Array:
    """Each tag's regression, on the questions where it is not unreviewed.

    One Gram matrix serves every tag, so those cells are not dropped. They are given the regression's own estimates,
    over and over, until they pull it neither way.
    """
    points, unreviewed, size = training_set.points, training_set.unreviewed, max(1, len(training_set))
    inverse, mean_point = np.linalg.inv(gram + PENALTY * np.eye(len(gram))), points.sum(0) / size
    counts = training_set.examples
    slopes = (totals - np.outer(counts, mean_point)) @ inverse
    rows, tags = row_of_cells(unreviewed), unreviewed.indices
    for _ in range(IMPUTING_ROUNDS if unreviewed.nnz else 0):
        along = [np.einsum("ij,ij->i", points[rows[part]], slopes[tags[part]]) for part in row_blocks(len(rows))]
        estimates = with_values(unreviewed, np.clip(np.concatenate(along) + counts[tags] / size, 0, 1))
        counts = training_set.examples + estimates.sum(axis=0)
        slopes = (totals + estimates.T @ points - np.outer(counts, mean_point)) @ inverse
    return np.asarray(slopes)


class Ridge(Evidence):
    name = "ridge"
    features = {"estimate": Feature(), "deviations": Feature(proposes=8), "centroid": Feature()}

    @classmethod
    def fit(cls, training_set: TrainingSet, vectors: Array, learners: Learners) -> Weights:
        points, size = training_set.points, max(1, len(training_set))
        gram, totals = (points.T @ points).astype(np.float64), training_set.labels.T @ points
        slopes = _slopes(training_set, gram, totals)
        directions = unit(slopes)
        return {
            "directions": directions.astype(np.float16),
            "centroids": unit(totals).astype(np.float16),
            "lengths": np.linalg.norm(slopes, axis=1).astype(np.float32),
            "spreads": np.sqrt((directions @ gram * directions).sum(1) / size).astype(np.float32),
        }

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        super().__init__(context, weights)
        added = (0, len(context.vocabulary) - len(weights["lengths"]))
        self._lengths, self._spreads = (np.pad(weights[name], added) for name in ("lengths", "spreads"))
        directions, self._centroids = (
            np.pad(weights[name], (added, (0, 0))).astype(np.float32, "C") for name in ("directions", "centroids")
        )
        self._directions = context.tag_keys(self.name, directions)

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        points = batch.points[:, None]
        along = Products(points, self._directions)
        return {
            "estimate": Computed(lambda rows, tags: along.at(rows, tags) * self._lengths[tags]),
            "deviations": Computed(lambda rows, t: along.at(rows, t) / (self._spreads[t] + 1e-3), along.highest),
            "centroid": Computed(partial(Queries.evenly(points).best_products, self._centroids)),
        }
