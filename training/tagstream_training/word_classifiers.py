"""Fits a linear support vector machine for each tag, on the words of the training questions."""

import numpy as np

from tagstream.compute.arrays import Array, top
from tagstream.compute.kernels import Floats, Indices, Integers, Kernel
from tagstream.compute.sparse import Sparse, columns_of, matrix, product, strongest, values_like, with_values
from tagstream.progress import progress
from tagstream.retrieval.training_set import TrainingSet

SMALLEST_WEIGHT = 0.02
# A common word would otherwise have a weight for every tag, and cost more the more tags there are.
TAGS_A_TERM = 256
# A tag is told apart only from the questions most like its own, so the cost follows its examples, not the history.
NEGATIVES, NEGATIVES_AN_EXAMPLE = 300, 4
NEGATIVE_POOL = 30_000
TYPICAL_TERMS = 200
# The weight of the loss beside that of the weights' length, and when to stop.
COST, TOLERANCE, MOST_PASSES = 1.0, 0.1, 30


def fit_word_classifiers(training_set: TrainingSet) -> tuple[Sparse, Array]:
    tfidf = training_set.tfidf()
    labels, rejected, unreviewed = (
        m.T.tocsr() for m in (training_set.labels, training_set.rejected, training_set.unreviewed)
    )
    generator = np.random.default_rng(0)
    pool = np.sort(generator.permutation(len(training_set))[:NEGATIVE_POOL])
    pool_by_term = tfidf[pool].T.tocsr()
    bias = np.full(len(training_set.examples), -1, np.float32)
    terms, tags, values = [np.zeros(0)], [np.zeros(0)], [np.zeros(0)]
    used = np.flatnonzero(training_set.examples)
    with progress("word classifiers", len(used), "tags") as bar:
        for block in np.array_split(used, len(used) // 128 + 1):
            typical = product(labels[block], tfidf)
            likeness = product(strongest(typical, TYPICAL_TERMS), pool_by_term).toarray()
            for tag, alike in zip(block, likeness, strict=True):
                right = columns_of(labels, tag)
                count = NEGATIVES + NEGATIVES_AN_EXAMPLE * len(right)
                others = generator.integers(len(training_set), size=count // 2)
                negatives = np.concatenate([pool[top(alike[None], count)[0]], others, columns_of(rejected, tag)])
                wrong = np.setdiff1d(negatives, np.concatenate([right, columns_of(unreviewed, tag)]))
                if len(wrong):
                    kept, weights, bias[tag] = _separate(tfidf, right, wrong, generator)
                    terms.append(kept)
                    tags.append(np.full(len(kept), tag))
                    values.append(weights)
                bar.update()
    shape = (len(training_set.terms), len(bias))
    by_term = matrix(np.concatenate(terms), np.concatenate(tags), shape, np.concatenate(values))
    largest = strongest(with_values(by_term, np.abs(by_term.data)), TAGS_A_TERM)
    return with_values(largest, values_like(by_term, largest)), bias


def _separate(tfidf: Sparse, right: Array, wrong: Array, generator: np.random.Generator) -> tuple[Array, Array, float]:
    """Terms, their weights and a bias that tell the right questions from the wrong ones."""
    signs = np.repeat(np.array([1, -1], np.float32), [len(right), len(wrong)])
    order = generator.permutation(len(signs))
    rows = np.concatenate([right, wrong]).astype(np.int64)[order]
    weights, bias = _descend(tfidf.data, tfidf.indices, tfidf.indptr, tfidf.shape[1], rows, signs[order])
    kept = np.flatnonzero(np.abs(weights) > SMALLEST_WEIGHT)
    return kept, weights[kept], bias


@Kernel
def _descend(
    values: Floats, terms: Indices, ends: Indices, width: int, rows: Integers, signs: Floats
) -> tuple[Array, float]:
    """Dual coordinate descent on the squared hinge loss (Hsieh and others, 2008), for rows of length 1.

    A library's would copy and check the rows for each tag, which takes longer than the descent.
    """
    weights, bias, duals = np.zeros(width, np.float32), 0.0, np.zeros(len(rows))
    diagonal = 0.5 / COST
    order, still_used = np.arange(len(rows)), np.ones(len(rows), np.bool_)
    unsigned_terms, last_highest = terms.view(np.uint32), np.inf
    np.random.seed(0)
    for _ in range(MOST_PASSES):
        lowest, highest = 0.0, 0.0
        order = order[still_used[order]]
        np.random.shuffle(order)
        for place in order:
            own = slice(ends[rows[place]], ends[rows[place] + 1])
            own_terms, own_values = unsigned_terms[own], values[own]
            margin = np.float32(bias)
            for cell in range(len(own_terms)):
                margin += weights[own_terms[cell]] * own_values[cell]
            gradient = signs[place] * margin - 1 + diagonal * duals[place]
            if duals[place] == 0 and gradient >= 0:
                # So far beyond the margin, it will not come back.
                still_used[place] = gradient <= max(last_highest, TOLERANCE)
                continue
            lowest, highest = min(lowest, gradient), max(highest, gradient)
            # The row's squared length is 2, with the bias.
            change = max(-duals[place], -gradient / (2 + diagonal))
            duals[place] += change
            step = np.float32(change * signs[place])
            bias += float(step)
            for cell in range(len(own_terms)):
                weights[own_terms[cell]] += step * own_values[cell]
        if highest - lowest < TOLERANCE:
            break
        last_highest = highest
    return weights, bias
