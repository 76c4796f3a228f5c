"""Faust's Kafka driver, changed so that one event is a batch of records.

Faust spends about 400 microseconds on an event, and works out what to commit from gaps between acknowledged
offsets, which transactions and rebalances defeat. Here the rule is plain: a batch is fetched only once the last
one is acknowledged, and acknowledging a batch marks the positions at which its fetch ended.
"""

import asyncio
import logging
import time
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import uvloop
from aiokafka import TopicPartition, errors
from aiokafka.structs import OffsetAndMetadata
from faust.transport.drivers import aiokafka as stock
from faust.types import TP, ConsumerMessage, Message
from mode.utils.futures import notify

from tagstream_services.kafka.clients import Consumer, Record, explained, new_consumer
from tagstream_services.kafka.failover import FailoverAssignor
from tagstream_services.kafka.intake import ConsumingApp
from tagstream_services.kafka.positions import Positions
from tagstream_services.kafka.suspects import Suspects

T = TypeVar("T")

# Subclasses would log Faust's chatter under this package's name.
FAUST_LOG = logging.getLogger("faust.services")

# A killed worker's partitions wait this long.
SESSION_MS = 10_000
POLL_MS = 1000
# The longest that an idle fetch may take, and some.
FETCH_OVERDUE_MS = 10_000


@dataclass(frozen=True)
class Fetched:
    records: list[Record]
    positions: dict[int, int]
    resumed: dict[int, OffsetAndMetadata]
    lag: dict[int, int]
    # The broker has lately answered a fetch for every partition.
    current: bool
    assignment: Any
    # Set when the batch is acknowledged, or a rebalance has made it void.
    over: asyncio.Event = field(default_factory=asyncio.Event)


class ClientThread(stock.AIOKafkaConsumerThread):
    logger = FAUST_LOG

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> Consumer:
        app = cast(ConsumingApp, self.app)
        failover = {} if app.intake.is_shared else {"partition_assignment_strategy": [FailoverAssignor]}
        return new_consumer(
            app.cluster,
            group_id=app.cluster.group(app.intake.group),
            auto_offset_reset=app.intake.start,
            session_timeout_ms=SESSION_MS,
            heartbeat_interval_ms=1000,
            rebalance_timeout_ms=30_000,
            metadata_max_age_ms=10_000,
            fetch_max_wait_ms=app.intake.fetch_wait_ms,
            max_partition_fetch_bytes=512 << 10,
            **failover,
        )

    async def on_start(self) -> None:
        await super().on_start()
        # No fetch for idle partitions while a busy one's records are held: its next fetch would wait that one out.
        self._ensure_consumer()._fetcher._prefetch_backoff = 3600
        app = cast(ConsumingApp, self.app)
        self._positions = Positions(self._ensure_consumer(), app.intake, app.observer)

    def close(self) -> None:
        """Faust would mark the client closed here, and it would then never leave its group."""

    def run(self, work: Coroutine[Any, Any, T]) -> "asyncio.Future[T]":
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self.thread_loop))

    async def fetch(self, size: int) -> Fetched:
        """Whatever has arrived, as soon as anything has."""
        client = self._ensure_consumer()
        client.resume(*client.paused())
        records = await client.take(size, POLL_MS)
        # Nothing is awaited from here on, so the positions are exactly those after these records.
        assignment = client._subscription.subscription.assignment
        states = {tp: assignment.state_value(tp) for tp in (assignment.tps if assignment else ())}
        placed = {tp.partition: state for tp, state in states.items() if state.has_valid_position}
        positions = {partition: state.position for partition, state in placed.items()}
        resumed = {partition: self._positions.resumed[partition] for partition in placed}
        lag = {partition: max(0, (state.lso or 0) - state.position) for partition, state in placed.items()}
        lately = time.time() * 1000 - FETCH_OVERDUE_MS
        current = assignment is not None and all((state.timestamp or 0) > lately for state in states.values())
        if records and not any(lag.values()):
            # A fetch sent now would return with the first new record, and the rest would wait for a batch more.
            client.pause(*states)
        return Fetched(records, positions, resumed, lag, current, assignment)


