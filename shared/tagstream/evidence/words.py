"""A linear classifier for each tag, on the words of the whole question."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from tagstream.arrays import Array, Sparse, find, matrix, top, widen
from tagstream.batch import Batch
from tagstream.evidence.base import Evidence, Feature, Scores, Site, row_max
from tagstream.folder import Weights
from tagstream.history import History, pack, unpack
from tagstream.progress import progress
from tagstream.words import Words

SMALLEST_WEIGHT = 0.02
# A tag is told apart only from the questions most like its own, so the cost follows its examples, not the history.
RIVALS, RIVALS_AN_EXAMPLE = 300, 4
RIVAL_POOL = 30_000
# That of a word in one question of eight.
COMMON_IDF = 1 + np.log(8)


class WordClassifier(Evidence):
    name = "words"
    features = {"margin": Feature(), "weight": Feature(proposes=10), "best": Feature()}

    @classmethod
    def fit(cls, history: History, vectors: Array) -> Weights:
        tfidf = history.tfidf(history.titles, history.bodies)
        labels, rejected, unreviewed = (m.T.tocsr() for m in (history.labels, history.rejected, history.unreviewed))
        generator = np.random.default_rng(0)
        bias = np.full(len(history.examples), -1, np.float32)
        terms, tags, values = [np.zeros(0)], [np.zeros(0)], [np.zeros(0)]
        used = np.flatnonzero(history.examples)
        with progress("word classifiers", len(used), "tags") as bar:
            for block in np.array_split(used, len(used) // 128 + 1):
                pool = np.sort(generator.permutation(len(history))[:RIVAL_POOL])
                likeness = (tfidf[pool] @ (labels[block] @ tfidf).T.tocsr()).toarray().T
                for tag, alike in zip(block, likeness, strict=True):
                    right = _row(labels, tag)
                    count = RIVALS + RIVALS_AN_EXAMPLE * len(right)
                    others = generator.integers(len(history), size=count // 2)
                    rivals = np.concatenate([pool[top(alike[None], count)[0]], others, _row(rejected, tag)])
                    wrong = np.setdiff1d(rivals, np.concatenate([right, _row(unreviewed, tag)]))
                    if len(wrong):
                        kept, weights, bias[tag] = _separate(tfidf[np.concatenate([right, wrong])], len(right))
                        terms.append(kept)
                        tags.append(np.full(len(kept), tag))
                        values.append(weights)
                    bar.update()
        shape = (len(history.terms), len(bias))
        weights = matrix(np.concatenate(terms), np.concatenate(tags), shape, np.concatenate(values))
        return pack("weights", weights) | {"bias": bias}

    def __init__(self, site: Site, weights: Weights) -> None:
        super().__init__(site, weights)
        self._weights = widen(unpack("weights", weights), len(site.vocabulary))
        self._bias = np.pad(weights["bias"], (0, len(site.vocabulary) - len(weights["bias"])), constant_values=-1)

    def weigh(self, batch: Batch) -> Mapping[str, Scores]:
        weight = (batch.tfidf @ self._weights).toarray()
        margin = weight + self._bias
        return {"margin": margin, "weight": weight, "best": row_max(margin, -1)}

    def explain(self, batch: Batch, found: Mapping[str, Scores], row: int, tag: int) -> dict[str, Any]:
        own = batch.tfidf[[row]]
        parts = own.data * self._weights[own.indices][:, [tag]].toarray()[:, 0]
        order = np.argsort(-parts, kind="stable")[:8]
        strongest = order[parts[order] > max(0.04, parts.max(initial=0) / 4)]
        terms = batch.spell(row, self.site.history.terms[own.indices[strongest]])
        telling = ([word for word in term.split() if not self._is_common(word)] for term in terms)
        return {"words": [" ".join(words) for words in telling if words]}

    def _is_common(self, word: str) -> bool:
        """Words such as "the" and "how" carry weight, and explain nothing."""
        history = self.site.history
        _, term = find(history.terms, Words.of([(word, "")], self.site.language).hashes)
        return bool((history.idf[term] < COMMON_IDF).any())


def _row(cells: Sparse, row: int) -> Array:
    return cells.indices[cells.indptr[row] : cells.indptr[row + 1]]


def _separate(questions: Sparse, right: int) -> tuple[Array, Array, float]:
    """Terms, their weights and a bias that tell the first `right` questions from the rest."""
    # Only training needs scikit-learn.
    from sklearn.svm import LinearSVC

    wanted = np.arange(questions.shape[0]) < right
    with warnings.catch_warnings(action="ignore"):
        svm = LinearSVC(C=1.0, dual=True, tol=0.1, max_iter=30, random_state=0).fit(sparse.csr_array(questions), wanted)
    kept = np.flatnonzero(np.abs(svm.coef_[0]) > SMALLEST_WEIGHT)
    return kept, svm.coef_[0][kept], float(svm.intercept_[0])
