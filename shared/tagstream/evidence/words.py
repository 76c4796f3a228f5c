"""A linear classifier for each tag, on the words of the whole question."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from tagstream.arrays import Array, Sparse, columns_of, find, matrix, only, strongest, top, widen
from tagstream.batch import Batch
from tagstream.evidence.base import Evidence, Feature, Scores, Site, highest
from tagstream.folder import Weights
from tagstream.history import History, pack, unpack
from tagstream.products import Computed
from tagstream.progress import progress
from tagstream.words import Words

SMALLEST_WEIGHT = 0.02
# A common word would otherwise have a weight for every tag, and cost more the more tags there are.
TAGS_A_TERM = 256
# A tag is told apart only from the questions most like its own, so the cost follows its examples, not the history.
RIVALS, RIVALS_AN_EXAMPLE = 300, 4
RIVAL_POOL = 30_000
TYPICAL_TERMS = 200
# Below it, the words that weigh most are noise.
TELLING_MARGIN = -0.6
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
        pool = np.sort(generator.permutation(len(history))[:RIVAL_POOL])
        pool_by_term = tfidf[pool].T.tocsr()
        bias = np.full(len(history.examples), -1, np.float32)
        terms, tags, values = [np.zeros(0)], [np.zeros(0)], [np.zeros(0)]
        used = np.flatnonzero(history.examples)
        with progress("word classifiers", len(used), "tags") as bar:
            for block in np.array_split(used, len(used) // 128 + 1):
                typical = labels[block] @ tfidf
                likeness = (only(typical, strongest(typical, typical.data, TYPICAL_TERMS)) @ pool_by_term).toarray()
                for tag, alike in zip(block, likeness, strict=True):
                    right = columns_of(labels, tag)
                    count = RIVALS + RIVALS_AN_EXAMPLE * len(right)
                    others = generator.integers(len(history), size=count // 2)
                    rivals = np.concatenate([pool[top(alike[None], count)[0]], others, columns_of(rejected, tag)])
                    wrong = np.setdiff1d(rivals, np.concatenate([right, columns_of(unreviewed, tag)]))
                    if len(wrong):
                        kept, weights, bias[tag] = _separate(tfidf[np.concatenate([right, wrong])], len(right))
                        terms.append(kept)
                        tags.append(np.full(len(kept), tag))
                        values.append(weights)
                    bar.update()
        shape = (len(history.terms), len(bias))
        by_term = matrix(np.concatenate(terms), np.concatenate(tags), shape, np.concatenate(values))
        by_term = only(by_term, strongest(by_term, np.abs(by_term.data), TAGS_A_TERM))
        return pack("weights", by_term) | {"bias": bias}

    def __init__(self, site: Site, weights: Weights) -> None:
        super().__init__(site, weights)
        self._weights = widen(unpack("weights", weights), len(site.vocabulary))
        self._bias = np.pad(weights["bias"], (0, len(site.vocabulary) - len(weights["bias"])), constant_values=-1)

    def weigh(self, batch: Batch) -> Mapping[str, Scores]:
        weight = batch.tfidf @ self._weights
        margin = weight.toarray()
        margin += self._bias
        return {
            "margin": margin,
            "weight": Computed(
                lambda rows, tags: margin[rows, tags] - self._bias[tags], partial(self._highest, weight)
            ),
            "best": margin.max(1, keepdims=True, initial=-1),
        }

    def _highest(self, weight: Sparse, count: int, unseen: bool) -> tuple[Array, Array]:
        return highest(weight, self.site.kinds[unseen], count)

    def explain(self, batch: Batch, found: Mapping[str, Any], row: int, tag: int) -> dict[str, Any]:
        if found["margin"][row, tag] < TELLING_MARGIN:
            return {}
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


def _separate(questions: Sparse, right: int) -> tuple[Array, Array, float]:
    """Terms, their weights and a bias that tell the first `right` questions from the rest."""
    # Only training needs scikit-learn.
    from sklearn import config_context
    from sklearn.svm import LinearSVC

    wanted = np.arange(questions.shape[0]) < right
    # Only these questions' own terms get a weight, so that the cost does not grow with the site's vocabulary.
    # Each takes as its column one of the places where it occurs, which needs no sorting.
    terms, place = questions.indices, np.empty(questions.shape[1], np.int32)
    place[terms] = np.arange(len(terms))
    # In float64, or scikit-learn would sort it to convert it.
    cells = questions.data.astype(np.float64), place[terms], questions.indptr
    own = sparse.csr_array(cells, (len(wanted), len(terms) + 1))
    with warnings.catch_warnings(action="ignore"), config_context(assume_finite=True, skip_parameter_validation=True):
        svm = LinearSVC(C=1.0, dual=True, tol=0.1, max_iter=30, random_state=0).fit(own, wanted)
    kept = np.flatnonzero(np.abs(svm.coef_[0]) > SMALLEST_WEIGHT)
    return terms[kept], svm.coef_[0][kept], float(svm.intercept_[0])
