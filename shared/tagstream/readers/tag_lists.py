"""Lists of tags, as they are written in one cell."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

from tagstream.events.values import NO_VALUE
from tagstream.readers.cells import unescaped
from tagstream.readers.nesting import names_in
from tagstream.readers.table import Ambiguous, BadCell

SEPARATORS = {
    "|": "'|'",
    "\n": "line breaks",
    ";": "semicolons",
    ",": "commas",
    "，": "'，'",
    "、": "'、'",
    " / ": "' / '",
}

_ANGLES = re.compile(r"(?:<[^<>]+>[\s,]*)+")
_ESCAPED_ANGLES = re.compile(r"&lt;.*&gt;")
# A site that joins the words of a name so has no names with spaces.
_JOINED_WORDS = re.compile(r"\w[-_]\w|://")
# Of a column's different cells with spaces, so many are weighed.
MAX_WEIGHED = 20_000
_OBJECTS = re.compile(r""".\s*\{|\{\s*["']\w+["']\s*:""")
_QUOTED = r"""u?(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
# Not `literal_eval` on the whole: it turns 3.10 into 3.1, and NumPy's ['a' 'b'] into ['ab'].
_ITEM = re.compile(rf"""\s*(?:({_QUOTED})\s*|([^,"'\s][^,]*)),?""")
_PLAINLY_A_LIST = re.compile(r"""&lt;.*&gt;$|<[^<>]+>[\s,]*<|\[\s*(?:u?["']|\]$)|\|""")


# What a column's header leads one to expect of a space in a cell.
Spaces = Literal["part tags", "may be in names", "are in names", "are unknown"]


class TagStyle(NamedTuple):
    """How a column writes its lists. One cell cannot tell: is `machine learning` one tag or two?"""

    bracketed: bool
    separator: str  # " " is any white space, and "" is none: a cell is one tag

    def split(self, cell: str) -> list[str]:
        cell = cell.strip()
        if cell == "\\N" or (self.bracketed and cell in NO_VALUE):
            return []
        if self.bracketed or _PLAINLY_A_LIST.match(cell):
            names = _bracketed(cell)
            if names is not None:
                return names
            if cell[0] in "<[{":
                raise BadCell("is a list that does not close")
        if not self.separator:
            return [cell]
        return cell.split(None if self.separator == " " else self.separator)


def plain_names(cell: str) -> list[str] | None:
    """The names in a cell that every style reads alike: an empty one, one word, or a plain list."""
    cell = cell.strip()
    if not cell:
        return []
    if _PLAINLY_A_LIST.match(cell):
        return _bracketed(cell)
    is_one_word = cell not in NO_VALUE and cell[0] not in "<[{\\" and not _shape(cell)
    return [cell] if is_one_word else None


def choose_style(cells: Iterable[tuple[str, str]], spaces: Spaces) -> TagStyle:
    """Decide from every cell of a column, each with its place. Raises `Ambiguous` when they disagree."""
    counts: Counter[str] = Counter()
    first: dict[str, str] = {}
    unparted: Counter[str] = Counter()
    for place, cell in cells:
        cell = cell.strip()
        if cell not in NO_VALUE:
            shape = _shape(cell)
            counts[shape] += 1
            first.setdefault(shape, place)
            if shape in ("", " ") and (len(unparted) < MAX_WEIGHED or cell in unparted):
                unparted[cell] += 1
    bracketed = 2 * counts["bracketed"] >= counts.total() > 0
    used = sorted((separator for separator in SEPARATORS if counts[separator]), key=lambda s: -counts[s])
    if not used:
        parted = bool(counts[" "]) and _spaces_part_tags(unparted, spaces)
        if parted is None:
            raise Ambiguous(
                f"{first[' ']} has spaces: is that one tag or several? "
                'Say which with --tag-separator "" for one tag a cell, or --tag-separator " "'
            )
        return TagStyle(bracketed, " " if parted else "")
    # No site allows a pipe in a name, but a comma it may. One stray comma must not glue every `a b` into one tag.
    rival = used[1] if len(used) > 1 and "|" not in used else " " if counts[" "] > 10 * counts[used[0]] else None
    if rival:
        raise Ambiguous(
            f"{first[used[0]]} parts its tags with {SEPARATORS[used[0]]} and {first[rival]} with "
            f"{SEPARATORS.get(rival, 'spaces')}; choose one with --tag-separator"
        )
    return TagStyle(bracketed, "|" if "|" in used else used[0])


def _spaces_part_tags(cells: Counter[str], spaces: Spaces) -> bool | None:
    """None if the column does not show. Tags go with others in any order, and a name's words keep to one another."""
    if spaces in ("are in names", "are unknown"):
        return False if spaces == "are in names" else None
    phrases = {cell: cell.split() for cell in cells if len(cell.split()) > 1}
    leading = {word for words in phrases.values() for word in words[:-1]}
    trailing = {word for words in phrases.values() for word in words[1:]}
    ends = {words[0] for words in phrases.values()} & trailing | {words[-1] for words in phrases.values()} & leading
    free = [
        word in cells or word in ends or bool(_JOINED_WORDS.search(cell))
        for cell, words in phrases.items()
        for word in words
    ]
    share = sum(free) / max(len(free), 1)
    if share >= 0.5:
        return True
    if spaces == "may be in names":
        return False if share < 0.25 else None
    phrases_repeat = sum(cells[cell] for cell in phrases) >= 3 * len(phrases)
    has_other_tags = len(cells) > len(phrases) > 1
    return None if share < 0.25 and phrases_repeat and has_other_tags else True


def _shape(cell: str) -> str:
    if _bracketed(cell) is not None:
        return "bracketed"
    return next((separator for separator in SEPARATORS if separator in cell), " " if len(cell.split()) > 1 else "")


def _bracketed(cell: str) -> list[str] | None:
    """The names in `<a><b>`, `|a|b|`, `["a", "b"]`, `['a' 'b']`, `[a, b]` or `{a,b}`."""
    if _ESCAPED_ANGLES.fullmatch(cell):
        cell = unescaped(cell)
    if _ANGLES.fullmatch(cell):
        return re.findall(r"<([^<>]+)>", cell)
    if cell[0] == cell[-1] == "|":
        return cell.split("|")
    if cell[0] + cell[-1] not in ("[]", "{}"):
        return None
    if _OBJECTS.match(cell):
        return _names_of_objects(cell)
    inside, position, items = cell[1:-1].strip(), 0, []
    while position < len(inside):
        if not (item := _ITEM.match(inside, position)):
            return None
        items.append(item)
        position = item.end()
    # PostgreSQL quotes a name that is spelt NULL, and JSON and Python quote every name.
    bare = {item[2].strip() for item in items if item[2]}
    nulls = {"NULL"} if cell[0] == "{" else bare if bare <= {"null", "None", "nan"} else set()
    names = [item[2] or _unquote(item[1]) for item in items if (item[2] or "").strip() not in nulls]
    return None if None in names else [name for name in names if name is not None]


def _names_of_objects(cell: str) -> list[str] | None:
    """As JSON, or as pandas writes an API's objects."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            names = [name for name in names_in(parse(cell)) if name is not None]
            return list(map(str, names)) if all(isinstance(name, str | int) for name in names) else None
    return None


def _unquote(literal: str) -> str | None:
    if "\\" not in literal:
        return literal.removeprefix("u")[1:-1]
    with suppress(ValueError, SyntaxError):
        return str(json.loads(literal) if literal[0] == '"' else ast.literal_eval(literal))
    return None
