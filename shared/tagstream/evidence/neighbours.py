"""The tags of the nearest questions in the history."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tagstream.compute.arrays import row_blocks, top
from tagstream.compute.sparse import (
    Sparse,
    columns_of,
    matrix,
    product,
    strongest,
    values_like,
    with_values,
)
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, Feature, Scores, log_scale, row_max, votes
from tagstream.evidence.context import EvidenceContext, SomeTags
from tagstream.retrieval.batch import QuestionBatch

KIN = 6
KIN_CANDIDATES = 4096
# Only so many of the neighbours' tags speak for their kin.
KIN_SOURCES = 24


class Neighbours(Evidence):
    name = "neighbours"
    features = {
        "near": Feature(proposes=8),
        "wide": Feature(proposes=12),
        "kin": Feature(needs_examples=False, proposes=6),
        "kin_cosine": Feature(needs_examples=False, of_tag=True),
        "nearest": Feature(needs_examples=False),
    }

    @classmethod
    def prepare(cls, context: EvidenceContext, weights: Weights, tags: SomeTags) -> Weights:
        """The tags in use whose names mean most nearly the same."""
        examples = context.training_set.examples
        used = np.sort(np.argsort(-examples, kind="stable")[: min(KIN_CANDIDATES, np.count_nonzero(examples))])
        used_vectors = context.vocabulary.trained_vectors[used].astype(np.float32)
        kin, cosines = [], []
        for rows in row_blocks(len(tags), 2048):
            similar = np.where(tags.columns[rows, None] == used, -1, tags.vectors[rows] @ used_vectors.T)
            nearest = top(similar, KIN)
            kin.append(used[nearest])
            cosines.append(np.take_along_axis(similar, nearest, 1))
        return {"kin": np.concatenate(kin), "cosines": np.concatenate(cosines)}

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        """A tag's kin are those of like names, and its named parents."""
        super().__init__(context, weights)
        vocabulary, kin = context.vocabulary, weights["kin"]
        shape = (len(vocabulary), len(vocabulary))
        by_name = matrix(np.arange(len(kin)).repeat(kin.shape[1]), kin.ravel(), shape, weights["cosines"].ravel())
        named = [vocabulary.columns(vocabulary.catalogue.parents.get(key, [])) for key in vocabulary.keys]
        children = np.repeat(np.arange(len(named)), [len(parents) for parents in named])
        by_parent = matrix(children, np.array([parent for parents in named for parent in parents]), shape)
        self._kin = votes(by_name.maximum(by_parent * 0.7).tocsr(), 10).T.tocsr()
        self._kin_cosine = row_max(by_name).T

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        near, wide = self._shares(votes(batch.neighbours, 20)), self._shares(votes(batch.neighbours, 6))
        return {
            "near": log_scale(near, 0.02),
            "wide": log_scale(wide, 0.02),
            "kin": log_scale(product(strongest(wide, KIN_SOURCES), self._kin), 0.01),
            "kin_cosine": self._kin_cosine,
            "nearest": row_max(batch.neighbours),
        }

    def _shares(self, weights: Sparse) -> Sparse:
        """Each tag's share of the neighbours' votes. A neighbour on which it is unreviewed abstains."""
        training_set = self.context.training_set
        voted = product(weights, training_set.labels)
        if not training_set.unreviewed.nnz:
            return voted
        abstained = values_like(product(weights, training_set.unreviewed), voted)
        return with_values(voted, voted.data / np.maximum(1 - abstained, voted.data))

    def explain(self, batch: QuestionBatch, found: Mapping[str, Any], row: int, tag: int) -> dict[str, Any]:
        training_set = self.context.training_set
        carrying = [q for q in columns_of(batch.neighbours, row) if tag in columns_of(training_set.labels, q)]
        return {"similar_questions": [training_set.ids[question].decode() for question in carrying[:3]]}
