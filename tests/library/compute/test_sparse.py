"""The compiled operations, against SciPy's and NumPy's."""

import numpy as np
import pytest
from scipy import sparse

from tagstream.compute.arrays import find, find_hashes
from tagstream.compute.sparse import from_rows, only, product, strongest, values_at


def random_cells(rows, width, seed):
    """Small whole numbers, so that sums are exact and ties are common. Some rows are empty."""
    random = np.random.default_rng(seed)
    filled = random.random((rows, width)) < random.random((rows, 1)) - 0.3
    return sparse.csr_array((random.integers(-2, 6, (rows, width)) * filled).astype(np.float32))


@pytest.mark.parametrize("rows", [0, 1, 40])
def test_a_product_is_scipys(rows):
    left, right = random_cells(rows, 30, 1), random_cells(30, 20, 2)
    found = product(left, right)
    found.check_format(full_check=True)
    np.testing.assert_array_equal(found.toarray(), (left @ right).toarray())


def test_values_are_picked_from_rows_in_any_order():
    cells, random = product(random_cells(40, 30, 1), random_cells(30, 20, 2)), np.random.default_rng(3)
    rows, columns = random.integers(40, size=500), random.integers(20, size=500)
    np.testing.assert_array_equal(values_at(cells, rows, columns), cells.toarray()[rows, columns])


@pytest.mark.parametrize("count", [1, 4, 50])
def test_the_strongest_are_positive_marked_and_tied_by_column(count):
    cells, among = product(random_cells(40, 30, 1), random_cells(30, 20, 2)), np.arange(20) % 3 > 0
    dense = np.maximum(cells.toarray() * among, 0)
    ranks = np.argsort(np.argsort(-dense, kind="stable"))
    np.testing.assert_array_equal(strongest(cells, count, among).toarray(), dense * (ranks < count))


def test_only_the_kept_cells_stay():
    cells = random_cells(40, 30, 1)
    np.testing.assert_array_equal(only(cells, cells.data > 2).toarray(), cells.toarray() * (cells.toarray() > 2))


def test_an_index_out_of_range_is_an_error_and_reads_no_other_memory():
    wild = from_rows(np.ones(1, np.float32), np.array([10**8], np.int32), np.array([0, 1], np.int32), 30)
    with pytest.raises(IndexError):
        product(wild, random_cells(30, 20, 2))


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_hashes_are_found_as_by_binary_search(count):
    hashes = np.random.default_rng(0).integers(2**64, size=count + 300, dtype=np.uint64)
    keys, wanted = np.sort(hashes[:count]), np.append(hashes[::3], np.array([0, 2**64 - 1], np.uint64))
    for found, expected in zip(find_hashes(keys, wanted), find(keys, wanted), strict=True):
        np.testing.assert_array_equal(found, expected)
