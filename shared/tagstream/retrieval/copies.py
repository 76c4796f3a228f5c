"""Copies and near-copies of a question: reposts, and the overlap of two exports.

A question that is judged beside its own copy looks far easier than any new one will be.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tagstream.compute.arrays import Array, rank_in_row, row_blocks
from tagstream.compute.sparse import Sparse, matrix, row_of_cells
from tagstream.events import Question
from tagstream.retrieval.training_set import TITLE_WEIGHT, TrainingSet, count_terms, inverse_frequencies, weigh_terms
from tagstream.text.words import Words

LEAST_COSINE = 0.85
# Only texts that share their most telling terms are compared, so the cost is in proportion to their number.
KEY_TERMS = 4
COMPARED_NEIGHBOURS = 2
# A shorter title, such as "Quick question", does not identify a question.
LEAST_TITLE_TERMS = 5


def copy_groups(titles: Sparse, bodies: Sparse) -> Array:
    """A number for each question, which its copies share. The arguments are counts of terms."""
    pairs = _alike(sparse.csr_array(TITLE_WEIGHT * titles + bodies))
    has_body = np.diff(bodies.indptr) > 0
    if has_body.any() and not has_body.all():
        # One export may have left the bodies out.
        by_title = _alike(titles)
        telling = np.diff(titles.indptr)[by_title[0]] >= LEAST_TITLE_TERMS
        one_has_body = has_body[by_title[0]] != has_body[by_title[1]]
        pairs = np.concatenate([pairs, by_title[:, telling & one_has_body]], axis=1)
    links = matrix(pairs[0], pairs[1], (titles.shape[0], titles.shape[0]))
    return connected_components(links, directed=False)[1]


def copies_among(cleaned: Sequence[Question]) -> Array:
    """A number for each question, which its copies share."""
    words = Words.of([(question.title, question.body) for question in cleaned], "")
    return copy_groups(*count_terms(np.unique(words.hashes), words))


def copies_of_trained(training_set: TrainingSet, cleaned: Sequence[Question], language: str) -> Array:
    """Which questions a model trained on, under whatever id."""
    words = Words.of([(question.title, question.body) for question in cleaned], language)
    # The new words count too, or two texts would be alike for having the same few known ones.
    terms = np.union1d(training_set.terms, words.hashes)
    columns = np.searchsorted(terms, training_set.terms)

    def stacked(trained: Sparse, new: Sparse) -> Sparse:
        cells = trained.data, columns[trained.indices], trained.indptr
        widened = sparse.csr_array(cells, (len(training_set), len(terms)))
        return sparse.csr_array(sparse.vstack([widened, new]))

    titles, bodies = count_terms(terms, words.with_pairs())
    groups = copy_groups(stacked(training_set.titles, titles), stacked(training_set.bodies, bodies))
    return np.isin(groups[len(training_set) :], groups[: len(training_set)])


def _alike(counts: Sparse) -> Array:
    """Pairs of rows whose TF-IDF vectors nearly coincide, as two rows of an array."""
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    tfidf = weigh_terms(counts, inverse_frequencies(frequency, counts.shape[0]))
    pairs = _likely_pairs(tfidf, frequency > 1)
    blocks = (pairs[:, block] for block in row_blocks(pairs.shape[1]))
    cosines = np.concatenate([tfidf[first].multiply(tfidf[second]).sum(axis=1) for first, second in blocks])
    return np.asarray(pairs[:, cosines >= LEAST_COSINE])


def _likely_pairs(tfidf: Sparse, shared: Array) -> Array:
    """Rows that have at least half their key terms in common. A key term is heavy, and in more than one row."""
    usable = shared[tfidf.indices]
    rows, terms, weights = row_of_cells(tfidf)[usable], tfidf.indices[usable], tfidf.data[usable]
    ranks = rank_in_row(rows, weights)
    keys = np.full((tfidf.shape[0], KEY_TERMS), -1)
    is_key = ranks < KEY_TERMS
    keys[rows[is_key], ranks[is_key]] = terms[is_key]

    # Under each key term, rows with the same other terms come together, and exact copies side by side.
    checksums = np.bincount(rows, weights * terms, len(keys))
    rows, terms = rows[is_key], terms[is_key]
    order = np.lexsort((checksums[rows], *keys[rows].T[::-1], terms))
    rows, terms = rows[order], terms[order]
    found = []
    for gap in range(1, COMPARED_NEIGHBOURS + 1):
        same_term = terms[gap:] == terms[:-gap]
        found.append(rows[:-gap][same_term] * len(keys) + rows[gap:][same_term])
    first, second = np.divmod(np.unique(np.concatenate(found)), max(1, len(keys)))

    real = keys[first] >= 0
    in_common = (keys[first][:, :, None] == keys[second][:, None]).any(2) & real
    return np.stack([first, second])[:, 2 * in_common.sum(1) >= real.sum(1)]
