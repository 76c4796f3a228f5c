"""The questions of the history that are most like a new one, by their words and by their meaning."""

from collections.abc import Iterator, Set

import numpy as np
from scipy import sparse

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import columns_of, row_of_cells, with_values
from tagstream.events import RelatedQuestion
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.training_set import TITLE_WEIGHT, TrainingSet, weigh_counts

# BM25's usual constants.
SATURATION, LENGTH_WEIGHT = 1.2, 0.75
MEANING_WEIGHT = 0.75
BY_WORDS = 200
# A question's usual cosine, and its spread, are taken from so many of the history's.
SAMPLE = 2048
# A lead of so many standard deviations scores 0.5.
HALF_SCORE_LEAD = 10


class RelatedQuestions:
    def __init__(self, training_set: TrainingSet) -> None:
        self._training_set = training_set
        counts = sparse.csr_array(TITLE_WEIGHT * training_set.titles + training_set.bodies).astype(np.float32)
        lengths = counts.sum(axis=1)
        relative = lengths[row_of_cells(counts)] / max(lengths.sum() / max(len(lengths), 1), 1)
        damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative)
        self._by_term = with_values(counts, counts.data / (counts.data + damping)).T.tocsr()
        self._sample = training_set.points[:: len(training_set) // SAMPLE + 1].astype(np.float32)

    def find(self, batch: QuestionBatch, counts: list[int], erased: Set[str]) -> Iterator[list[RelatedQuestion]]:
        """So many for each question, best first. An edited question is not related to itself."""
        terms = weigh_counts(self._training_set.terms, batch.words, in_title=TITLE_WEIGHT, in_body=1)
        weights = with_values(terms, (1 + np.log(terms.data)) * (self._training_set.idf[terms.indices] - 1))
        for row, (question, count) in enumerate(zip(batch.questions, counts, strict=True)):
            found: list[RelatedQuestion] = []
            if count and len(self._training_set):
                by_words = (weights[[row]] @ self._by_term).toarray()[0]
                for other, lead in self._ranked(by_words, batch.points[row], columns_of(batch.neighbours, row)):
                    if other != question.id and other not in erased and len(found) < count:
                        found.append(RelatedQuestion(id=other, score=round(lead / (lead + HALF_SCORE_LEAD), 4)))
            yield found

    def _ranked(self, by_words: Array, point: Array, neighbours: Array) -> Iterator[tuple[str, float]]:
        """Ids, each with how far it stands out from the history. Those that do not stand out are left out."""
        most = min(BY_WORDS, len(by_words))
        candidates = np.union1d(np.argpartition(-by_words, most - 1)[:most], neighbours)
        cosines = self._training_set.points[candidates].astype(np.float32) @ point
        leads = _standardised(by_words[candidates], by_words)
        leads += MEANING_WEIGHT * _standardised(cosines, self._sample @ point)
        for place in np.argsort(-leads, kind="stable"):
            if leads[place] >= 0:
                yield self._training_set.ids[candidates[place]].decode(), float(leads[place])


def _standardised(values: Array, among: Array) -> Array:
    return np.asarray((values - among.mean()) / (among.std() + 1e-6), np.float64)
