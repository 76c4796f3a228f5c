"""Tags that take up several columns: one tag in each, or a column of 0 and 1 for each tag."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tagstream.readers.columns import NUMBERED_TAG, Columns
from tagstream.readers.nesting import plain, value_at
from tagstream.readers.table import BadCell, Table

_MARKS = {"1": True, "1.0": True, "0": False, "0.0": False, "": False, "None": False, "nan": False}
_TRUTHS = {"True": True, "TRUE": True, "true": True, "False": False, "FALSE": False, "false": False}
_MARKS_OR_TRUTHS = _MARKS | _TRUTHS
# These hold 0 and 1 too, and say nothing of the subject.
_FLAG = re.compile(
    r"(?:is|has|num|n)[ _].*|(?:is|has|Is|Has)[A-Z].*|(?i:unnamed.*|.*(?:count|score)|.*[ _]id|index|"
    r"(?:accept|answer|archiv|clos|lock|pinn|publish|resolv|solv)ed|active|open|public|visible|"
    r"(?:answer|comment|like|view|vote)s|replies)"
)


class TagColumns(NamedTuple):
    headers: list[str]
    are_marks: bool  # the header is the tag, and a 1 gives it

    def tags(self, row: Mapping[str, Any]) -> list[Any] | BadCell:
        cells = {header: value_at(row, header) for header in self.headers}
        if not self.are_marks:
            return list(cells.values())
        marks = {header: _MARKS_OR_TRUTHS.get(str(cell).strip()) for header, cell in cells.items()}
        odd = [header for header, mark in marks.items() if mark is None]
        return BadCell(f"{odd[0]!r} holds neither 0 nor 1") if odd else [h for h, mark in marks.items() if mark]


def tag_columns(table: Table, located: Mapping[str, str], columns: Columns) -> TagColumns | None:
    """`located` has the header of each field."""
    if named := named_columns(table.headers, columns):
        return TagColumns(named, _marked(table.leading(), named, _MARKS_OR_TRUTHS) == named)
    if header := located.get("tags"):
        # As `distinct` numbers repeated headers.
        repeats = [other for other in table.headers if re.fullmatch(rf"{re.escape(header)}\.\d+", other)]
        return TagColumns([header, *repeats], are_marks=False) if repeats else None
    if "tags" in columns.headers:
        return None
    if numbered := [header for header in table.headers if NUMBERED_TAG.fullmatch(plain(header))]:
        return TagColumns(numbered, are_marks=False)
    unread = [header for header in table.headers if header and header not in located.values()]
    possible = [header for header in unread if not _FLAG.fullmatch(header)]
    if len(possible) < 2 or table.is_json_lines or table.is_one_record or table.dump_root:
        return None
    # A row of units or totals has no text.
    texts = [located[name] for name in ("title", "body") if name in located]
    rows = [row for row in table.leading() if any(value_at(row, header) for header in texts)]
    found = TagColumns(_marked(rows, possible, _MARKS), are_marks=True)
    tagged = sum(bool(found.tags(row)) for row in rows)
    return found if len(found.headers) > 1 and 2 * tagged > len(rows) else None


def named_columns(headers: Sequence[str], columns: Columns) -> list[str]:
    """Those of `--column tags=A,B,C`, if all of them are there."""
    by_plain = {plain(header): header for header in headers}
    named = [plain(header) for header in columns.headers.get("tags", "").split(",")]
    return [by_plain[name] for name in named] if len(named) > 1 and set(named) <= by_plain.keys() else []


def _marked(rows: list[Mapping[str, Any]], headers: list[str], marks: Mapping[str, bool]) -> list[str]:
    """The columns that hold marks alone, and are not empty."""
    cells = {header: {str(row.get(header)).strip() for row in rows} for header in headers}
    return [header for header, seen in cells.items() if seen <= marks.keys() and seen - {"", "None", "nan"}]
