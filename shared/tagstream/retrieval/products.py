"""Dot products of questions and tags, computed only where they are needed: a site may have 100,000 tags."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.kernels import FloatRows, Integers, Kernel
from tagstream.compute.scan import Found
from tagstream.compute.search import Index

# Every search finds at least so many tags, which is what a question's spread and total are taken from.
FOUND = 32
SAMPLE = 512


class Computed(NamedTuple):
    """A feature's values on demand."""

    # For these rows, in order, and tags.
    at: Callable[[Array, Array], Array]
    # The rows and tags of each question's highest values: how many, and whether among the unseen tags or the seen.
    highest: Callable[[int, bool], tuple[Array, Array]] | None = None


class Queries(NamedTuple):
    """Any number of vectors for each question: its rows are from its start to its end."""

    vectors: Array
    starts: Array
    ends: Array

    @classmethod
    def evenly(cls, queries: Array) -> "Queries":
        """From questions x facets x width."""
        questions, facets, width = queries.shape
        starts = np.arange(0, questions * facets, facets)
        return cls(np.ascontiguousarray(queries).reshape(-1, width), starts, starts + facets)

    def best_products(self, keys: Array, rows: Array, tags: Array) -> Array:
        """For each row and tag, the highest product of the tag's key and the row's vectors; 0 if it has none."""
        return _best_products(*self, keys, rows, tags)


@Kernel
def _best_products(
    vectors: FloatRows, starts: Integers, ends: Integers, keys: FloatRows, rows: Integers, tags: Integers
) -> Array:
    best, first = np.zeros(len(rows), np.float32), 0
    for end in range(1, len(rows) + 1):
        if end < len(rows) and rows[end] == rows[first]:
            continue
        own = vectors[starts[rows[first]] : ends[rows[first]]]
        if len(own) == 1:
            for cell in range(first, end):
                best[cell] = np.dot(own[0], keys[tags[cell]])
        elif len(own):
            gathered = np.empty((end - first, keys.shape[1]), np.float32)
            for cell in range(first, end):
                np.positive(keys[tags[cell]], gathered[cell - first])
            products = np.dot(own, gathered.T)
            highest = products[0]
            for other in range(1, len(own)):
                np.fmax(highest, products[other], highest)
            np.positive(highest, best[first:end])
        first = end
    return best


class TagKeys:
    """A vector for each tag, with an index of the seen tags that may be suggested, and one of the unseen."""

    def __init__(self, keys: Array, trained: int, build_index: Callable[[Array, bool], Index]) -> None:
        self.keys = np.ascontiguousarray(keys, np.float32)
        # Most evidence never searches the unseen tags.
        self.index = cache(partial(build_index, self.keys))
        # Of the trained tags, so that adding to the catalogue moves no other tag.
        self.sample = self.keys[: trained : trained // SAMPLE + 1].copy()


class Products:
    """Those of one batch. `queries` is questions x facets x width."""

    def __init__(self, queries: Array, tags: TagKeys) -> None:
        self._queries, self._tags = queries, tags
        self._by_question = Queries.evenly(queries)
        self._found: dict[tuple[int, bool], Found] = {}
        self._last: tuple[Array, Array, Array] | None = None

    def found(self, unseen: bool, count: int = FOUND) -> Found:
        if (key := (max(count, FOUND), unseen)) not in self._found:
            self._found[key] = self._tags.index(unseen).search(self._queries, key[0])
        return self._found[key]

    def at(self, rows: Array, tags: Array) -> Array:
        # Several features ask for the same cells in turn.
        if not (self._last and self._last[0] is rows and self._last[1] is tags):
            self._last = rows, tags, self._by_question.best_products(self._tags.keys, rows, tags)
        return self._last[2]

    def highest(self, count: int, unseen: bool) -> tuple[Array, Array]:
        tags = self.found(unseen, count).keys[:, :count]
        found = tags >= 0
        return found.nonzero()[0], tags[found]

    def computed(self) -> Computed:
        return Computed(self.at, self.highest)

    def behind(self, best: Array) -> Computed:
        """How far each is below its question's `best`."""
        return Computed(lambda rows, tags: best[rows] - self.at(rows, tags))

    def standardised(self) -> Computed:
        """How far each tag stands out from a question's other tags, which is comparable from encoder to encoder."""
        sample = self._queries[:, 0] @ self._tags.sample.T
        mean = sample.sum(1) / sample.shape[1]
        spread = np.sqrt(np.square(sample - mean[:, None]).sum(1) / sample.shape[1]) + 0.01
        return Computed(lambda rows, tags: (self.at(rows, tags) - mean[rows]) / spread[rows], self.highest)
