"""The few operations on dense arrays that every part of the model shares."""

from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagstream.compute.kernels import FloatRows, Hashes, Kernel

Array: TypeAlias = NDArray[Any]

GRID = 2048
# Rows at a time, where a copy of them all in float64 would be large.
BLOCK = 8192
GUESSES = 3


def row_blocks(rows: int, size: int = BLOCK) -> list[slice]:
    """Slices that cover so many rows in order. With no rows there is one, so that results can always be joined."""
    return [slice(start, start + size) for start in range(0, max(1, rows), size)]


def unit(vectors: Array) -> Array:
    """Scale rows to length 1, in multiples of 1/2048.

    float16 holds these exactly, and float32 holds every partial sum of their dot products exactly.
    So a cosine is the same whatever the batch, the threads or the BLAS.
    """
    rows = np.ascontiguousarray(vectors, np.float32).reshape(-1, vectors.shape[-1])
    return _unit(rows).reshape(vectors.shape)


@Kernel
def _unit(vectors: FloatRows) -> Array:
    scaled, wide = np.empty(vectors.shape, np.float32), np.empty(vectors.shape[1])
    for row in range(len(vectors)):
        np.multiply(vectors[row], 1.0, wide)
        np.multiply(wide, GRID / max(np.sqrt(np.dot(wide, wide)), 1e-9), wide)
        np.rint(wide, wide)
        np.multiply(wide, 1 / GRID, scaled[row])
    return scaled


def expit(logits: Array) -> Array:
    """As SciPy's, whose import would be a twentieth of a short command's time."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-logits, 700))))


def find(keys: Array, wanted: Array) -> tuple[Array, Array]:
    """Which of `wanted` are among the sorted `keys`, and where those are."""
    if not len(keys):
        return np.zeros(len(wanted), bool), np.zeros(0, int)
    places = keys.searchsorted(wanted)
    found = keys.take(places, mode="clip") == wanted
    return found, places[found]


def find_hashes(keys: Array, wanted: Array) -> tuple[Array, Array]:
    """As `find`. Hashes are evenly spread, so a few guesses do for a binary search's twenty reads of memory."""
    places = _guess_places(wanted, keys)
    found = places >= 0
    return found, places[found]


@Kernel
def _guess_places(wanted: Hashes, keys: Hashes) -> Array:
    places, last = np.full(len(wanted), -1), len(keys) - 1
    for asked in range(len(wanted) if len(keys) else 0):
        key, place = wanted[asked], 0
        for _ in range(GUESSES):
            gap = (float(key) - float(keys[place])) / 2.0**64
            place = min(max(place + int(gap * len(keys)), 0), last)
        while place < last and keys[place] < key:
            place += 1
        while place and keys[place] > key:
            place -= 1
        if keys[place] == key:
            places[asked] = place
    return places


def distinct(values: Array) -> Array:
    """As `np.unique`, which hashes before it sorts, and takes several times as long."""
    ordered = np.sort(values)
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


def top(scores: Array, k: int) -> Array:
    """The columns of each row's k highest scores, in column order."""
    if k >= scores.shape[1]:
        return np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
    return np.sort(np.argpartition(scores, -k, axis=1)[:, -k:], axis=1)


def rank_in_row(rows: Array, scores: Array) -> Array:
    """Each score's place within its row, from 0 for the highest. Ties keep their order."""
    order = np.lexsort((-scores, rows))
    ranks = np.empty(len(rows), int)
    ranks[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return ranks


def groups(keys: Iterable[Hashable]) -> list[list[int]]:
    """The positions that share each key."""
    members: dict[Hashable, list[int]] = {}
    for position, key in enumerate(keys):
        members.setdefault(key, []).append(position)
    return list(members.values())
