"""CSV and TSV, with any usual separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from tagstream import limits
from tagstream.readers.columns import FIELDS, Columns
from tagstream.readers.formats.text import TextFile
from tagstream.readers.table import LEADING_ROWS, Row, Table, Unreadable, by_header, distinct, find_header

SEPARATORS = ",\t;| "
# Any other sign may part the cells too, except those that join the words of a header.
_OTHER_SEPARATOR = re.compile(r"""[^\w\s,;|"'.()\[\]/-]|\x1f""")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
Cells = Iterator[tuple[int, list[str] | Unreadable]]  # with the line that they start on


def delimited_table(text: TextFile, columns: Columns) -> Table:
    csv.field_size_limit(limits.MAX_ROW_CHARS)
    leading = [line[:10_000] for line in islice(text.lines(), LEADING_ROWS)]
    others = [sign for sign, _ in Counter(_OTHER_SEPARATOR.findall("".join(leading[:5]))).most_common(10)]
    candidates = {separator: [_header(line, separator) for line in leading] for separator in [*SEPARATORS, *others]}
    scored = {separator: find_header(rows, columns) for separator, rows in candidates.items()}
    found = {separator: best for separator, best in scored.items() if separator in SEPARATORS or best[0] > 1}
    separator = max(found, key=lambda separator: (found[separator][0], -found[separator][1]))
    above = found[separator][1]
    headers = distinct(text.name, candidates[separator][above], columns)
    located = columns.locate(headers, FIELDS).values()
    needed = max((place for place, header in enumerate(headers, 1) if header in located), default=0)

    def body(follow: bool = True) -> Iterator[str]:
        return islice(text.lines(follow=follow), above + 1, None)

    def cells() -> Cells:
        if separator == " ":
            return _before_lists(body())
        if separator == "\t" and all(
            line.count("\t") == len(headers) - 1 for line in body(follow=False) if line.strip()
        ):
            # A line a row. Most programs that write these never quote, so a title may begin with a bare quote.
            return enumerate([_unquote(cell) for cell in line.rstrip("\n").split("\t")] for line in body())
        # In a list of titles alone, a comma is part of the title.
        return _parse(body(), separator if len(headers) > 1 else "\x1f", padded=f"{separator} " in leading[above])

    def rows() -> Iterator[Row]:
        for index, (line, row) in enumerate(cells()):
            place = f"row {above + 2 + index}" + (f" (line {above + 2 + line})" if line != index else "")
            if isinstance(row, Unreadable):
                yield place, row
            elif "".join(row[len(headers) :]).strip() or (len(row) < needed and "".join(row).strip()):
                yield (
                    place,
                    Unreadable(f"has {len(row)} cell{'s' * (len(row) > 1)} where the header has {len(headers)}"),
                )
            else:
                yield place, by_header(headers, row)

    notes = [f"header on line {above + 1}"] if above else []
    if separator not in SEPARATORS:
        notes.append(f"cells parted by {separator!r}")
    return Table(text.name, headers, rows, notes)


def _header(line: str, separator: str) -> list[str]:
    if separator == " ":
        # Only `title tags`: with any more columns, nothing says where a cell ends.
        words = line.split()
        return words if len(words) == 2 and words[1].lower() == "tags" else []
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _parse(lines: Iterator[str], separator: str, *, padded: bool) -> Cells:
    # Strict, or one unclosed quote would swallow the rows below it without a word.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    while True:
        start = reader.line_num
        try:
            yield start, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            lost = reader.line_num - start
            yield start, Unreadable(f"is badly quoted: {error}" + (f", after {lost} lines" if lost > 1 else ""))


def _before_lists(lines: Iterator[str]) -> Cells:
    """Tabs that became spaces: the text is whatever stands before the last list."""
    for index, line in enumerate(map(str.strip, lines)):
        text, bracket, tags = line.rpartition("[")
        if not line or (bracket and tags.endswith("]")):
            yield index, [_unquote(text.strip()), bracket + tags]
        else:
            yield index, Unreadable("has no separator, and does not end in a list of tags")


def _unquote(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell
