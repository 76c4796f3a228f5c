"""The tags of the most similar training questions, on which TagCombine, Lu and Wu all build."""

import numpy as np

from tagstream.compute.arrays import Array, top
from tagstream.compute.sparse import Sparse, matrix


def neighbours_tags(similarities: Array, labels: Sparse, count: int) -> Array:
    """Each tag's share of the similarity of each row's `count` nearest questions."""
    nearest = top(similarities, count)
    rows = np.repeat(np.arange(len(nearest)), nearest.shape[1])
    weights = matrix(rows, nearest.ravel(), (len(nearest), labels.shape[0]), similarities[rows, nearest.ravel()])
    return np.asarray((weights @ labels).toarray() / (weights.sum(1)[:, None] + 1e-9))
