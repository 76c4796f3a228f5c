"""JSON Lines, a JSON array, and pages of an API's answers."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate, chain, islice
from typing import Any

from pydantic_core import from_json

from tagstream import limits
from tagstream.errors import InputError
from tagstream.events.surrogates import mend_json, mend_json_blocks
from tagstream.readers.columns import Columns
from tagstream.readers.formats.envelopes import grid_in, has_titles, record_lists, unwrapped, wrapper_of
from tagstream.readers.formats.text import TextFile
from tagstream.readers.table import LEADING_ROWS, TOO_LONG, Row, Table, Unreadable

_ARRAY = re.compile(r"\s*(\[\s*)+[{\]]")
_DEPTH_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_INDENTED = re.compile(r"\s*\{\s*\n")


def json_table(text: TextFile, columns: Columns) -> Table:
    with text.open() as stream:
        grid = grid_in(_first_value(stream.read(2**16)))
    prefix, notes = (grid[0], []) if grid else _prefix(text, columns)

    def wrapped(follow: bool) -> Iterator[Row]:
        return _lines(text, follow) if prefix is None else _items(text, prefix, grid[1] if grid else [])

    leading = [row for _, row in islice(wrapped(follow=False), LEADING_ROWS) if isinstance(row, dict)]
    wrapper = wrapper_of(leading, columns)

    def rows() -> Iterator[Row]:
        for place, row in wrapped(follow=True):
            yield place, unwrapped(row, wrapper) if isinstance(row, dict) else row

    keys = list(dict.fromkeys(key for row in leading for key in unwrapped(row, wrapper)))
    return Table(text.name, keys, rows, notes, is_json=True, is_json_lines=prefix is None)


def _prefix(text: TextFile, columns: Columns) -> tuple[str | None, list[str]]:
    """Where the records are, in ijson's notation, or None for JSON Lines; and what to say of that."""
    # A list of users may stand before the questions.
    for size in (2**20, limits.MAX_ROW_CHARS):
        with text.open() as stream:
            start = stream.read(size)
        lists = record_lists(_first_value(start), columns)
        if not lists or has_titles(lists[0].keys, columns) or len(start) < size or lists[0].path == ("item",):
            break
    if not lists:
        return "item" if _ARRAY.match(start) else "" if _INDENTED.match(start) else None, []
    best, *others = lists
    notes = [f"records under {best.name}"] if best.name else []
    notes += [f"those under {other.name} not read" for other in others if has_titles(other.keys, columns)]
    return best.prefix, notes


def _first_value(start: str) -> Any:
    with suppress(ValueError):
        # A partial parse stops at the end of the first value, or of the text.
        return from_json(mend_json(start.encode(errors="replace")), allow_partial=True)
    return None


def _record(value: object) -> dict[str, Any] | Unreadable:
    return value if isinstance(value, dict) else Unreadable("is not a JSON object")


def _lines(text: TextFile, follow: bool) -> Iterator[Row]:
    for number, line in enumerate(text.lines(follow=follow), 1):
        if line.strip():
            try:
                row = _record(from_json(mend_json(line.encode(errors="surrogateescape")), cache_strings="keys"))
            except ValueError as error:
                row = Unreadable("is not valid JSON: " + re.sub(r"line \d+ ", "", str(error)))
            yield f"line {number}", row


def _items(text: TextFile, prefix: str, headers: list[str]) -> Iterator[Row]:
    """With `headers`, each item is a list of their cells."""
    import ijson

    found = ijson.sendable_list()
    parser = ijson.items_coro(found, prefix, multiple_values=True, use_float=True)
    is_too_deep = _depth_check()
    number = in_record = 0
    with text.open(follow=True) as stream:
        blocks = iter(lambda: stream.read(2**16).encode(errors="surrogateescape"), b"")
        for block in chain(mend_json_blocks(blocks), [None]):
            problem = None
            if block and is_too_deep(block):
                raise InputError(f"{text.name}: the JSON is nested more than {limits.MAX_JSON_DEPTH} deep")
            try:
                parser.close() if block is None else parser.send(block)
            except (ijson.JSONError, UnicodeError) as error:
                problem = f"is not valid JSON: {_cause(error)}"
            in_record = 0 if found else in_record + len(block.decode(errors="replace") if block else "")
            for value in found:
                number += 1
                is_row = bool(headers) and isinstance(value, list) and len(value) == len(headers)
                yield f"item {number}", _record(dict(zip(headers, value, strict=True)) if is_row else value)
            found.clear()
            if problem or in_record > limits.MAX_ROW_CHARS:
                raise InputError(f"{text.name}, item {number + 1}: {problem or TOO_LONG}")


def _depth_check() -> Callable[[bytes], bool]:
    """To be given each block in turn. ijson names every level by its whole path, which costs the depth's square."""
    import ijson

    events = ijson.sendable_list()
    tokens = ijson.basic_parse_coro(events, multiple_values=True, use_float=True)
    depth = 0

    def is_too_deep(block: bytes) -> bool:
        nonlocal depth
        # The reader proper reports these, after the records that come before them.
        with suppress(ijson.JSONError, UnicodeError):
            tokens.send(block)
        depths = list(accumulate((_DEPTH_STEPS.get(event, 0) for event, _ in events), initial=depth))
        events.clear()
        depth = depths[-1]
        return max(depths) > limits.MAX_JSON_DEPTH

    return is_too_deep


def _cause(error: Exception) -> str:
    # Below its first line, the message quotes the text.
    message = error.args[0]
    return str(message.decode(errors="replace") if isinstance(message, bytes) else message).partition("\n")[0]
