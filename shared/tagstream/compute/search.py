"""The keys with the highest dot products: on a GPU, exactly on a CPU, or through an index where a CPU has too many."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from tagstream.compute.arrays import Array, row_blocks, unit
from tagstream.compute.runtime import Runtime, Session
from tagstream.compute.scan import Found, scan
from tagstream.compute.sparse import matrix
from tagstream.compute.weights import Weights

# A CPU searches exactly up to so many multiplications a question.
EXACT_PRODUCTS = 7_000_000
PROBES = 16
KEYS_A_CENTROID, ROUNDS = 32, 8
# A GPU scores so many cells of queries by keys at once.
GPU_CELLS = 1 << 29


class Index(Protocol):
    def search(self, queries: Array, k: int) -> Found:
        """`queries` is questions x facets x width. A key counts under its best facet."""


class Clusters(NamedTuple):
    """What an inverted file learns from its keys, which is nearly all the time that it takes to build."""

    centroids: Array
    of_key: Array  # each key's nearest centroid, or -1 where that is still to be found


class Search:
    """Builds indexes on one device."""

    def __init__(self, graphs: Weights, runtime: Runtime) -> None:
        self.runtime = runtime
        self._session = Session(graphs["fp16"], runtime) if runtime.on_gpu else None

    def index(self, keys: Array, among: Array, facets: int = 1, clusters: Clusters | None = None) -> Index:
        """Of those rows of `keys`. `clusters` are those of an earlier index, for these keys."""
        if self._session:
            return OnDevice(self._session, keys, among)
        if len(among) * keys.shape[1] * facets <= EXACT_PRODUCTS:
            return Exact(keys, among)
        return InvertedFile(keys, among, clusters)


class OnDevice:
    """The keys stay on the device, and only the best come back from it."""

    def __init__(self, session: Session, keys: Array, among: Array) -> None:
        self._session, self._among, self._count = session, among, len(among)
        self._keys = session.resident(keys[among].astype(np.float16, "C")) if len(among) else None

    def search(self, queries: Array, k: int) -> Found:
        if not self._count:
            return Found(np.zeros((len(queries), 0), np.int64), np.zeros((len(queries), 0), np.float32))
        fixed = {"keys": self._keys, "k": np.array([min(k, self._count)], np.int64)}
        size = max(1, GPU_CELLS // (self._count * queries.shape[1]))
        parts = [
            self._session.run_halving(lambda block: fixed | {"queries": block}, queries[rows])
            for rows in row_blocks(len(queries), size)
        ]
        places, products = map(np.concatenate, zip(*parts, strict=True))
        return Found(self._among[places], products)


class Exact:
    """Every key is read. The keys' grid must be no finer than 1/16384 of their largest value, as `unit`'s is."""

    def __init__(self, keys: Array, among: Array) -> None:
        own = keys[among].astype(np.float32, copy=False)
        # A power of two, so that no digit is lost.
        self._step = np.float32(2.0 ** (math.frexp(np.abs(own).max(initial=0))[1] - 15))
        self._codes = (own / self._step).astype(np.int16, "C")
        self._among, self._ends = among, np.array([0, len(among)])

    def search(self, queries: Array, k: int) -> Found:
        questions, facets, width = queries.shape
        if not len(self._among):
            return Found(np.zeros((questions, 0), np.int64), np.zeros((questions, 0), np.float32))
        rows = (queries * self._step).astype(np.float32, "C", copy=False).reshape(-1, width)
        askers = np.arange(len(rows)), np.array([0, len(rows)])
        return Found(*scan(rows, facets, *askers, self._codes, self._among, self._ends, min(k, len(self._among))))


class InvertedFile:
    """Only the keys of the centroids nearest to a query are read, at a byte a number. Its products are near, not exact.

    They are sums of integers that float32 holds, so they do not depend on the batch.
    """

    def __init__(self, keys: Array, among: Array, clusters: Clusters | None = None) -> None:
        centroids, of_key = clusters or Clusters(_centroids(keys, among), np.full(len(keys), -1, np.int32))
        of_key, unplaced = of_key.copy(), among[of_key[among] < 0]
        of_key[unplaced] = _nearest(centroids, keys, unplaced)
        self.clusters = Clusters(centroids, of_key)
        self._centroids = Exact(centroids, np.arange(len(centroids)))
        self._keys = among[np.argsort(of_key[among], kind="stable")]
        self._ends = of_key[self._keys].searchsorted(np.arange(len(centroids) + 1))

        # The codes span every key. A sample would clip the outliers, which are the most used tags.
        blocks = row_blocks(len(among), 1024)
        self._steps = np.zeros(keys.shape[1], np.float32) + 1e-9
        for rows in blocks:
            self._steps = np.maximum(self._steps, np.abs(keys[among[rows]].astype(np.float32)).max(0) / 127)
        self._codes = np.empty((len(among), keys.shape[1]), np.int8)
        for rows in blocks:
            self._codes[rows] = np.rint(keys[self._keys[rows]].astype(np.float32) / self._steps)

    def search(self, queries: Array, k: int) -> Found:
        _, facets, width = queries.shape
        probed = self._centroids.search(queries.reshape(-1, 1, width), PROBES).keys
        order = probed.argsort(None, kind="stable")
        askers = order // probed.shape[1], probed.ravel()[order].searchsorted(np.arange(len(self._ends)))

        scaled = queries * self._steps
        steps = np.abs(scaled).max((1, 2), keepdims=True, initial=1e-20) / (2**24 // (127 * width))
        rows = np.rint(scaled / steps).astype(np.float32, "C").reshape(-1, width)
        keys, products = scan(rows, facets, *askers, self._codes, self._keys, self._ends, k)
        return Found(keys, products * steps[:, 0])


def _centroids(keys: Array, among: Array) -> Array:
    """Spherical k-means on a sample."""
    count = min(len(among), round(2 * math.sqrt(len(among))))
    sample = keys[among[:: max(1, len(among) // (KEYS_A_CENTROID * count))]].astype(np.float32)
    places = np.arange(len(sample))
    centroids = unit(sample[np.random.default_rng(0).choice(places, count, replace=False)])
    for _ in range(ROUNDS):
        totals = matrix(_nearest(centroids, sample, places), places, (count, len(sample))) @ sample
        centroids = np.where(totals.any(1, keepdims=True), unit(totals), centroids)
    return centroids


def _nearest(centroids: Array, keys: Array, rows: Array) -> Array:
    blocks = (keys[rows[block]].astype(np.float32) for block in row_blocks(len(rows), 1024))
    return np.concatenate([(block @ centroids.T).argmax(1) for block in blocks])
