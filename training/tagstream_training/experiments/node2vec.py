"""DeepTagRec's section 2.2: node2vec on the graph of users and the tags that they have used."""

from collections.abc import Hashable, Sequence

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import Sparse, matrix
from tagstream_training.experiments.word_vectors import skip_gram

WIDTH = 128
WALKS_A_NODE, WALK_LENGTH, WINDOW = 10, 20, 5


def random_walks(graph: Sparse, random: np.random.Generator) -> Array:
    """From every node that has an edge. They are uniform, as under node2vec's default of p = q = 1."""
    degrees = np.diff(graph.indptr)
    steps = [random.permutation(np.repeat(np.flatnonzero(degrees), WALKS_A_NODE))]
    for _ in range(WALK_LENGTH - 1):
        steps.append(graph.indices[graph.indptr[steps[-1]] + random.integers(degrees[steps[-1]])])
    return np.stack(steps, 1)


class AuthorVectors:
    def __init__(self, authors: Sequence[Hashable], labels: Sparse, seed: int) -> None:
        """An author, or None, for each row of `labels`."""
        signed = [row for row, author in enumerate(authors) if author]
        self._rows = {author: row for row, author in enumerate(dict.fromkeys(authors[row] for row in signed))}
        users, tags = len(self._rows), labels.shape[1]
        asked = matrix(np.array([self._rows[authors[row]] for row in signed]), np.array(signed), (users, len(authors)))
        used = asked @ labels
        nodes = np.zeros((users + tags + 1, WIDTH), np.float32)
        if used.nnz:
            user, tag = used.nonzero()
            graph = matrix(np.r_[user, users + tag], np.r_[users + tag, user], (users + tags, users + tags))
            walks = random_walks(graph, np.random.default_rng(seed)).astype(str).tolist()
            vectors = skip_gram(walks, WIDTH, seed, epochs=1, min_count=1, window=WINDOW)
            centred = vectors.vectors - vectors.vectors.mean(0)
            nodes[list(map(int, vectors.index_to_key))] = centred / np.linalg.norm(centred, axis=1, keepdims=True)
        self._nodes, self.tags = nodes, nodes[users:-1]

    def of(self, authors: Sequence[Hashable]) -> Array:
        """Of length 1, or all zeros for an unknown author."""
        return self._nodes[[self._rows.get(author, -1) for author in authors]]
