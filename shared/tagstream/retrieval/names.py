"""Finds the tags' names in texts, and in the training questions."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from tagstream.compute.arrays import Array, find
from tagstream.compute.sparse import Sparse, matrix, only, present, product, row_of_cells, shares, with_values
from tagstream.retrieval.training_set import TrainingSet, count_terms
from tagstream.tags.vocabulary import Vocabulary
from tagstream.text.words import Words

WHOLE = 0.999
# So many pairs of a text and a name that share a word are held at a time.
PAIRS = 1_000_000
# How much a mention counts towards standing in as an example.
TITLE, BODY = 1.0, 0.25


class TagNames:
    """Every name and synonym of a vocabulary, as terms. A text mentions a tag if it has all the words of one."""

    def __init__(self, vocabulary: Vocabulary, training_set: TrainingSet, language: str) -> None:
        self._vocabulary, aliases = vocabulary, vocabulary.aliases
        self._tag_of = np.repeat(np.arange(len(aliases)), [len(names) for names in aliases])
        names = Words.of([(name, "") for group in aliases for name in group], language)
        self.terms = np.unique(names.with_pairs().hashes)
        words, pairs = (present(count_terms(self.terms, part)[0]) for part in (names, names.pairs()))
        known, columns = find(training_set.terms, self.terms)
        idf = np.full(len(self.terms), training_set.idf.max(initial=1), np.float32)
        idf[known] = training_set.idf[columns]
        # Terms x names: each term's share of a name, without its pairs of words and with them.
        self.words = shares(with_values(words, idf[words.indices])).T.tocsr()
        self.phrases = shares(sparse.csr_array(words + pairs)).T.tocsr()

        own = np.searchsorted(self._tag_of, np.arange(len(aliases)))
        self.lengths = np.diff(words.indptr)[own]
        self.contained = self._shorter_names(words[own], self.lengths)

        # Training questions x tags.
        to_names = matrix(columns, np.flatnonzero(known), (len(training_set.terms), len(self.terms)))
        self.in_title = self._named(training_set.titles @ to_names)
        self.in_text = self._named((training_set.titles + training_set.bodies) @ to_names)
        self.stand_ins = sparse.csr_array(BODY * self.in_text + (TITLE - BODY) * self.in_title)

    def by_tag(self, by_name: Sparse) -> Sparse:
        """The best of each tag's names."""
        if len(self._tag_of) == len(self._vocabulary):
            return by_name
        by_name.sort_indices()
        rows, tags = row_of_cells(by_name), self._tag_of[by_name.indices]
        starts = np.flatnonzero(np.diff(rows, prepend=-1) | np.diff(tags, prepend=-1))
        shape = (by_name.shape[0], len(self._vocabulary))
        return matrix(rows[starts], tags[starts], shape, np.maximum.reduceat(by_name.data, starts))

    def whole(self, terms: Sparse, names: Sparse) -> Sparse:
        """The tags that each text has every term of. `terms` has a 1 for each term of each text."""
        covered = product(terms, names)
        return present(self.by_tag(only(covered, covered.data >= WHOLE)))

    def _blocks(self, counts: Sparse) -> list[slice]:
        """Texts to match at a time. A word that thousands of names share, as in `topic-1`, pairs with each of them."""
        names_with_term = np.diff(self.words.indptr).astype(np.float64)
        pairs = np.cumsum(present(counts) @ names_with_term)
        starts = np.flatnonzero(np.diff(pairs // PAIRS)) + 1
        return [slice(start, end) for start, end in pairwise([0, *starts.tolist(), counts.shape[0]])]

    def _named(self, counts: Sparse) -> Sparse:
        """The tags that each of any number of texts has every word of."""
        blocks = [self.whole(present(counts[rows]), self.words) for rows in self._blocks(counts)]
        return sparse.csr_array(sparse.vstack(blocks))

    def _shorter_names(self, words: Sparse, length: Array) -> Sparse:
        """For each tag, those whose shorter name it contains, as `dark-chocolate` does `chocolate`."""
        blocks = []
        for rows in self._blocks(words):
            contained = self.whole(words[rows], self.words)
            shorter = length[contained.indices] < length[rows][row_of_cells(contained)]
            blocks.append(only(contained, shorter))
        return sparse.csr_array(sparse.vstack(blocks))
