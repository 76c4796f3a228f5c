"""The tables in a path, and what each one holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tagstream.errors import InputError
from tagstream.readers.columns import CATALOGUE_FIELDS, FIELDS, QUESTION_FIELDS, Aliases, Columns
from tagstream.readers.formats import open_tables
from tagstream.readers.joins import is_join_table
from tagstream.readers.nesting import plain, value_at
from tagstream.readers.records import Records
from tagstream.readers.table import Table
from tagstream.readers.tag_columns import named_columns
from tagstream.readers.unpacking import label, unpacked

# They have a `Text` or a `Name`, and would pass for questions or tags.
OTHER_DUMP_TABLES = {"badges", "comments", "posthistory", "postlinks", "users", "votes"}


class Contents(NamedTuple):
    questions: list[Records]
    catalogue: list[Records]
    join_tables: list[Table]  # those with the tags' names are in `catalogue` too
    others: list[str]  # names


@contextmanager
def contents(path: Path, columns: Columns, *, follow: bool = False) -> Iterator[Contents]:
    """Raises `InputError` when nothing in `path` has columns that are known."""
    found = Contents([], [], [], [])
    with unpacked(path, follow=follow) as sources:
        tables = [table for source in sources for table in open_tables(source, columns)]
        for table in tables:
            table.is_followed = any(source.pipe for source in sources)
            is_join = not table.dump_root and is_join_table(table, columns)
            if is_join:
                found.join_tables.append(table)
            kind = None if table.dump_root in OTHER_DUMP_TABLES else columns.kind(table.headers)
            if kind == "catalogue":
                found.catalogue.append(_records(table, CATALOGUE_FIELDS, columns))
            elif kind == "questions" or (kind is None and _only_lacks_text(table, columns)):
                found.questions.append(_records(table, QUESTION_FIELDS, columns))
            elif not is_join:
                found.others.append(table.name)
        is_of_a_dump = any(table.dump_root in OTHER_DUMP_TABLES for table in tables)
        if not (found.questions or found.catalogue or found.join_tables or is_of_a_dump):
            raise InputError(_unknown(label(path), tables, columns))
        yield found


def _only_lacks_text(table: Table, columns: Columns) -> bool:
    """An empty file has no headers, and `{"id": 7}` is a question, which gets the answer `no_content`."""
    if not table.headers:
        return table.is_json
    return table.is_json and len(columns.locate(table.headers, QUESTION_FIELDS)) == len(table.headers)


def _records(table: Table, fields: Aliases, columns: Columns) -> Records:
    records = Records(table, fields, columns)
    for name, header in columns.headers.items():
        if name in fields and header and table.headers and not _holds(table, header, columns):
            # One of several files may have the usual header.
            if records.headers.get(name, header) == header:
                raise InputError(f"{table.name}: --column {name}={header} names no column{_listed(table, columns)}")
            table.notes.append(f"no column {header!r}, so {name} from {records.headers[name]!r}")
    return records


def _holds(table: Table, path: str, columns: Columns) -> bool:
    if plain(path) in map(plain, table.headers) or ("," in path and named_columns(table.headers, columns)):
        return True
    if table.is_followed:
        return plain(path.partition(".")[0]) in map(plain, table.headers)
    values = [value_at(row, path) for row in table.leading()]
    # A path through lists leads to nothing if all that it finds is null. Empty lists do not show.
    found = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return not found or any(item is not None for item in found)


def _unknown(name: str, tables: list[Table], columns: Columns) -> str:
    for field, header in columns.headers.items():
        if header and not any(table.headers and _holds(table, header, columns) for table in tables):
            return f"{name}: --column {field}={header} names no column"
    return (
        f"{name}: found no column for a question's title or body, nor for a tag's name"
        f"{_listed(tables[0], columns) if len(tables) == 1 else ''}. "
        "Name them, as in --column title=HEADER --column tags=HEADER"
    )


def _listed(table: Table, columns: Columns) -> str:
    # A first row that names no field may be somebody's question, and is not repeated.
    is_header = table.is_json or columns.locate(table.headers, FIELDS)
    return f"; the columns are {', '.join(repr(h[:40]) for h in table.headers[:30])}" if is_header else ""
