"""Tells what a person wrote from what they pasted: logs, code, and the headings and checklists of a form."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import regex

from tagstream.text.words import UNSPACED

# A line is prose if it has so many plain words, and they are this share of its words.
LEAST_WORDS, PLAIN_SHARE = 4, 0.55
# Markdown takes an indented paragraph for code too.
LEAST_WORDS_IN_CODE = 15
# Its start tells enough.
JUDGED_CHARS = 300
# In a line that markup has shown to be code.
CODE_MARK = "\x01"

# Letters between punctuation. Where a script has no spaces, two characters count as a word.
_PLAIN_WORD = regex.compile(
    rf"[{UNSPACED}]{{2}}|(?<!\S)[\p{{Pi}}(\"'¿¡]?\p{{L}}[\p{{L}}\p{{M}}'’/-]*+[\p{{Pf}}.,;:!?)\"'،؟।]*+(?!\S)"
)
# The same words, without the lookups of Unicode properties. The text has a space before it.
_PLAIN_ASCII_WORD = re.compile(r" [(\"']?[A-Za-z][A-Za-z'/-]*+[.,;:!?)\"']*+(?!\S)")
# A ticked box, or a log's date or time.
_NOT_WRITTEN = re.compile(r"\[[ xX]\] |\W?\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:|\W?(?:\w{3} \d\d? )?\d\d:\d\d:\d\d")
_NUMBER = re.compile(r"\d[\da-fx]*")


class Lines(NamedTuple):
    """A body's lines, each part in the order in which they came."""

    prose: list[str]
    other: list[str]

    @classmethod
    def of(cls, lines: Iterable[str]) -> "Lines":
        """An empty line ends a paragraph. A line that repeats another, but for its numbers, is dropped."""
        prose: list[str] = []
        other: list[str] = []
        seen: set[str] = set()
        follows_prose = False
        short_questions: list[str] = []
        for marked in lines:
            is_code = CODE_MARK in marked
            line = " ".join(marked.replace(CODE_MARK, "").split()) if is_code else marked
            shape = shape_of(line)
            if not line or shape in seen:
                follows_prose = False
                continue
            seen.add(shape)
            # The last line of a wrapped paragraph may be one word.
            least_words = 1 if follows_prose else LEAST_WORDS
            follows_prose = _is_prose(line, LEAST_WORDS_IN_CODE if is_code else least_words)
            (prose if follows_prose else other).append(line)
            if not (prose or is_code) and line.endswith(("?", "？")) and _is_prose(line, least_words=1):
                short_questions.append(line)
        if prose:
            return cls(prose, other)
        # All that a person wrote may be "Best tripel glass?".
        asked = set(short_questions)
        return cls(short_questions, [line for line in other if line not in asked])

    @classmethod
    def parse(cls, cleaned: str) -> "Lines":
        prose, _, other = cleaned.partition("\n\n")
        return cls(prose.splitlines(), other.splitlines())

    def text(self) -> str:
        """The prose, a blank line, and the rest. Whatever reads only the start of a body then finds the prose."""
        return "\n\n".join("\n".join(part) for part in self if part)


def shape_of(line: str) -> str:
    """What stays the same when a line is repeated with other numbers."""
    return _NUMBER.sub("0", line)


def _is_prose(line: str, least_words: int) -> bool:
    start = line[:JUDGED_CHARS]
    plain_words = len(_PLAIN_ASCII_WORD.findall(f" {start}") if start.isascii() else _PLAIN_WORD.findall(start))
    words = start.count(" ") + 1
    return plain_words >= max(least_words, PLAIN_SHARE * words) and not _NOT_WRITTEN.match(start)
