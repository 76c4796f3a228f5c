"""The history in one SQLite file, as records with offsets, so that all that reads Kafka's reads it too."""

import asyncio
import json
import sqlite3
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from aiokafka import ConsumerRecord

from tagstream import disk
from tagstream_services.history.guards import HistoryError
from tagstream_services.history.ledger import RESTATES_HEADER
from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.sending import WINDOW, Outgoing

FORMAT = 1
# `learnt` has the position to which the trainer's last run read each topic. No position is ever used twice.
SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS records (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        topic TEXT NOT NULL, key BLOB, timestamp INTEGER NOT NULL, headers TEXT, value BLOB
    );
    CREATE INDEX IF NOT EXISTS by_topic ON records (topic, position);
    CREATE INDEX IF NOT EXISTS by_key ON records (topic, key, position);
    CREATE TABLE IF NOT EXISTS learnt (topic TEXT PRIMARY KEY, position INTEGER NOT NULL);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
# No write-ahead log, in which a deleted text would live on.
SETTINGS = "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON;"
COMPACT = """
    DELETE FROM records AS older WHERE topic = :topic AND EXISTS (
        SELECT 1 FROM records WHERE topic = :topic AND key = older.key AND position > older.position AND position < :end
    )
"""
# The trainer's own records have headers.
UNLEARNT = """
    SELECT count(*), min(timestamp), max(timestamp) FROM records
    WHERE topic = :topic AND headers IS NULL
        AND position >= coalesce((SELECT position FROM learnt WHERE topic = :topic), 0)
"""
# A reader keeps writers waiting, so it takes only so many records at a time.
PAGE = 500
BUSY_SECONDS = 30
LAST_POSITION = 2**63 - 1


class Changes(NamedTuple):
    """What the site has written since the trainer's last run. Times are in seconds from the epoch."""

    records: int
    first_at: float
    last_at: float


@dataclass(frozen=True)
class SqliteTopics:
    """Implements `Topics`. Any number of processes may use it at once."""

    path: Path

    def create(self) -> None:
        """Unless it exists."""
        # SQLite would make it readable by everyone. Its journal takes the file's mode.
        with suppress(FileExistsError):
            disk.create_file(self.path).close()
            disk.sync_folder(self.path.parent)
        with self.connect() as database:
            if database.execute("PRAGMA user_version").fetchone() == (0,):
                database.executescript(SCHEMA)

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        """One transaction. A file that has gone is an error, and is not made again empty."""
        try:
            address = f"{self.path.absolute().as_uri()}?mode=rw"
            with closing(sqlite3.connect(address, timeout=BUSY_SECONDS, uri=True)) as database:
                database.executescript(SETTINGS)
                if (found := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                    raise HistoryError(f"{self.path} has format {found}, and this tagstream {FORMAT}: upgrade it")
                with database:
                    yield database
        except sqlite3.Error as error:
            raise HistoryError(f"cannot use {self.path}: {error}") from None

    def topic(self, name: str) -> str:
        return name

    def reader(self, name: str) -> AbstractAsyncContextManager["SqliteReader"]:
        return nullcontext(SqliteReader(self, name))

    def writer(self, *names: str) -> AbstractAsyncContextManager["SqliteWriter"]:
        return nullcontext(SqliteWriter(self))

    async def check_retention(self) -> None:
        """Nothing expires here."""

    def mark_learnt(self, positions: Mapping[str, Mapping[int, int]], settled: Sequence[str]) -> None:
        with self.connect() as database:
            for topic, by_partition in positions.items():
                learnt = {"topic": topic, "end": by_partition.get(0, 0)}
                database.execute("REPLACE INTO learnt VALUES (:topic, :end)", learnt)
                if topic in settled:
                    database.execute(COMPACT, learnt)

    def changes(self, name: str) -> Changes:
        with self.connect() as database:
            records, first, last = database.execute(UNLEARNT, {"topic": name}).fetchone()
        return Changes(records, (first or 0) / 1000, (last or 0) / 1000)


class SqliteReader:
    """Each topic has the one partition 0."""

    def __init__(self, topics: SqliteTopics, name: str) -> None:
        self._topics, self._name, self._position = topics, name, 0

    async def ends(self) -> dict[int, int]:
        with self._topics.connect() as database:
            (last,) = database.execute("SELECT max(position) FROM records WHERE topic = ?", [self._name]).fetchone()
        return {0: (last or 0) + 1}

    async def poll(self, timeout: float) -> list[Record]:  # noqa: ASYNC109
        if not (records := self._next_page()):
            await asyncio.sleep(timeout)
        return records

    def skip_to(self, positions: Mapping[int, int]) -> None:
        self._position = positions.get(0, 0)

    async def still_holds(self, record: Record) -> bool:
        return bool((await self.ends())[0] > record.offset)

    async def to_end(self) -> AsyncIterator[Record]:
        while records := self._next_page():
            for record in records:
                yield record

    def _next_page(self) -> list[Record]:
        query = "SELECT * FROM records WHERE topic = ? AND position >= ? ORDER BY position LIMIT ?"
        with self._topics.connect() as database:
            rows = database.execute(query, [self._name, self._position, PAGE]).fetchall()
        records = []
        for position, topic, key, timestamp, stored_headers, value in rows:
            headers = [(name, text.encode("latin-1")) for name, text in json.loads(stored_headers or "[]")]
            records.append(ConsumerRecord(topic, 0, position, timestamp, 0, key, value, None, 0, 0, headers))
            self._position = position + 1
        return records


class SqliteWriter:
    def __init__(self, topics: SqliteTopics) -> None:
        self._topics = topics
        # Callers wait here, and not in the threads that other sites need.
        self._turn = asyncio.Lock()

    async def deliver(self, records: Iterable[Outgoing]) -> int:
        remaining, count = iter(records), 0
        while window := list(islice(remaining, WINDOW)):
            async with self._turn:
                await asyncio.to_thread(self._append, window)
            count += len(window)
        return count

    def _append(self, records: list[Outgoing]) -> None:
        now = round(time.time() * 1000)
        with self._topics.connect() as database:
            for record in records:
                if record.value is None:
                    _overwrite_values(database, record)
                headers = [(name, (value or b"").decode("latin-1")) for name, value in record.headers]
                row = record.topic, record.key, now, json.dumps(headers) if headers else None, record.value
                database.execute("INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?)", row)


def _overwrite_values(database: sqlite3.Connection, tombstone: Outgoing) -> None:
    """At once, and not at the next compaction. A restatement spares what the site has written since it was read."""
    last = int(dict(tombstone.headers).get(RESTATES_HEADER) or LAST_POSITION)
    query = "DELETE FROM records WHERE topic = ? AND key = ? AND position <= ? AND value IS NOT NULL"
    database.execute(query, [tombstone.topic, tombstone.key, last])
