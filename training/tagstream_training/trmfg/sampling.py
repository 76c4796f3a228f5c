"""What a training step shows of a question's tags, and which negatives it meets."""

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import Sparse, matrix, row_of_cells

# Half the questions come with no tags, as in service; the rest show each of theirs with this chance.
SHOWN = 0.4


def shown_tags(labels: Sparse, random: np.random.Generator) -> Sparse:
    """Some of each question's tags, and never all."""
    rows = row_of_cells(labels)
    shown = (random.random(labels.nnz) < SHOWN) & (random.random(labels.shape[0]) < 0.5)[rows]
    shown &= (np.bincount(rows, shown, labels.shape[0]) < np.diff(labels.indptr))[rows]
    return matrix(rows[shown], labels.indices[shown], labels.shape)


def drawn_negatives(possible: Array, draws: int | None, random: np.random.Generator) -> Array:
    """So many of each row's possible negatives, uniformly and without replacement."""
    if draws is None or draws >= possible.shape[1]:
        return possible
    lots = np.where(possible, random.random(possible.shape), np.inf)
    return np.asarray(lots < np.partition(lots, draws, axis=1)[:, [draws]])
