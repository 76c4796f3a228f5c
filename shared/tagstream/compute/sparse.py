"""SciPy's sparse rows, and operations on them that are quick for one question too."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from tagstream.compute.arrays import Array
from tagstream.compute.kernels import Booleans, Floats, Indices, Integers, Kernel
from tagstream.compute.weights import Weights

# Its values are float32 and its indices int32. A row's columns are distinct, and may be in any order.
Sparse: TypeAlias = "sparse.csr_array[Any, tuple[int, int]]"
PARTS = ("data", "indices", "indptr", "shape")


@lru_cache(256)
def _empty(shape: tuple[int, int]) -> dict[str, Any]:
    return vars(sparse.csr_array(shape, dtype=np.float32)) | {"indptr": None}


def from_rows(values: Array, columns: Array, ends: Array, width: int) -> Sparse:
    """`ends` begins with 0. The constructor's checks would take most of the time that one question needs."""
    cells: Sparse = object.__new__(sparse.csr_array)
    vars(cells).update(_empty((len(ends) - 1, width)), data=values, indices=columns, indptr=ends)
    return cells


def no_cells(rows: int, width: int) -> Sparse:
    return from_rows(np.zeros(0, np.float32), np.zeros(0, np.int32), np.zeros(rows + 1, np.int32), width)


def matrix(rows: Array, columns: Array, shape: tuple[int, int], values: Array | None = None) -> Sparse:
    """A sparse matrix that sums repeated cells; with no values, it counts them."""
    if not len(rows):
        return no_cells(*shape)
    order = rows.argsort(kind="stable")
    data = np.ones(len(rows), np.float32) if values is None else values[order].astype(np.float32)
    ends = rows[order].searchsorted(np.arange(shape[0] + 1)).astype(np.int32)
    cells = from_rows(data, columns[order].astype(np.int32), ends, shape[1])
    cells.sum_duplicates()
    return cells


def indicator(members: Sequence[Sequence[int]], width: int) -> Sparse:
    """A row of ones for each list of columns."""
    if not any(map(len, members)):
        return no_cells(len(members), width)
    rows = np.arange(len(members)).repeat(list(map(len, members)))
    return present(matrix(rows, np.fromiter(chain.from_iterable(members), int), (len(members), width)))


def one_a_row(columns: Array, width: int) -> Sparse:
    """Its product with a matrix is those rows of it."""
    ends = np.arange(len(columns) + 1, dtype=np.int32)
    return from_rows(np.ones(len(columns), np.float32), columns.astype(np.int32), ends, width)


def with_values(cells: Sparse, values: Array) -> Sparse:
    # SciPy sorts indices in place, so they are not shared.
    return from_rows(values.astype(np.float32), cells.indices.copy(), cells.indptr.copy(), cells.shape[1])


def present(cells: Sparse) -> Sparse:
    return with_values(cells, np.ones(len(cells.data), np.float32))


def only(cells: Sparse, kept: Array) -> Sparse:
    """Without the cells that are not kept."""
    places = kept.nonzero()[0]
    ends = places.searchsorted(cells.indptr).astype(np.int32)
    return from_rows(cells.data[places], cells.indices[places], ends, cells.shape[1])


def widen(cells: Sparse, width: int) -> Sparse:
    return from_rows(cells.data, cells.indices, cells.indptr, width)


def row_lengths(cells: Sparse) -> Array:
    return np.asarray(cells.indptr[1:] - cells.indptr[:-1])


def row_of_cells(cells: Sparse) -> Array:
    if len(cells.indptr) == 2:
        return np.zeros(len(cells.data), np.int64)
    return np.arange(len(cells.indptr) - 1).repeat(row_lengths(cells))


def columns_of(cells: Sparse, row: int) -> Array:
    return cells.indices[cells.indptr[row] : cells.indptr[row + 1]]


def shares(weights: Sparse, smoothing: float = 1e-9) -> Sparse:
    """Each row divided by its sum."""
    values, ends = weights.data.astype(np.float32, copy=False), weights.indptr.astype(np.int32, copy=False)
    return with_values(weights, _shares(values, ends, smoothing))


@Kernel
def _shares(weights: Floats, ends: Indices, smoothing: float) -> Array:
    divided = np.empty(len(weights), np.float32)
    for row in range(len(ends) - 1):
        total = np.float64(0)
        for cell in range(ends[row], ends[row + 1]):
            total += weights[cell]
        for cell in range(ends[row], ends[row + 1]):
            divided[cell] = weights[cell] / (total + smoothing)
    return divided


def product(left: Sparse, right: Sparse) -> Sparse:
    """`left @ right`, for a `left` of few rows."""
    if left.shape[1] != right.shape[0]:
        raise ValueError(f"cannot multiply {left.shape} by {right.shape}")
    width = right.shape[1]
    found = _product(left.data, left.indices, left.indptr, right.data, right.indices, right.indptr, width)
    return from_rows(*found, width)


