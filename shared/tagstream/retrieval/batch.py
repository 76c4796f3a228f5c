"""Questions being scored together, with what several kinds of evidence need of them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.search import Index
from tagstream.compute.sparse import Sparse, from_rows, no_cells
from tagstream.events import Question
from tagstream.retrieval.training_set import TITLE_WEIGHT, TrainingSet, author_hashes, weigh_counts, weigh_terms
from tagstream.text.phrases import Clause, clauses_of, phrases_with
from tagstream.text.words import Words, spellings

NEIGHBOURS = 48


class QuestionBatch:
    """What it derives from the questions is computed once, and only if some evidence asks for it."""

    def __init__(
        self, questions: Sequence[Question], vectors: Array, training_set: TrainingSet, index: Index, language: str
    ) -> None:
        self.questions = questions
        self.vectors = vectors.astype(np.float32)
        self._training_set, self._index = training_set, index
        self._language = language
        self._spellings: dict[int, dict[int, str]] = {}
        self._clauses: dict[int, list[Clause]] = {}
        # The given tags that the text supports. The scorer sets them.
        self.given = no_cells(len(questions), training_set.labels.shape[1])

    def __len__(self) -> int:
        return len(self.questions)

    @cached_property
    def single_words(self) -> Words:
        return Words.of([(question.title, question.body) for question in self.questions], self._language)

    @cached_property
    def words(self) -> Words:
        """Words and pairs of words."""
        return self.single_words.with_pairs()

    @cached_property
    def tfidf(self) -> Sparse:
        counts = weigh_counts(self._training_set.terms, self.words, in_title=TITLE_WEIGHT, in_body=1)
        return weigh_terms(counts, self._training_set.idf)

    @cached_property
    def authors(self) -> Array:
        return author_hashes([question.author for question in self.questions])

    @cached_property
    def points(self) -> Array:
        return self._training_set.reduce(self.vectors)

    @cached_property
    def neighbours(self) -> Sparse:
        """Cosines to the nearest questions of the history, nearest first."""
        nearest, cosines = self._index.search(self.points[:, None], NEIGHBOURS)
        found = nearest >= 0
        ends = np.zeros(len(self) + 1, np.int32)
        ends[1:] = found.sum(1).cumsum()
        return from_rows(cosines[found], nearest[found].astype(np.int32), ends, len(self._training_set))

    def given_tags(self) -> list[list[int]]:
        tags = self.given.indices.tolist()
        return [tags[start:end] for start, end in pairwise(self.given.indptr.tolist())]

    def spell(self, row: int, hashes: Array) -> list[str]:
        """Those of these terms that the question has, as it has them."""
        if row not in self._spellings:
            self._spellings[row] = spellings(self.questions[row].title, self.questions[row].body, self._language)
        return [self._spellings[row][term] for term in hashes.tolist() if term in self._spellings[row]]

    def quote(self, row: int, terms: Sequence[str]) -> list[str]:
        """The parts of the question in which these terms stand."""
        if row not in self._clauses:
            self._clauses[row] = clauses_of(self.questions[row].title, self.questions[row].body)
        return phrases_with(terms, self._clauses[row])
