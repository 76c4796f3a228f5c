"""One cell's value, less what spreadsheets, pandas and APIs do to it."""

import html
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from pydantic_core import from_json

from tagstream.events.values import NO_VALUE, is_missing
from tagstream.readers.nesting import rich_text
from tagstream.readers.table import BadCell

_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[\da-fA-F]{1,6}|[A-Za-z][A-Za-z\d]{1,30});")
_UNESCAPED = re.compile(r"[<>]|&(?!#?\w+;)")
_FLOAT = re.compile(r"-?\d+\.0+|-?\d(?:\.\d+)?[eE]\+\d\d?")


def escaping(text: str) -> int:
    """1 if it looks escaped for HTML, -1 if it cannot have been, and 0 if it does not show."""
    return -1 if _UNESCAPED.search(text) else bool(_ENTITY.search(text))


def has_entity(text: str) -> bool:
    return bool(_ENTITY.search(text))


def unescaped(text: str) -> str:
    # `html.unescape` alone would also take the `&copy` of a URL for an entity.
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def linked(cell: Any, key: str) -> Any:
    """The Data Explorer exports a `Post Link` or a `User Link` as JSON, with an id and a title."""
    with suppress(ValueError, TypeError, KeyError):
        return from_json(cell)[key]
    # A query may also leave the bare id there.
    return cell if key == "id" else None


def as_text(cell: Any) -> Any:
    if isinstance(cell, dict) and cell.get("type") == "doc":
        return rich_text(cell)
    # A spreadsheet turns the title 42 into a number.
    return cell if isinstance(cell, str | list | dict) else str(cell)


def as_name(cell: Any) -> Any:
    if isinstance(cell, float):
        if cell != cell:
            return None
        raise BadCell("is stored as a number, so 3.10 cannot be told from 3.1; store the column as text")
    if isinstance(cell, bool):
        return str(cell).lower()
    return cell.strip() if isinstance(cell, str) else cell


def as_flag(cell: Any) -> Any:
    if is_missing(cell):
        return None
    return cell.strip().removesuffix(".0") if isinstance(cell, str) else cell


def as_id(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, Decimal):
        cell = str(cell)
    if not isinstance(cell, str):
        return cell
    cell = cell.strip()
    if _FLOAT.fullmatch(cell):  # pandas writes 12.0 in a column with gaps, and Excel 1.23457E+11
        number = Decimal(cell)
        if int(number.as_tuple().exponent) > 0:
            raise BadCell("is a number that has lost its last digits; export the column as text")
        return str(int(number)) if number == int(number) else cell
    return None if cell in NO_VALUE else cell
