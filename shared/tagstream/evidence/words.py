"""A linear classifier for each tag, on the words of the whole question."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tagstream.compute.arrays import Array, find
from tagstream.compute.kernels import Floats, Indices, Integers, Kernel
from tagstream.compute.sparse import pack, product, unpack, values_at, widen
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, Feature, Learners, Scores, value_of
from tagstream.evidence.context import EvidenceContext
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.products import Computed
from tagstream.retrieval.training_set import TrainingSet
from tagstream.text.words import Words

# Below it, the words that weigh most are noise.
TELLING_MARGIN = -0.6
# That of a word in one question of eight.
COMMON_IDF = 1 + np.log(8)


class WordClassifier(Evidence):
    name = "words"
    features = {"margin": Feature(), "weight": Feature(proposes=10), "best": Feature()}

    @classmethod
    def fit(cls, training_set: TrainingSet, vectors: Array, learners: Learners) -> Weights:
        by_term, bias = learners.word_classifiers(training_set)
        return pack("weights", by_term) | {"bias": bias}

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        super().__init__(context, weights)
        self._weights = widen(unpack("weights", weights), len(context.vocabulary))
        self._bias = np.pad(weights["bias"], (0, len(context.vocabulary) - len(weights["bias"])), constant_values=-1)
        self._by_bias = np.argsort(-self._bias, kind="stable")

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        weight = product(batch.tfidf, self._weights)
        return {
            "margin": Computed(lambda rows, tags: values_at(weight, rows, tags) + self._bias[tags]),
            "weight": weight,
            "best": _best_margins(weight.data, weight.indices, weight.indptr, self._bias, self._by_bias)[:, None],
        }

    def explain(self, batch: QuestionBatch, found: Mapping[str, Any], row: int, tag: int) -> dict[str, Any]:
        if value_of(found["margin"], row, tag) < TELLING_MARGIN:
            return {}
        own = slice(*batch.tfidf.indptr[row : row + 2])
        columns = batch.tfidf.indices[own]
        parts = batch.tfidf.data[own] * values_at(self._weights, columns, np.full(len(columns), tag))
        order = np.argsort(-parts, kind="stable")[:8]
        strongest = order[parts[order] > max(0.04, parts.max(initial=0) / 4)]
        terms = batch.spell(row, self.context.training_set.terms[columns[strongest]])
        telling = ([word for word in term.split() if not self._is_common(word)] for term in terms)
        return {"words": [" ".join(words) for words in telling if words]}

    def _is_common(self, word: str) -> bool:
        """Words such as "the" and "how" carry weight, and explain nothing."""
        training_set = self.context.training_set
        _, term = find(training_set.terms, Words.of([(word, "")], self.context.language).hashes)
        return bool((training_set.idf[term] < COMMON_IDF).any())


@Kernel
def _best_margins(weights: Floats, tags: Indices, ends: Indices, bias: Floats, by_bias: Integers) -> Array:
    """Each question's highest, and at least -1. A tag for which no word has a weight has only its bias."""
    best = np.full(len(ends) - 1, -1, np.float32)
    last_row = np.full(len(bias), -1, np.int32)
    for row in range(len(best)):
        for cell in range(ends[row], ends[row + 1]):
            best[row] = max(best[row], weights[cell] + bias[tags[cell]])
            last_row[tags[cell]] = row
        for tag in by_bias:
            if last_row[tag] != row:
                best[row] = max(best[row], bias[tag])
                break
    return best
