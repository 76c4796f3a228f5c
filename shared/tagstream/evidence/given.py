"""The tags that go with those the asker already gave."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from tagstream.compute.sparse import (
    columns_of,
    one_a_row,
    product,
    row_lengths,
    row_of_cells,
    shares,
    values_at,
    with_values,
)
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, Feature, Scores, log_scale, row_max, votes
from tagstream.evidence.context import EvidenceContext
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.products import Computed, Queries


class Given(Evidence):
    name = "given"
    reads_given = True
    features = {
        "together": Feature(proposes=8),
        "lift": Feature(),
        "expected": Feature(),
        "neighbours": Feature(proposes=6),
        "neighbours_agree": Feature(),
        "cosine": Feature(needs_examples=False),
        "any": Feature(needs_examples=False),
        "count": Feature(needs_examples=False),
        "company": Feature(needs_examples=False),
    }

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        super().__init__(context, weights)
        labels, examples = context.training_set.labels, context.training_set.examples
        pairs = (labels.T @ labels).tocsr()
        first, second = row_of_cells(pairs), pairs.indices
        counts = np.where(first == second, 0, pairs.data)
        self._together = with_values(pairs, counts / (examples[first] + 2))
        chance = examples[first] * examples[second] / max(1, len(context.training_set))
        self._lift = with_values(pairs, np.log1p(counts / (chance + 1)))
        self._examples = examples.astype(np.float32)
        self._share = examples / max(1, len(context.training_set))
        # How many other tags come with each one.
        typical = pairs.sum() / max(1, labels.nnz) - 1
        self._company = ((np.bincount(first, counts, len(examples)) + 3 * typical) / (examples + 3)).astype(np.float32)

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        if not batch.given.nnz:
            return self.silence()
        training_set, vectors = self.context.training_set, self.context.vocabulary.vectors
        lengths, ends = row_lengths(batch.given), batch.given.indptr.astype(np.int64)
        count = lengths.astype(np.float32)[:, None]
        each = shares(batch.given)
        weights = votes(batch.neighbours, 8)
        their_tags = product(one_a_row(weights.indices, len(training_set)), training_set.labels)
        neighbour = row_of_cells(their_tags)
        given_share = values_at(each, row_of_cells(weights)[neighbour], their_tags.indices)
        in_common = np.bincount(neighbour, given_share, len(weights.data))
        agreeing = shares(with_values(weights, weights.data * in_common), 0.03)
        givens = Queries(vectors[batch.given.indices], ends[:-1], ends[1:])
        return {
            "together": log_scale(product(each, self._together), 0.01),
            "lift": product(each, self._lift),
            "expected": np.log1p(each @ self._examples).astype(np.float32)[:, None],
            "neighbours": log_scale(product(agreeing, training_set.labels), 0.03),
            "neighbours_agree": row_max(agreeing),
            "cosine": Computed(partial(givens.best_products, vectors)),
            "any": np.minimum(count, 1),
            "count": np.minimum(count, 5),
            "company": (each @ self._company)[:, None],
        }

    def explain(self, batch: QuestionBatch, found: Mapping[str, Any], row: int, tag: int) -> dict[str, Any]:
        given = sorted((-self._together[other, tag], other) for other in columns_of(batch.given, row))
        names = self.context.vocabulary.names
        return {"given_tags": [names[other] for rate, other in given[:3] if -rate > 1.5 * self._share[tag]]}
