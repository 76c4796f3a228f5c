"""A vector for each token out of context. Summing them reads a whole question for the price of a few words."""

from array import array
from collections.abc import Sequence
from itertools import accumulate, chain, islice
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from tagstream.compute.arrays import Array
from tagstream.compute.kernels import ByteRows, Floats, Indices, Integers, Kernel
from tagstream.compute.weights import read_array

TABLE_FILES = ("table-codes.npy", "table-weights.npy")
# float32 holds the sum of so many int8 codes times uint8 weights exactly, so no BLAS can change it.
MOST_TOKENS = 512
CACHED_WORDS, LONGEST_CACHED_WORD = 100_000, 24
ID_BYTES = 4


class TokenTable:
    def __init__(self, folder: Path, tokenizer: Tokenizer, tokens: int) -> None:
        self._codes, weights = (read_array(folder / name) for name in TABLE_FILES)
        self._weights = weights.astype(np.float32)
        self._tokenizer, self._tokens = tokenizer, min(tokens, MOST_TOKENS)
        # No token spans a space, so a word is tokenized once. Its tokens are kept as the bytes of their ids.
        self._cache: dict[str, bytes] = {}

    def sums(self, texts: Sequence[str]) -> Array:
        words = [text.split() for text in texts]
        tokens = iter(self._tokenize(list(chain.from_iterable(words))))
        return self._sum([b"".join(islice(tokens, len(own))) for own in words])

    def word_sums(self, words: list[str]) -> Array:
        """As `sums`, for texts of one word each."""
        return self._sum(self._tokenize(words))

    def _sum(self, tokens: list[bytes]) -> Array:
        ends = np.array([0, *accumulate(map(len, tokens))]) // ID_BYTES
        return _sums(np.frombuffer(b"".join(tokens), np.int32), ends, self._tokens, self._codes, self._weights)

    def _tokenize(self, words: list[str]) -> list[bytes]:
        # Another thread may start a new cache meanwhile, and never takes from this one.
        cache = self._cache
        new = list(set(words).difference(cache))
        if not new:
            return list(map(cache.__getitem__, words))

        # In one call, which costs less than its words would alone.
        encoded = self._tokenizer.encode([f" {word}" for word in new], is_pretokenized=True, add_special_tokens=False)
        ids = [array("i") for _ in new]
        for place, token in zip(encoded.word_ids, encoded.ids, strict=True):
            ids[place or 0].append(token)
        found = dict(zip(new, map(bytes, ids), strict=True))
        cache.update((word, own) for word, own in found.items() if len(word) <= LONGEST_CACHED_WORD)
        if len(cache) > CACHED_WORDS:
            self._cache = {}
        return list(map(found.get, words, map(cache.get, words)))  # type: ignore[arg-type]


@Kernel
def _sums(tokens: Indices, ends: Integers, most: int, codes: ByteRows, weights: Floats) -> Array:
    totals = np.zeros((len(ends) - 1, codes.shape[1]), np.float32)
    for text in range(len(totals)):
        total = totals[text]
        for token in tokens[ends[text] : min(ends[text + 1], ends[text] + most)]:
            np.add(total, weights[token] * codes[token], total)
    return totals
