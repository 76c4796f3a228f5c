"""What a worker consumes, and what the driver needs of the app that consumes it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from tagstream_services.kafka.cluster import Cluster


@dataclass(frozen=True)
class Intake:
    topic: str  # its whole name
    group: str
    start: str
    batch_size: int
    fetch_wait_ms: int
    # False for a group that joins a topic as it finds it, such as a shadow's.
    owes_every_record: bool
    is_shared: bool


class Observer(Protocol):
    def assigned(self, partitions: list[int]) -> None: ...

    def fetched(self, lag: dict[int, int], idle: bool) -> None:
        """`idle`: the broker answers, and has nothing."""

    def jumped(self, partition: int, wanted: int, oldest: int) -> None:
        """The partition does not hold the offset that was due. Called on the client's thread."""


class ConsumingApp(Protocol):
    cluster: Cluster
    intake: Intake
    observer: Observer
    topic_name: str
    # Faust's own.
    consumer_generation_id: int
    _fetcher: Any

    def fatal_errors(self) -> AbstractContextManager[None]:
        """An error inside it ends the app."""
