"""Tags that have rows of their own: in a second table, or beside their question as a SQL join gives them."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from tagstream.errors import InputError
from tagstream.readers.columns import LINK_FIELDS, TAG_TABLE_FIELDS, Aliases, Columns
from tagstream.readers.nesting import plain
from tagstream.readers.not_questions import links_a_question
from tagstream.readers.records import Records
from tagstream.readers.table import Row, Table, Unreadable


class Links(NamedTuple):
    """What join tables say: a join table has a row for each tag of each question."""

    tags: Mapping[str, list[str]]  # by the question's id
    tables: list[str]


def is_join_table(table: Table, columns: Columns) -> bool:
    located = columns.locate(table.headers, LINK_FIELDS)
    if (
        "question_id" not in located
        or not located.keys() & {"tag", "tag_id"}
        or columns.kind(table.headers) == "questions"
    ):
        return False
    if plain(located["question_id"]) != "id":
        return True
    # Beside `id`, it may as well be the table of the tags themselves, which has each of them once.
    if "tag" not in located or len([header for header in table.headers if header]) > 2:
        return False
    if plain(located["tag"]) in ("tag", "label"):
        return True
    rows = table.leading()
    return any(len({str(row.get(header)) for row in rows}) < len(rows) for header in located.values())


def read_links(join_tables: list[Table], tag_tables: list[Table], columns: Columns) -> Links:
    """`tag_tables` give the names, where a join table has only the tags' ids."""
    tags: defaultdict[str, list[str]] = defaultdict(list)
    for table in join_tables:
        by_id = "tag" not in columns.locate(table.headers, LINK_FIELDS)
        named = (row for other in tag_tables if by_id for _, row in _values(other, TAG_TABLE_FIELDS, columns))
        names = {str(row["tag_id"]): row["tag"] for row in named if len(row) == len(TAG_TABLE_FIELDS)}
        for place, link in _values(table, LINK_FIELDS, columns):
            if by_id and "tag_id" in link and str(link["tag_id"]) not in names:
                raise InputError(f"{table.name}, {place}: its tag's id is in no table of tags; give that file too")
            name = names.get(str(link.get("tag_id"))) if by_id else link.get("tag")
            if name is not None and "question_id" in link and links_a_question(link):
                tags[str(link["question_id"])].append(sys.intern(str(name)))
    return Links(tags, [table.name for table in join_tables])


def _values(table: Table, fields: Aliases, columns: Columns) -> Iterator[tuple[str, dict[str, Any]]]:
    records = Records(table, fields, columns)
    for place, row in records:
        values = records.parse(row, dict) if isinstance(row, dict) else row
        if isinstance(values, dict):
            yield place, values
        elif isinstance(values, Unreadable) and not columns.skip_bad_rows:
            raise InputError(f"{table.name}, {place}: {values.cause}. Mend the file, or pass --skip-bad-rows")


def joined(records: Records) -> Iterator[Row]:
    """A SQL join gives a row for each tag of a question. Read one by one, the last tag would replace the others."""
    if plain(records.headers.get("tags", "")) not in ("tag", "tagname", "label") or "id" not in records.headers:
        yield from records
        return

    def question(row: Row) -> object:
        place, cells = row
        return (cells.get("id") or place, cells.get("title")) if isinstance(cells, dict) else place

    for _, group in groupby(records, question):
        (place, cells), *others = group
        if others and isinstance(cells, dict):
            cells["tags"] = [cells.get("tags"), *(row.get("tags") for _, row in others if isinstance(row, dict))]
        yield place, cells
