"""The training questions as arrays, oldest first. It holds hashes and vectors, and none of their text."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from tagstream.compute.arrays import Array, find_hashes, unit
from tagstream.compute.sparse import Sparse, matrix, pack, row_of_cells, unpack, widen, with_values
from tagstream.compute.weights import Weights
from tagstream.text.words import Words, digest

TITLE_WEIGHT = 3
NO_AUTHOR = 0


def author_hashes(authors: list[str | None]) -> Array:
    return np.array([digest(author) if author else NO_AUTHOR for author in authors], np.uint64)


def weigh_counts(terms: Array, words: Words, in_title: int, in_body: int) -> Sparse:
    """For each text and each of the sorted `terms`, the sum of these weights over the places where it stands."""
    weights = np.where(words.in_title, np.int8(in_title), np.int8(in_body))
    counted = weights.nonzero()[0]
    known, columns = find_hashes(terms, words.hashes[counted])
    counted = counted[known]
    return matrix(words.rows[counted], columns, (words.texts, len(terms)), weights[counted])


def count_terms(terms: Array, words: Words) -> tuple[Sparse, Sparse]:
    """How often each text has each of the sorted `terms`: in its title, and in its body."""
    return weigh_counts(terms, words, in_title=1, in_body=0), weigh_counts(terms, words, in_title=0, in_body=1)


def inverse_frequencies(frequency: Array, texts: int) -> Array:
    """Each term's IDF, from the number of texts that have it."""
    return np.asarray(1 + np.log((1 + texts) / (1 + frequency)), np.float32)


def weigh_terms(counts: Sparse, idf: Array) -> Sparse:
    """Sublinear TF-IDF, in rows of length 1."""
    weights, rows = (1 + np.log(counts.data)) * idf[counts.indices], row_of_cells(counts)
    return with_values(counts, weights / np.sqrt(np.bincount(rows, weights * weights))[rows])


@dataclass(frozen=True)
class TrainingSet:
    """The part of a site's history that a model learnt from, which the model keeps for its evidence."""

    # One row a question.
    ids: Array  # UTF-8
    authors: Array
    points: Array  # its vector, centred and reduced; float16 once stored
    titles: Sparse  # term counts
    bodies: Sparse
    labels: Sparse  # the tags that people gave it
    rejected: Sparse
    unreviewed: Sparse  # applied automatically, so neither right nor wrong
    # How questions are turned into such rows.
    terms: Array  # sorted hashes of words and pairs of words
    idf: Array
    axes: Array
    centre: Array

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def examples(self) -> Array:
        """How many questions carry each tag."""
        return np.bincount(self.labels.indices, minlength=self.labels.shape[1])

    def reduce(self, vectors: Array) -> Array:
        return unit(vectors @ self.axes.T - self.centre)

    def tfidf(self) -> Sparse:
        return weigh_terms(sparse.csr_array(TITLE_WEIGHT * self.titles + self.bodies), self.idf)

    def take(self, rows: Array) -> "TrainingSet":
        per_question = ("ids", "authors", "points", "titles", "bodies", "labels", "rejected", "unreviewed")
        return replace(self, **{name: getattr(self, name)[rows] for name in per_question})

    def for_tags(self, count: int) -> "TrainingSet":
        """With empty columns for the tags added since training."""
        wider: dict[str, Any] = {n: widen(getattr(self, n), count) for n in ("labels", "rejected", "unreviewed")}
        return replace(self, **wider)

    def to_weights(self) -> Weights:
        weights: dict[str, Array] = {}
        for field in fields(self):
            value = getattr(self, field.name)
            weights |= pack(field.name, value) if isinstance(value, sparse.csr_array) else {field.name: value}
        return weights | {"points": self.points.astype(np.float16)}

    @classmethod
    def from_weights(cls, weights: Weights) -> "TrainingSet":
        values: dict[str, Any] = {
            f.name: weights[f.name] if f.name in weights else unpack(f.name, weights) for f in fields(cls)
        }
        return cls(**values)