@Kernel
def _product(
    weights: Floats, picked: Indices, ends: Indices, values: Floats, columns: Indices, starts: Indices, width: int
) -> tuple[Array, Array, Array]:
    most = 1
    for row in range(len(ends) - 1):
        met = 0
        for other in picked[ends[row] : ends[row + 1]]:
            met += starts[other + 1] - starts[other]
        most += min(met, width)
    sums, sum_columns, sum_ends = np.empty(most, np.float32), np.empty(most, np.int32), np.zeros(len(ends), np.int32)
    # Where each column's sum is, from 1. A place up to the row's start is another row's.
    places, count = np.zeros(width, np.uint32), 0
    # An index that cannot be negative needs fewer checks.
    unsigned_columns = columns.view(np.uint32)
    for row in range(len(ends) - 1):
        first = count
        for own in range(ends[row], ends[row + 1]):
            weight, cells = weights[own], slice(starts[picked[own]], starts[picked[own] + 1])
            their_values, their_columns = values[cells], unsigned_columns[cells]
            for cell in range(len(their_values)):
                column = their_columns[cell]
                place = places[column]
                if place > first:
                    sums[place] += weight * their_values[cell]
                else:
                    count += 1
                    sums[count], sum_columns[count], places[column] = weight * their_values[cell], column, count
        sum_ends[row + 1] = count
    return sums[1 : count + 1], sum_columns[1 : count + 1], sum_ends


def values_at(cells: Sparse, rows: Array, columns: Array) -> Array:
    """The value in each row and column, which is quickest if the rows are in order."""
    wanted = rows.astype(np.int64, copy=False), columns.astype(np.int64, copy=False)
    return _values_at(cells.data, cells.indices, cells.indptr, cells.shape[1], *wanted)


@Kernel
def _values_at(values: Floats, columns: Indices, ends: Indices, width: int, rows: Integers, wanted: Integers) -> Array:
    found = np.zeros(len(rows), np.float32)
    # Where each column of the current row is, plus 1.
    places, row = np.zeros(width, np.int32), -1
    for asked in range(len(rows)):
        if rows[asked] != row:
            row = rows[asked]
            for cell in range(ends[row], ends[row + 1]):
                places[columns[cell]] = cell + 1
        place = places[wanted[asked]]
        if ends[row] < place <= ends[row + 1]:
            found[asked] = values[place - 1]
    return found


def values_like(cells: Sparse, other: Sparse) -> Array:
    """The values of `cells` at each cell of `other`."""
    return values_at(cells, row_of_cells(other), other.indices)


def strongest(cells: Sparse, count: int, among: Array | None = None) -> Sparse:
    """Each row's `count` highest values above 0, in the columns that `among` marks. Ties go to the earlier column."""
    marked = np.ones(cells.shape[1], bool) if among is None else among
    return from_rows(*_strongest(cells.data, cells.indices, cells.indptr, marked, count), cells.shape[1])


@Kernel
def _strongest(
    values: Floats, columns: Indices, ends: Indices, among: Booleans, count: int
) -> tuple[Array, Array, Array]:
    most = min(len(values), count * (len(ends) - 1)) + 1
    kept, kept_columns, kept_ends = np.empty(most, np.float32), np.empty(most, np.int32), np.zeros(len(ends), np.int32)
    end = 0
    for row in range(len(ends) - 1):
        first = end
        for cell in range(ends[row], ends[row + 1]):
            value, column = values[cell], columns[cell]
            if value <= 0 or (end - first == count and value < kept[end - 1]) or not among[column]:
                continue
            # Insertion, best first. What is pushed past the row's end is dropped.
            place = end
            while place > first and (value, -column) > (kept[place - 1], -kept_columns[place - 1]):
                kept[place], kept_columns[place] = kept[place - 1], kept_columns[place - 1]
                place -= 1
            kept[place], kept_columns[place] = value, column
            end = min(end + 1, first + count)
        kept_ends[row + 1] = end
    return kept[:end], kept_columns[:end], kept_ends


def pack(name: str, cells: Sparse) -> dict[str, Array]:
    """A sparse matrix as plain arrays, in compressed sparse row form."""
    arrays: list[Array] = [cells.data.astype(np.float16), cells.indices, cells.indptr, np.array(cells.shape)]
    return {f"{name}-{part}": array for part, array in zip(PARTS, arrays, strict=True)}


def unpack(name: str, weights: Weights) -> Sparse:
    data, indices, indptr, shape = (weights[f"{name}-{part}"] for part in PARTS)
    indices, indptr = (part.astype(np.int32, copy=False) for part in (indices, indptr))
    cells = sparse.csr_array((data.astype(np.float32), indices, indptr), shape=tuple(shape))
    # Kernels trust the indices, and these come from a file.
    cells.check_format(full_check=True)
    return cells
