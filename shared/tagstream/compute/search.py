"""The keys with the highest dot products: exactly on ONNX Runtime, or through an index where a CPU has too many."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from tagstream.compute.arrays import Array, row_blocks, unit
from tagstream.compute.runtime import Runtime, Session
from tagstream.compute.weights import Weights

# A CPU searches exactly up to so many multiplications a question.
EXACT_PRODUCTS = 7_000_000
PROBES = 16
KEYS_A_CENTROID = 32
# A GPU scores so many cells of queries by keys at once.
GPU_CELLS = 1 << 29


class Found(NamedTuple):
    """For each question, best first. Where there are too few, the rest are -1 and minus infinity."""

    keys: Array
    products: Array

    def best(self, k: int) -> "Found":
        order = np.argsort(-self.products, axis=1, kind="stable")[:, :k]
        return Found(*(np.take_along_axis(part, order, 1) for part in self))


class Index(Protocol):
    def search(self, queries: Array, k: int) -> Found:
        """`queries` is questions x facets x width. A key counts under its best facet."""


class Search:
    """Builds indexes on one device."""

    def __init__(self, graphs: Weights, runtime: Runtime) -> None:
        self.runtime = runtime
        self._session = Session(graphs["fp16" if runtime.on_gpu else "fp32"], runtime)

    def index(self, keys: Array, facets: int = 1) -> Index:
        if self.runtime.on_gpu or keys.size * facets <= EXACT_PRODUCTS:
            return self.exact(keys)
        return InvertedFile(keys)

    def exact(self, keys: Array) -> Index:
        return Exact(self._session, keys.astype(np.float16 if self.runtime.on_gpu else np.float32, copy=False))


class Exact:
    """The keys stay on the device, and only the best come back from it."""

    def __init__(self, session: Session, keys: Array) -> None:
        self._session, self._count = session, len(keys)
        self._keys = session.resident(np.ascontiguousarray(keys)) if len(keys) else None

    def search(self, queries: Array, k: int) -> Found:
        if not self._count:
            return Found(np.zeros((len(queries), 0), np.int64), np.zeros((len(queries), 0), np.float32))
        fixed = {"keys": self._keys, "k": np.array([min(k, self._count)], np.int64)}
        size = max(1, GPU_CELLS // (self._count * queries.shape[1]))
        parts = [
            self._session.run_halving(lambda block: fixed | {"queries": block}, queries[rows])
            for rows in row_blocks(len(queries), size)
        ]
        return Found(*parts[0]) if len(parts) == 1 else Found(*map(np.concatenate, zip(*parts, strict=True)))


class InvertedFile:
    """Faiss's, on one thread, with a byte for each number. Its products are therefore near, not exact.

    Centroids are on a grid, so its results do not depend on the batch.
    """

    def __init__(self, keys: Array) -> None:
        # Small sites never pay for the import.
        import faiss

        self._faiss, (count, width) = faiss, keys.shape
        faiss.omp_set_num_threads(1)
        lists = min(count, round(2 * math.sqrt(count)))
        sample = keys[:: max(1, count // (KEYS_A_CENTROID * lists))].astype(np.float32)
        means = faiss.Kmeans(width, lists, niter=8, spherical=True, min_points_per_centroid=1)
        means.train(sample)
        self._centroids = faiss.IndexFlatIP(width)
        self._centroids.add(unit(np.asarray(means.centroids)))
        self._index: Any = faiss.IndexIVFScalarQuantizer(
            self._centroids, width, lists, faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT, False
        )
        # The codes span every key. A sample would clip the outliers, which are the most used tags.
        self._index.train(np.stack([keys.min(0), keys.max(0)]).astype(np.float32))
        # Keys may be float16, and are widened a block at a time.
        for rows in row_blocks(count):
            self._index.add(keys[rows].astype(np.float32))
        self._index.nprobe = PROBES

    def search(self, queries: Array, k: int) -> Found:
        # OpenMP keeps this setting for each calling thread.
        self._faiss.omp_set_num_threads(1)
        products, keys = (part.reshape(len(queries), -1) for part in self._index.search(np.concatenate(queries), k))
        order = np.lexsort((-products, keys))
        products, keys = np.take_along_axis(products, order, 1), np.take_along_axis(keys, order, 1)
        # Several facets may find one key.
        repeated = np.diff(keys, prepend=-1) == 0
        return Found(np.where(repeated, -1, keys), np.where(repeated, -np.inf, products)).best(k)
