"""How each source wraps a row, and says what happened to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from tagstream.errors import InputError
from tagstream.readers.layouts import GITHUB, Layout
from tagstream.readers.not_questions import PULL_REQUESTS, REPLIES
from tagstream.readers.table import Skipped

Row = Mapping[str, Any]
Action = Literal["snapshot", "create", "update", "delete"]

# What Debezium puts for a large value that an update did not touch.
UNAVAILABLE = "__debezium_unavailable_value"
_OPERATIONS: dict[object, Action] = {"r": "snapshot", "c": "create", "u": "update", "d": "delete"}
_GITHUB_ACTIONS: dict[object, Action] = {
    "opened": "create",
    "created": "create",
    "deleted": "delete",
    "transferred": "delete",
}
OTHER_EVENTS = Skipped("events about no question, or of another --source")


@dataclass(frozen=True)
class Change:
    action: Action
    row: Row  # the columns that it gives, which for a deletion may be none
    layout: Layout | None = None
    # Every column is there, so one that `--column` names and the row lacks is a mistake.
    is_whole: bool = False
    # Columns whose value has not changed, and was left out.
    unavailable: frozenset[str] = frozenset()
    committed_at_ms: int | None = None
    # Kept with the question, and echoed in its suggestion.
    context: Row = field(default_factory=dict)


def debezium(value: Row, headers: Mapping[str, str]) -> Change | Skipped:
    if _is_change_event(value):
        operation, source = value["op"], _object(value.get("source"))
        row = _object(value.get("before" if operation == "d" else "after"))
    else:
        # Flattened by ExtractNewRecordState, which adds these as fields or as headers.
        added = {name.removeprefix("__"): v for name, v in {**headers, **value}.items() if name.startswith("__")}
        source = {name.removeprefix("source_"): v for name, v in added.items() if name.startswith("source_")}
        operation = "d" if str(added.get("deleted")).lower() == "true" else added.get("op", "u")
        row = {name: cell for name, cell in value.items() if not name.startswith("__")}
    if operation == "m":
        return OTHER_EVENTS
    if operation == "t":
        raise InputError("the table was truncated, which does not say what to delete: use `tagstream forget`")
    if not isinstance(operation, str) or operation not in _OPERATIONS:
        raise InputError("op: is none of Debezium's operations")
    is_snapshot = operation != "d" and str(source.get("snapshot") or "false").lower() != "false"
    committed = str(source.get("ts_ms"))
    return Change(
        "snapshot" if is_snapshot else _OPERATIONS[operation],
        row,
        is_whole=True,
        unavailable=frozenset(name for name, cell in row.items() if cell in (UNAVAILABLE, [UNAVAILABLE])),
        committed_at_ms=int(committed) if committed.isdecimal() else None,
    )


def github(value: Row, headers: Mapping[str, str]) -> Change | Skipped:
    subject = _object(value.get("issue") or value.get("discussion"))
    if "comment" in value:
        return REPLIES
    if not subject:
        return PULL_REQUESTS if "pull_request" in value else OTHER_EVENTS
    repository = _object(value.get("repository"))
    context = {
        "repository": repository.get("full_name"),
        "repository_id": repository.get("id"),
        "updated_at": subject.get("updated_at"),
    }
    # `label` is the one that was added or removed, and would pass for the tags.
    row = {name: part for name, part in value.items() if name != "label"} | dict(subject)
    action = _GITHUB_ACTIONS.get(str(value.get("action")), "update")
    return Change(action, row, GITHUB, context={name: fact for name, fact in context.items() if fact is not None})


def discourse(value: Row, headers: Mapping[str, str]) -> Change | Skipped:
    """A topic's payload has the title and the tags, and its first post's has the title and the body."""
    subject = _object(value.get("post") or value.get("topic"))
    if not subject:
        return OTHER_EVENTS
    event = headers.get("x-discourse-event", "")
    action: Action = "create" if event.endswith("_created") else "delete" if event.endswith("_destroyed") else "update"
    # These would pass for the body, and replace the first post.
    row = {name: cell for name, cell in {**value, **subject}.items() if name not in ("excerpt", "details")}
    return Change(action, row)


def json(value: Row, headers: Mapping[str, str]) -> Change | Skipped:
    if _is_change_event(value) and "source" in value:
        raise InputError("is a change event: pass --source debezium")
    return Change("update", value)


def _is_change_event(value: Row) -> bool:
    return "op" in value and ("after" in value or "before" in value or isinstance(value.get("source"), dict))


def _object(value: object) -> Row:
    return value if isinstance(value, dict) else {}


UNWRAPPERS: dict[str, Callable[[Row, Mapping[str, str]], Change | Skipped]] = {
    source.__name__: source for source in (debezium, github, discourse, json)
}
