"""Finding the records in a JSON document, however an API has wrapped them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from tagstream.readers.columns import QUESTION_FIELDS, Columns
from tagstream.readers.table import LEADING_ROWS

# What APIs call their list of records. It decides only between lists that are otherwise alike.
USUAL_KEYS = {"items", "questions", "issues", "posts", "data", "results", "rows", "records", "tags", "catalogue"}
MAX_DEPTH = 8


class RecordList(NamedTuple):
    path: tuple[str, ...]  # in ijson's notation, where `item` is each of a list's values
    keys: list[str]
    is_empty: bool = False

    @property
    def prefix(self) -> str:
        return ".".join(self.path)

    @property
    def name(self) -> str:
        return ".".join(step for step in self.path if step != "item")


def record_lists(document: Any, columns: Columns) -> list[RecordList]:
    """The lists that may hold the records, the likeliest first. Empty if the document is itself a record."""
    if isinstance(document, dict) and _is_question(document, columns):
        return []
    found = list(_lists(document, (), columns))
    if isinstance(document, dict) and columns.kind(list(document)) == "catalogue":
        found = [records for records in found if has_titles(records.keys, columns)]

    def is_usual(records: RecordList) -> bool:
        if records.is_empty and records.name == "tags":  # a question without tags
            return False
        return bool(USUAL_KEYS.intersection(records.path))

    def likelihood(records: RecordList) -> tuple[bool, ...]:
        kind = columns.kind(records.keys)
        return has_titles(records.keys, columns), kind == "questions", is_usual(records), kind is not None

    # A list of unknown things is worth a message about its keys, unless it is part of a record.
    if isinstance(document, dict) and ("id" in document or "tags" in document or wrapper_of([document], columns)):
        found = [records for records in found if columns.kind(records.keys) or is_usual(records)]
    if len(found) > 1:
        found = [records for records in found if not records.is_empty or is_usual(records)]
    return sorted(found, key=likelihood, reverse=True)


def grid_in(document: Any) -> tuple[str, list[str]] | None:
    """The prefix and the headers of rows that are lists, as Discourse's Data Explorer and pandas write them."""
    headers = document.get("columns") if isinstance(document, dict) else None
    if not isinstance(headers, list) or not all(isinstance(header, str) for header in headers):
        return None
    for key in ("rows", "data"):
        if isinstance(rows := document.get(key), list) and rows and isinstance(rows[0], list):
            return f"{key}.item", headers
    return None


def has_titles(keys: Iterable[str], columns: Columns) -> bool:
    return "title" in columns.locate(keys, QUESTION_FIELDS)


def wrapper_of(records: list[dict[str, Any]], columns: Columns) -> str | None:
    """The key of the one object that holds each record's text, as `fields` does for Jira and `node` for GraphQL."""
    merged = _merged(records)
    if Columns().kind(list(merged)):
        return None
    inner = {key: list(value) for key, value in merged.items() if isinstance(value, dict)}
    titled = [key for key, keys in inner.items() if has_titles(keys, columns)]
    wrappers = titled or [key for key, keys in inner.items() if columns.kind(keys) == "questions"]
    return wrappers[0] if len(wrappers) == 1 else None


def unwrapped(record: Mapping[str, Any], wrapper: str | None) -> Mapping[str, Any]:
    """With the wrapped fields beside its own. The wrapper stays, so that a path through it still holds."""
    inner = record.get(wrapper) if wrapper else None
    return {**record, **inner} if isinstance(inner, dict) else record


def _is_question(record: dict[str, Any], columns: Columns) -> bool:
    """An export may have a title of its own, and a question may have a list of others among its fields."""
    wrapper = wrapper_of([record], columns)
    fields = unwrapped(record, wrapper)
    if columns.kind(list(fields)) != "questions":
        return False
    located = columns.locate(fields, QUESTION_FIELDS)
    if not wrapper and ("id" in located or located.keys() >= {"tags", "body"}):
        return True
    # What looks like a wrapped question may be a page's legend, as Jira's `names` is.
    beside = {key: value for key, value in record.items() if key != wrapper}
    lists = _lists(beside, (), columns)
    holds_others = any(records.name in ("items", "questions") or has_titles(records.keys, columns) for records in lists)
    return not holds_others and (not wrapper or "title" in located or not any(_lists(record, (), columns)))


def _lists(value: Any, path: tuple[str, ...], columns: Columns) -> Iterator[RecordList]:
    if len(path) > MAX_DEPTH:
        return
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _lists(child, (*path, key), columns)
    elif isinstance(value, list):
        path = (*path, "item")
        if records := [item for item in value[:LEADING_ROWS] if isinstance(item, dict)]:
            merged = _merged(records)
            keys = list(unwrapped(merged, wrapper_of(records, columns)))
            yield RecordList(path, keys)
            # Otherwise they may be pages, or categories that each hold their questions.
            if not has_titles(keys, columns) and not (path == ("item",) and columns.kind(keys)):
                yield from _lists(merged, path, columns)
        elif not value:
            yield RecordList(path, [], is_empty=True)
        elif isinstance(value[0], list):
            yield from _lists(next(filter(None, value), []), path, columns)


def _merged(records: list[dict[str, Any]]) -> dict[str, Any]:
    """Every key, with the first value that is not empty."""
    merged: dict[str, Any] = {}
    for record in records:
        merged |= {key: value for key, value in record.items() if not merged.get(key)}
    return merged
