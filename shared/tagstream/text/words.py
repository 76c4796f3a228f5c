"""Text as hashed word stems, in any script."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import blake2b
from itertools import chain, pairwise

import numpy as np
import regex
import Stemmer

from tagstream.compute.arrays import Array
from tagstream.text.normalising import normalise

MAX_WORDS = 600
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_SCRIPT = regex.compile(rf"[{UNSPACED}]")
# Where a script has no spaces each character is a word, and pairs of them do the rest. c++ and c# keep their ends.
_WORD = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+(?:\+\+|#)?|[{UNSPACED}]", regex.VERSION1)
# The same words, without the lookups of Unicode properties.
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:\+\+|#)?")
_MIX = np.uint64(0x9E3779B97F4A7C15)


def split(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())[:MAX_WORDS]
    return _WORD.findall(normalise("NFKC", text).lower())[:MAX_WORDS]


def digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


@cache
def _hasher(language: str, *, remembered: int) -> Callable[[str], int]:
    try:
        stem = Stemmer.Stemmer(language, 0).stemWord
    except KeyError:  # Snowball has no stemmer for it.
        stem = str
    return lru_cache(maxsize=remembered)(lambda word: digest(stem(word)))


def _hashes(words: list[str], language: str) -> list[int]:
    # A body can be one word, and a cache full of those would take gigabytes.
    are_short = max(map(len, words), default=0) <= 200
    return list(map(_hasher(language, remembered=100_000 if are_short else 0), words))


@dataclass(frozen=True)
class Words:
    """Every word of some texts, in order: its hash, the text it is in, and whether in that text's title."""

    hashes: Array
    rows: Array
    in_title: Array
    texts: int

    @classmethod
    def of(cls, titles_and_bodies: Iterable[tuple[str, str]], language: str) -> "Words":
        parts = [_hashes(split(part), language) for part in chain.from_iterable(titles_and_bodies)]
        part = np.repeat(np.arange(len(parts), dtype=np.int32), np.fromiter(map(len, parts), int, len(parts)))
        return cls(np.fromiter(chain.from_iterable(parts), np.uint64), part // 2, part % 2 == 0, len(parts) // 2)

    def pairs(self) -> "Words":
        """Each two neighbouring words as one."""
        joined = (self.rows[1:] == self.rows[:-1]) & (self.in_title[1:] == self.in_title[:-1])
        hashes = self.hashes[:-1] * _MIX + self.hashes[1:]
        return Words(hashes[joined], self.rows[1:][joined], self.in_title[1:][joined], self.texts)

    def with_pairs(self) -> "Words":
        pairs = self.pairs()
        hashes, rows = np.concatenate([self.hashes, pairs.hashes]), np.concatenate([self.rows, pairs.rows])
        return Words(hashes, rows, np.concatenate([self.in_title, pairs.in_title]), self.texts)


def spellings(title: str, body: str, language: str) -> dict[int, str]:
    """The way back from a hash to the word, or pair of words, as this text first has it."""
    parts = [split(title), split(body)]
    words = [word for part in parts for word in part]
    words += [f"{first} {second}" for part in parts for first, second in pairwise(part)]
    hashes = Words.of([(title, body)], language).with_pairs().hashes.tolist()
    return dict(reversed(list(zip(hashes, words, strict=True))))
