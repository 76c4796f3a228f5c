"""The tags of the nearest questions in the history."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tagstream.compute.arrays import top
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
from tagstream.evidence.base import Evidence, EvidenceContext, Feature, Scores, log_scale, row_max, votes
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

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        """Find each tag's kin: the tags in use whose names mean most nearly the same, and its named parents."""
        super().__init__(context, weights)
        vocabulary, examples = context.vocabulary, context.training_set.examples
        used = np.sort(np.argsort(-examples, kind="stable")[: min(KIN_CANDIDATES, np.count_nonzero(examples))])
        tags, kin, cosines = [], [], []
        for block in np.array_split(np.arange(len(vocabulary)), len(vocabulary) // 2048 + 1):
            similar = np.where(block[:, None] == used, -1, vocabulary.vectors[block] @ vocabulary.vectors[used].T)
            nearest = top(similar, KIN)
            tags.append(np.repeat(block, nearest.shape[1]))
            kin.append(used[nearest].ravel())
            cosines.append(np.take_along_axis(similar, nearest, 1).ravel())
        shape = (len(vocabulary), len(vocabulary))
        by_name = matrix(np.concatenate(tags), np.concatenate(kin), shape, np.concatenate(cosines))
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