class BatchConsumer(stock.Consumer):
    logger = FAUST_LOG
    app: ConsumingApp  # type: ignore[assignment]
    _thread: ClientThread

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._settled = asyncio.Event()
        self._in_hand: Fetched | None = None
        self.suspects = Suspects(self.force_commit)
        self._stored: dict[int, OffsetAndMetadata] = {}
        self._committing = asyncio.Lock()

    def _new_consumer_thread(self) -> ClientThread:
        return ClientThread(self, loop=self.loop, thread_loop=uvloop.new_event_loop(), beacon=self.beacon)

    async def subscribe(self, topics: Iterable[str]) -> None:
        await super().subscribe(topics)
        # Faust starts fetching after the first assignment, but a refusal to join shows only in a fetch.
        await self.app._fetcher.maybe_start()

    async def _drain_messages(self, fetcher: Any) -> None:
        with self.app.fatal_errors(), explained(f"read {self.app.topic_name}"):
            while True:
                fetched = await self._thread.run(self._thread.fetch(self.app.intake.batch_size))
                await self._settled.wait()
                # After a rebalance every partition starts again from its committed offset.
                if fetched.assignment is None or not fetched.assignment.active:
                    continue
                self.app.observer.fetched(fetched.lag, idle=fetched.current and not fetched.records)
                self.suspects.resume(fetched.resumed)
                if fetched.records:
                    self._in_hand = fetched
                    await self.callback(_as_message(fetched, self.app.consumer_generation_id))
                    await fetched.over.wait()
                else:
                    self.acknowledge(fetched)

    def acknowledge(self, fetched: Fetched) -> None:
        """Its results are safe. Without this, nothing more is fetched or marked until a rebalance."""
        self.suspects.advance(fetched.positions, caught_up=fetched.current and not any(fetched.lag.values()))
        fetched.over.set()

    def ack(self, message: Message) -> bool:
        """Only lets a rebalance or a shutdown go on: Faust calls this for an event that it skips, too."""
        message.acked = True
        self._unacked_messages.discard(message)
        notify(self._waiting_for_ack)
        return True

    async def force_commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        async with self._committing:
            return await self._commit_changes()

    async def _commit_changes(self) -> bool:
        # A rebalance replaces the dictionary, and what this commit stores is then of no account.
        stored = self._stored
        changes = dict(self.suspects.commits().items() - stored.items())
        offsets = {TopicPartition(self.app.topic_name, partition): commit for partition, commit in changes.items()}
        with self.app.fatal_errors(), explained(f"commit offsets of {self.app.topic_name}"):
            try:
                if offsets:
                    await self._thread.run(self._thread._ensure_consumer().commit(offsets))
            except (errors.CommitFailedError, errors.IllegalStateError):
                # The partitions have moved, and their next owner repeats these records.
                return False
            stored.update(changes)
        return bool(offsets)

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        self._settled.clear()
        await super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.suspects, self._stored = Suspects(self.force_commit), {}
        # Faust drops an event that the agent had not yet taken when the rebalance began.
        if self._in_hand:
            self._in_hand.over.set()
        await super().on_partitions_assigned(assigned, generation_id)
        self.app.observer.assigned(sorted(tp.partition for tp in assigned))
        self._settled.set()

    async def perform_seek(self) -> None:
        """aiokafka has gone back to the committed offsets already."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """/healthz watches for stalls. Faust's own watch needs statistics that are not kept."""


def _as_message(fetched: Fetched, generation: int) -> ConsumerMessage:
    first = fetched.records[0]
    where = first.topic, first.partition, first.offset
    return ConsumerMessage(*where, 0, 0, None, None, cast(bytes, fetched), None, generation_id=generation)


class Transport(stock.Transport):
    Consumer = BatchConsumer
