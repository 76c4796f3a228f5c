"""The graph that scores tags, or any other keys, and picks the best on a GPU."""

import numpy as np

from tagstream.compute.weights import Weights
from tagstream_training.export.builder import Builder, integers


def search_graphs() -> Weights:
    return {"fp16": _best_keys()}


def _best_keys() -> bytes:
    """Each key scores under its best facet. The keys are an input, because the catalogue changes."""
    g = Builder(np.float16)
    queries = g.cast(g.input("queries", np.float32, "batch", "facets", "width"))
    products = g("Gemm", g("Flatten", queries, axis=2), g.input("keys", np.float16, "keys", "width"), transB=1)
    shape = g("Concat", g("Shape", "queries", end=2), integers(-1), axis=0)
    scores = g("ReduceMax", g("Reshape", products, shape), integers(1), keepdims=0)
    best, keys = g.several(2, "TopK", scores, g.input("k", np.int64, 1))
    g.output("best_keys", keys, np.int64, "batch", "k")
    g.output("best_scores", best, np.float32, "batch", "k")
    return g.finish()
