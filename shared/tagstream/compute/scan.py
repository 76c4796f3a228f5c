"""The keys with the highest dot products, on a CPU. A lone question waits for memory, so keys are small integers."""

from typing import NamedTuple

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.kernels import CodeRows, FloatRows, Integers, Kernel, compiled_as

# So many keys are widened at a time, and stay in the cache.
BLOCK = 128
# For so few queries, widening the keys for BLAS costs more than it saves.
FEW = 8


class Found(NamedTuple):
    """For each question, best first. Where there are too few, the rest are -1 and minus infinity."""

    keys: Array
    products: Array


def _four_codes_at_a_time(queries: Array, codes: Array) -> Array:
    products, last = np.empty((len(queries), len(codes)), np.float32), len(codes) - 1
    for first in range(0, len(codes), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for row in range(len(queries)):
            one = two = three = four = np.float32(0)
            for column in range(min(queries.shape[1], codes.shape[1])):
                one += queries[row, column] * np.float32(codes[first, column])
                two += queries[row, column] * np.float32(codes[second, column])
                three += queries[row, column] * np.float32(codes[third, column])
                four += queries[row, column] * np.float32(codes[fourth, column])
            products[row, first], products[row, second] = one, two
            products[row, third], products[row, fourth] = three, four
    return products


@compiled_as(_four_codes_at_a_time)
def _few_products(queries: Array, codes: Array) -> Array:
    return np.asarray(queries @ codes.T.astype(np.float32))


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
            block = codes[first : min(first + BLOCK, key_ends[own + 1])]
            if len(rows) <= FEW:
                products = _few_products(asking, block)
            else:
                np.multiply(block.ravel(), np.float32(1), widened[: len(block)].ravel())
                products = np.dot(asking, widened[: len(block)].T)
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
