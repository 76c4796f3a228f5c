"""What every format is read into: rows of cells by header."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from tagstream import limits
from tagstream.errors import InputError
from tagstream.readers.columns import FIELDS, Columns
from tagstream.readers.nesting import plain

# How far down a header may be, and how many records show a file's keys.
LEADING_ROWS = 100
TOO_LONG = f"is longer than {limits.MAX_ROW_CHARS:,} characters"


class BadCell(InputError):
    """Spoils its own row only."""


class Ambiguous(InputError):
    """A column that can be read in two ways. The message starts with a row's place."""


class Unreadable(NamedTuple):
    cause: str


class Skipped(NamedTuple):
    why: str  # as the count line puts it: "2,277 answers"


Row = tuple[str, Mapping[str, Any] | Unreadable | Skipped]  # with its place: "line 7"


@dataclass
class Table:
    name: str
    headers: list[str]
    rows: Callable[[], Iterator[Row]]  # from the top, at each call
    notes: list[str] = field(default_factory=list)  # what was assumed, for the count line
    is_json: bool = False
    is_json_lines: bool = False
    is_followed: bool = False  # a pipe, whose rows are wanted as they come
    is_verbatim: bool = False  # its texts are known not to be escaped
    is_one_record: bool = False  # of a stream, so that there is no column to judge a cell by
    dump_root: str | None = None  # "posts", for a dump's Posts.xml

    def leading(self) -> list[Mapping[str, Any]]:
        """The first sound rows. None of a pipe that is followed, since they may be long in coming."""
        rows = () if self.is_followed else islice(self.rows(), LEADING_ROWS)
        return [row for _, row in rows if isinstance(row, dict)]


def find_header(rows: Iterable[Sequence[str]], columns: Columns) -> tuple[int, int]:
    """How many fields the best header among these rows names, and its index. Titles may stand above it."""
    scores = {index: columns.recognised(row) for index, row in enumerate(rows) if any(row)}
    # Any text may have a line that says "Title": below the first row, a header must name two fields.
    first = min(scores, default=0)
    best = max((index for index, score in scores.items() if score > 1), key=scores.__getitem__, default=first)
    return scores.get(best, 0), best


def distinct(name: str, headers: Sequence[str], columns: Columns) -> list[str]:
    """Repeats of the tags' header are numbered as pandas does it: `Labels.1`. No other field may have two columns."""
    numbered = list(headers)
    located = columns.locate(headers, FIELDS)
    for field_name, header in located.items():
        places = [place for place, other in enumerate(headers) if plain(other) == plain(header)]
        if len(places) > 1 and header != located.get("tags"):
            raise InputError(f"{name}: two columns are called {header!r}; rename one")
        if field_name == "tags":
            for number, place in enumerate(places):
                numbered[place] = f"{header}.{number}" if number else header
    return numbered


def by_header(headers: Sequence[str], cells: Sequence[Any]) -> Mapping[str, Any] | Skipped:
    if all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells):
        return Skipped("empty rows")
    words = (str(cell or "").strip() for cell in cells)
    pairs = zip(words, headers, strict=False)
    if len(headers) > 1 and all(word == header or (word and header.startswith(f"{word}.")) for word, header in pairs):
        return Skipped("repeated headers")
    return dict(zip(headers, cells, strict=False))
