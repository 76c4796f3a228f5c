"""What may have been misread without any error, and the option that mends it."""

import shlex
from collections.abc import Iterator

from tagstream.readers.columns import QUESTION_FIELDS
from tagstream.readers.nesting import plain
from tagstream.readers.records import Records

LEAST_WORDS = 4
# For scripts that are written without spaces.
LEAST_IDEOGRAPHS, FIRST_IDEOGRAPH = 8, "\u2e80"
COLUMNS_NAMED = 3


def _is_prose(cell: object) -> bool:
    if not isinstance(cell, str) or cell.startswith(("{", "[")):
        return False
    words = [word for word in cell[:1000].split() if word.strip(".,?!").isalpha()]
    return len(words) >= LEAST_WORDS or sum(letter >= FIRST_IDEOGRAPH for letter in cell[:1000]) >= LEAST_IDEOGRAPHS


def unread_text(records: Records) -> Iterator[str]:
    """Columns of prose that no field was read from."""
    if records.table.dump_root or (records.layout.name and "body" in records.headers):
        return
    read = records.headers_read()
    # Another form of a text that was read, as `cooked` is beside `raw`.
    twins = {alias for name in ("title", "body") if name in records.headers for alias in QUESTION_FIELDS[name]}
    unread = [header for header in records.table.headers if header not in read and plain(header) not in twins]
    field = "body" if "title" in records.headers else "title"
    if records.columns.headers.get(field) == "":
        return
    named = 0
    for header in unread:
        # A column that repeats one that was read has nothing to add.
        cells = [row[header] for row in records.leading if row.get(header) not in (None, "", *map(row.get, read))]
        if 2 * sum(map(_is_prose, cells)) > len(cells) and named < COLUMNS_NAMED:
            named += 1
            option = shlex.quote(f"{field}={header[:40]}")
            yield f"the text in {header[:40]!r} was not read; if it is the {field}, pass --column {option}"


def no_tags(records: Records) -> str:
    if header := records.headers.get("tags"):
        return f"no row has tags in {header!r}; if they are elsewhere, pass --column tags=HEADER"
    return "found no column of tags; name it with --column tags=HEADER, or give their table as another file"
