"""Excel workbooks: each sheet is a table."""

import functools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from tagstream.readers.columns import Columns
from tagstream.readers.table import LEADING_ROWS, Row, Table, by_header, distinct, find_header
from tagstream.readers.unpacking import Source, damage

SHEET_ROWS = 2**20


def xlsx_tables(source: Source, columns: Columns) -> list[Table]:
    with _workbook(source) as book:
        starts = {s.title: [_as_headers(row) for row in islice(_cells(s), LEADING_ROWS)] for s in book.worksheets}
    found = {title: find_header(rows, columns) for title, rows in starts.items()}
    # A sheet of notes may well have a cell that says "Title".
    enough = 2 if any(score > 1 for score, _ in found.values()) else 0
    tables = []
    for title, (score, above) in found.items():
        if starts[title]:
            name = f"{source.name}, sheet {title!r}"
            headers = distinct(name, starts[title][above] if score >= enough else [], columns)
            rows = functools.partial(_rows, source, title, headers, above)
            tables.append(Table(name, headers, rows, [f"header in row {above + 1}"] if above else []))
    return tables


@contextmanager
def _workbook(source: Source) -> Iterator[Any]:
    import openpyxl

    # It warns of styles and extensions that it drops, and we read only values.
    warnings.filterwarnings("ignore", module="openpyxl")
    # A stream, because openpyxl judges a path by its extension.
    with damage(source.name, "document is no xlsx workbook, or it"), source.path.open("rb") as stream:
        yield openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)


def _cells(sheet: Any) -> Iterator[list[Any]]:
    from openpyxl.utils.escape import unescape

    # Some programs declare a wrong size, and openpyxl would stop there.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(values_only=True)):
        if number == SHEET_ROWS:
            raise OverflowError
        yield [unescape(cell).replace("\r\n", "\n") if isinstance(cell, str) else cell for cell in row]


def _as_headers(row: list[Any]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in row]


def _rows(source: Source, title: str, headers: list[str], above: int) -> Iterator[Row]:
    with _workbook(source) as book:
        for number, cells in islice(enumerate(_cells(book[title]), 1), above + 1, None):
            yield f"row {number}", by_header(headers, cells + [None] * (len(headers) - len(cells)))
