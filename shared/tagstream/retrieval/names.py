"""Finds the tags' names in texts, and in the training questions."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tagstream.compute.arrays import distinct, find, row_blocks
from tagstream.compute.sparse import (
    Sparse,
    matrix,
    one_a_row,
    only,
    present,
    product,
    row_lengths,
    row_of_cells,
    shares,
    strongest,
    values_at,
    with_values,
)
from tagstream.retrieval.training_set import TrainingSet, weigh_counts
from tagstream.text.words import Words

WHOLE = 0.999
# So many texts are matched at a time.
BLOCK = 20_000
# How much a mention counts towards standing in as an example.
TITLE, BODY = 1.0, 0.25


class TagNames:
    """Each tag's names, as terms. A text mentions a tag if it has all the words of one."""

    def __init__(self, aliases: Sequence[Sequence[str]], training_set: TrainingSet, language: str) -> None:
        self._tags, self._training_set = len(aliases), training_set
        self._tag_of = np.arange(len(aliases)).repeat([len(names) for names in aliases])
        names = Words.of([(name, "") for group in aliases for name in group], language)
        self.terms = distinct(names.with_pairs().hashes)
        words, pairs = (
            present(weigh_counts(self.terms, part, in_title=1, in_body=0)) for part in (names, names.pairs())
        )
        known, columns = find(training_set.terms, self.terms)
        idf = np.full(len(self.terms), training_set.idf.max(initial=1), np.float32)
        idf[known] = training_set.idf[columns]
        # Terms x names: each term's share of a name, without its pairs of words and with them.
        self.words = shares(with_values(words, idf[words.indices])).T.tocsr()
        self.phrases = shares(sparse.csr_array(words + pairs)).T.tocsr()

        self._name_words = words
        self._own_name = np.searchsorted(self._tag_of, np.arange(len(aliases)))
        self.lengths = row_lengths(words)[self._own_name]

    def in_history(self) -> Sparse:
        """Training questions x tags: `TITLE` where its title mentions the tag, and else `BODY` where its text does."""
        training_set = self._training_set
        known, columns = find(training_set.terms, self.terms)
        to_names = matrix(columns, np.flatnonzero(known), (len(training_set.terms), len(self.terms)))
        titles, bodies = product(training_set.titles, to_names), product(training_set.bodies, to_names)
        return sparse.csr_array(BODY * self._named(titles + bodies) + (TITLE - BODY) * self._named(titles))

    def contained(self) -> Sparse:
        """For each tag, those whose shorter name it contains, as `dark-chocolate` does `chocolate`."""
        named = self._named(self._name_words[self._own_name])
        return only(named, self.lengths[named.indices] < self.lengths[row_of_cells(named)])

    def by_tag(self, by_name: Sparse) -> Sparse:
        """The best of each tag's names."""
        if len(self._tag_of) == self._tags:
            return by_name
        by_name.sort_indices()
        rows, tags = row_of_cells(by_name), self._tag_of[by_name.indices]
        starts = np.flatnonzero(np.diff(rows, prepend=-1) | np.diff(tags, prepend=-1))
        shape = (by_name.shape[0], self._tags)
        return matrix(rows[starts], tags[starts], shape, np.maximum.reduceat(by_name.data, starts))

    def whole(self, terms: Sparse, names: Sparse) -> Sparse:
        """The tags that each text has every term of. `terms` has a 1 for each term of each text."""
        covered = product(terms, names)
        return present(self.by_tag(only(covered, covered.data >= WHOLE)))

    def _named(self, counts: Sparse) -> Sparse:
        """As `whole` by words, for any number of texts.

        A word that thousands of names share, as in `topic-1`, would pair every text with each of them. So a name is
        tried only on the texts that have its least shared word.
        """
        words = self._name_words
        sharing = np.bincount(words.indices, minlength=words.shape[1])
        by_least_shared = present(strongest(with_values(words, 1 / sharing[words.indices]), 1)).T.tocsr()
        blocks = []
        for rows in row_blocks(counts.shape[0], BLOCK):
            texts = counts[rows]
            tried = product(texts, by_least_shared)
            needed = product(one_a_row(tried.indices, words.shape[0]), words)
            pair = row_of_cells(needed)
            missing = values_at(texts, row_of_cells(tried)[pair], needed.indices) == 0
            blocks.append(present(self.by_tag(only(tried, np.bincount(pair, missing, tried.nnz) == 0))))
        return sparse.csr_array(sparse.vstack(blocks))
