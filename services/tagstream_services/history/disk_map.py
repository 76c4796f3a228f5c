"""A mapping too large for memory, in a file that goes when the process does."""

import sqlite3
from collections.abc import Iterator, MutableMapping
from typing import TypeVar

from tagstream.events import Event

Value = TypeVar("Value", bound=Event)


def scratch_database() -> sqlite3.Connection:
    """SQLite unlinks a database without a name as it opens it. Its users take turns, on any thread."""
    database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    database.execute("PRAGMA journal_mode = OFF")
    return database


class DiskMap(MutableMapping[str, Value]):
    def __init__(self, kind: type[Value]) -> None:
        self._kind = kind
        self._sql = scratch_database().execute
        self._sql("CREATE TABLE map (key TEXT PRIMARY KEY, value BLOB)")

    def __getitem__(self, key: str) -> Value:
        for (value,) in self._sql("SELECT value FROM map WHERE key = ?", [key]):
            return self._kind.model_validate_json(value)
        raise KeyError(key)

    def __setitem__(self, key: str, value: Value) -> None:
        self._sql("REPLACE INTO map VALUES (?, ?)", [key, value.to_json()])

    def __delitem__(self, key: str) -> None:
        if not self._sql("DELETE FROM map WHERE key = ?", [key]).rowcount:
            raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return (key for (key,) in self._sql("SELECT key FROM map"))

    def __len__(self) -> int:
        return int(self._sql("SELECT count(*) FROM map").fetchone()[0])
