"""The parts of a question in which some words stand, short enough to show as a reason."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import regex

from tagstream.text.words import UNSPACED, split

MOST_PHRASES, PHRASE_CHARS = 2, 60
BODY_CHARS = 3000
_CLAUSE_END = re.compile(r"\n|(?<=[.,;:!?]) |(?<=[。，；：！？])")
# A request may ask for a hundred tags' reasons, so long clauses are divided, and few starts are tried in each.
_PART = re.compile(r".{1,200}(?: |$)|.{200}")
STARTS = 5
# A word, or where a script has no spaces a character.
_PIECE = regex.compile(rf"[{UNSPACED}] ?|[^\s{UNSPACED}]{{1,{PHRASE_CHARS}}} ?")


class Clause(NamedTuple):
    text: str
    words: set[str]


def clauses_of(title: str, body: str) -> list[Clause]:
    distinct = dict.fromkeys(_CLAUSE_END.split(f"{title}\n{body[:BODY_CHARS]}"))
    return [Clause(part, set(split(part))) for clause in distinct for part in _PART.findall(clause)]


def phrases_with(terms: Sequence[str], clauses: Sequence[Clause]) -> list[str]:
    """The clause that holds the most of the terms' words, and then that with the most of the rest."""
    wanted = {word for term in terms for word in split(term)}
    phrases: list[str] = []
    unquoted = list(clauses)
    while len(phrases) < MOST_PHRASES:
        counts = [len(wanted & clause.words) for clause in unquoted]
        if not any(counts):
            break
        # Two stretches of one clause would mostly repeat each other.
        phrase = _best_part(unquoted.pop(counts.index(max(counts))).text, wanted)
        phrases.append(phrase)
        wanted -= set(split(phrase))
    return [phrase for phrase in dict.fromkeys(phrases) if phrase]


def _best_part(clause: str, wanted: set[str]) -> str:
    """A stretch that fits. It begins as the one with the most wanted words, and grows on both sides."""
    pieces = _PIECE.findall(clause)
    found = {place: own for place, piece in enumerate(pieces) if (own := wanted.intersection(split(piece)))}
    start, end, most = 0, 0, 0
    for first in list(found)[:STARTS]:
        held: set[str] = set()
        for last in range(first, len(pieces)):
            if last > first and _length(pieces[first : last + 1]) > PHRASE_CHARS:
                break
            held |= found.get(last, set())
            if len(held) > most:
                start, end, most = first, last + 1, len(held)
    for _ in range(PHRASE_CHARS):
        if start > 0 and _length(pieces[start - 1 : end]) <= PHRASE_CHARS:
            start -= 1
        if end < len(pieces) and _length(pieces[start : end + 1]) <= PHRASE_CHARS:
            end += 1
    return "".join(pieces[start:end]).rstrip(" .,;:。，；：")


def _length(pieces: list[str]) -> int:
    return sum(map(len, pieces))
