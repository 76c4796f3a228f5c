"""Values inside a record: at a dotted path, in a list of objects, or in a rich-text document."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

# Where an object that stands for a tag has its name, and what GraphQL and join tables wrap such objects in.
NAME_KEYS = ("name", "title", "tag_name", "label", "tag", "slug", "value")
WRAPPER_KEYS = ("nodes", "edges", "node", "label", "tag", "data", "attributes", "items", "results")
MAX_DEPTH = 50


def plain(header: str) -> str:
    """`Creation Date `, `creation_date` and `CreationDate` are one header."""
    return "".join(filter(str.isalnum, header)).casefold() or header.strip()


def value_at(record: Mapping[str, Any], path: str) -> Any:
    """None if there is none. A number picks from a list, and a key is looked up in each of a list's objects."""
    if path in record:
        return record[path]
    value: Any = record
    for step in path.split("."):
        value = _child(value, step)
    return value


def _child(value: Any, step: str) -> Any:
    if isinstance(value, str):
        # A database's JSON column is exported as text.
        with suppress(ValueError):
            value = from_json(value.encode(errors="replace"))
    if isinstance(value, Mapping):
        key = step if step in value else next((key for key in value if plain(key) == plain(step)), step)
        return value.get(key)
    if not isinstance(value, list):
        return None
    if step.isdecimal():
        return value[int(step)] if int(step) < len(value) else None
    return [_child(item, step) for item in value]


def names_in(value: Any, depth: int = 0) -> Iterator[Any]:
    """The tags in a list of names or of objects. An object without a name is given as it is, and makes a bad row."""
    if isinstance(value, list) and depth < MAX_DEPTH:
        for item in value:
            yield from names_in(item, depth + 1)
    elif isinstance(value, dict) and depth < MAX_DEPTH:
        keys = [key for key in (*NAME_KEYS, *WRAPPER_KEYS) if key in value]
        yield from names_in(value[keys[0]], depth + 1) if keys else [value]
    else:
        yield value


def rich_text(node: Any, depth: int = 0) -> str:
    """The text of a document of ProseMirror's kind, as Jira's API gives a description."""
    if not isinstance(node, dict) or depth > MAX_DEPTH:
        return ""
    if node.get("type") == "hardBreak":
        return "\n"
    children = node.get("content")
    if not isinstance(children, list):
        return str(node.get("text") or "")
    parts = [rich_text(child, depth + 1) for child in children]
    if node.get("type") == "codeBlock":
        return f"```\n{''.join(parts)}\n```"
    return ("" if node.get("type") in ("paragraph", "heading") else "\n\n").join(parts)
