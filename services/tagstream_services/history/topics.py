"""Where a site's decisions and catalogue are kept: in Kafka, or in the SQLite file of a site's folder."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.sending import Outgoing


class Reader(Protocol):
    """Yields each record of one topic once, from the first. `kafka.reading.TopicReader` describes the methods."""

    async def ends(self) -> dict[int, int]: ...
    async def poll(self, timeout: float) -> list[Record]: ...  # noqa: ASYNC109
    def skip_to(self, positions: Mapping[int, int]) -> None: ...
    async def still_holds(self, record: Record) -> bool: ...
    def to_end(self) -> AsyncIterator[Record]: ...


class Writer(Protocol):
    async def deliver(self, records: Iterable[Outgoing]) -> int:
        """Returns their number once all of them would outlast a crash."""


class Topics(Protocol):
    """Logs of records under keys, in which only each key's last record is sure to be kept."""

    def topic(self, name: str) -> str:
        """The full name of `decisions`, `catalogue` or `dead-letters`."""

    def reader(self, name: str) -> AbstractAsyncContextManager[Reader]: ...

    def writer(self, *names: str) -> AbstractAsyncContextManager[Writer]:
        """It creates these topics if they are missing."""

    async def check_retention(self) -> None:
        """Raises `HistoryError` if records will expire."""

    def mark_learnt(self, positions: Mapping[str, Mapping[int, int]], settled: Sequence[str]) -> None:
        """A run of the trainer has read each topic so far. In the `settled` ones, earlier records can now go."""
