"""The keys with the highest dot products, on a CPU. A lone question waits for memory, so keys are small integers."""

from typing import NamedTuple

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.kernels import CodeRows, FloatRows, Integers, Kernel

# So many keys are widened at a time, and stay in the cache.
BLOCK = 128


class Found(NamedTuple):
    """For each question, best first. Where there are too few, the rest are -1 and minus infinity."""

    keys: Array
    products: Array


@Kernel
def scan(
    queries: FloatRows,
    facets: int,
    askers: Integers,
    asker_ends: Integers,
    codes: CodeRows,
    keys: Integers,
    key_ends: Integers,
    k: int,
) -> tuple[Array, Array]:
    """The fields of `Found`. `queries` has a row for each facet of each question, and a key counts under its best.

    The keys lie in lists, and each list is read once for its askers, which are rising rows of `queries`. Both kinds of
    ends begin with 0. Ties go to the earlier code.
    """
    questions, width = len(queries) // facets, queries.shape[1]
    best_keys, best = np.full((questions, k), -1), np.full((questions, k), -np.inf, np.float32)
    widened = np.empty((BLOCK, width), np.float32)
    for own in range(len(key_ends) - 1):
        rows = askers[asker_ends[own] : asker_ends[own + 1]]
        if not len(rows):
            continue
        asking = np.empty((len(rows), width), np.float32)
        for place in range(len(rows)):
            np.positive(queries[rows[place]], asking[place])
        for first in range(key_ends[own], key_ends[own + 1], BLOCK):
            count = min(BLOCK, key_ends[own + 1] - first)
            np.multiply(codes[first : first + count].ravel(), np.float32(1), widened[:count].ravel())
            if len(rows) == 1:
                products = np.dot(widened[:count], asking[0]).reshape(1, count)
            else:
                products = np.dot(asking, widened[:count].T)
            for place in range(len(rows)):
                question, row = rows[place] // facets, products[place]
                if place + 1 < len(rows) and rows[place + 1] // facets == question:
                    np.fmax(row, products[place + 1], products[place + 1])
                    continue
                kept, kept_keys = best[question], best_keys[question]
                least = kept[k - 1]
                for key, product in enumerate(row):
                    if product > least:
                        rank = k - 1
                        while rank and product > kept[rank - 1]:
                            kept[rank], kept_keys[rank] = kept[rank - 1], kept_keys[rank - 1]
                            rank -= 1
                        kept[rank], kept_keys[rank] = product, keys[first + key]
                        least = kept[k - 1]
    return best_keys, best
