"""What a change says of a question, of a row of the join table, or of a tag."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from tagstream.errors import InputError
from tagstream.events import Decision, Question
from tagstream.readers import Columns
from tagstream.readers.columns import LINK_FIELDS, QUESTION_FIELDS, TAG_TABLE_FIELDS, Aliases
from tagstream.readers.nesting import plain
from tagstream.readers.not_questions import DELETED, PRIVATE, REPLIES, links_a_question, sign_in
from tagstream.readers.one_record import OneRecord
from tagstream.readers.table import Skipped
from tagstream_services.ingest.links import Link, Tag
from tagstream_services.ingest.sources import Change, Row

# Debezium writes a column of dates as days since 1970. As seconds, these would all be in its first two days.
MOST_DAYS = 100_000
FULL_ROWS = "have the table send whole rows, with REPLICA IDENTITY FULL"


class QuestionRow(NamedTuple):
    id: str
    # Those that the change gives. The others stay as they were.
    fields: Mapping[str, Any]
    is_deleted: bool = False
    # Its text is not all there, and must be known already.
    lacks_text: bool = False
    # What may have been misread.
    doubts: Iterable[str] = ()


class LinkRow(NamedTuple):
    key: str
    # None for a deletion that gives only the row's key.
    link: Link | None


def question_row(change: Change, key: Row, columns: Columns) -> QuestionRow | Skipped:
    record = _record(change, key, QUESTION_FIELDS, columns)
    if change.action == "delete":
        return _deleted_question(change, record, key, columns)
    sign = sign_in(record.cells)
    if sign and sign.skipped not in (DELETED, PRIVATE):
        return sign.skipped
    question_id = _id(record)
    if sign:
        return QuestionRow(question_id, {}, is_deleted=True)
    # A record of its own may be a retag, and a table's row may not.
    if not (record.headers.keys() & {"title", "body"} or ("tags" in record.cells and not change.is_whole)):
        raise InputError(f"has no title or body among {_listed(change.row)}: name them with --column title=PATH")
    days = record.cells.get("created_at")
    if change.is_whole and type(days) is int and 0 < days < MOST_DAYS:
        record.cells["created_at"] = date(1970, 1, 1) + timedelta(days)
    left_out = {name for name, path in record.headers.items() if path.partition(".")[0] in change.unavailable}
    values = record.values(*(Decision.model_fields.keys() - left_out))
    if "tags" in values:
        values["tags"] = values["tags"] or []
    return QuestionRow(question_id, values, lacks_text=bool(left_out & {"title", "body"}), doubts=record.unread_text())


def _deleted_question(change: Change, record: OneRecord, key: Row, columns: Columns) -> QuestionRow | Skipped:
    """Outside its key, a deleted row may have zeros in the place of its values, so they tell nothing."""
    # A reply has its topic's id.
    if record.cells.get("post_number") not in (None, 0, 1):
        return REPLIES
    header = record.headers.get("id", "")
    is_misplaced = "id" in columns.headers and plain(columns.headers["id"]) != plain(header)
    if is_misplaced or (header not in key and not record.cells.get("id")):
        raise InputError(f"deletes a row without giving its id: key the topic by the id, or {FULL_ROWS}")
    return QuestionRow(_id(record), {}, is_deleted=True)


def link_row(change: Change, key: Row, columns: Columns) -> LinkRow | Skipped:
    record = _record(change, key, LINK_FIELDS, columns)
    given = {name: value for name, value in record.values().items() if value is not None}
    if not links_a_question(given):
        return Skipped("tags of something other than a question")
    given.pop("question_type", None)
    # A plain `id` is the row's own, and names no question.
    if plain(record.headers.get("question_id", "")) == "id" and "question_id" not in columns.headers:
        given.pop("question_id", None)
    if change.action == "delete":
        given = {name: value for name, value in given.items() if value or record.headers[name] in key}
    link = Link.parse(given) if "question_id" in given and len(given) > 1 else None
    if not link and not (change.action == "delete" and key):
        raise InputError(
            f"has no question's id and tag among {_listed(change.row)}: "
            "name them with --column question_id=PATH and --column tag=PATH or tag_id=PATH"
        )
    identity = {name: str(cell) for name, cell in key.items()} or (link and link.model_dump())
    return LinkRow(json.dumps(identity, sort_keys=True), link)


def tag_row(change: Change, key: Row, columns: Columns) -> Tag:
    # These options name the join table's columns.
    own = replace(columns, headers={"tag": columns.headers["tag"]} if "tag" in columns.headers else {})
    values = _record(replace(change, is_whole=False), key, TAG_TABLE_FIELDS, own).values()
    if values.get("tag") is None or values.get("tag_id") is None:
        raise InputError(f"has no tag's id and name among {_listed(change.row)}: name it with --column tag=PATH")
    return Tag.parse({"id": values["tag_id"], "name": values["tag"]})


def _record(change: Change, key: Row, fields: Aliases, columns: Columns) -> OneRecord:
    cells = {**change.row, **key} if change.action == "delete" and (change.is_whole or not change.row) else change.row
    row = {name: str(cell) if isinstance(cell, UUID) else cell for name, cell in cells.items()}
    record = OneRecord(row, fields, columns, change.layout)
    if change.is_whole and change.action != "delete":
        for name, path in columns.headers.items():
            # With a table of tags, `tag` is one of that table's columns.
            is_due = name in fields and name != "tag" and path and "," not in path
            if is_due and plain(record.headers.get(name, "")) != plain(path):
                raise InputError(f"--column {name}={path} names none of {_listed(change.row)}")
    return record


def _id(record: OneRecord) -> str:
    question_id = Question.parse(record.values("id")).id
    if question_id is None:
        raise InputError("has no id: name it with --column id=PATH")
    return question_id


def _listed(row: Row) -> str:
    return f"its columns ({', '.join(name[:40] for name in list(row)[:30])})"
