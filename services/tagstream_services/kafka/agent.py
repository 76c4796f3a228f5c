"""A Faust app with one agent, which acknowledges a batch only after its handler has returned."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import faust
from faust.app import base
from faust.types import StreamT

from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.driver import FAUST_LOG, BatchConsumer, Fetched, Transport
from tagstream_services.kafka.intake import Intake, Observer
from tagstream_services.kafka.suspects import Suspects

Handler = Callable[[list[Record], Suspects], Awaitable[None]]


class BatchApp(faust.App):
    """Delivery is at least once: the handler must return only when its results are safe."""

    logger = FAUST_LOG

    class BootStrategy(base.BootStrategy):
        # Faust's producer drops a record that the broker refuses.
        enable_kafka_producer = False
        enable_sensors = False
        enable_web = False

    def __init__(self, cluster: Cluster, intake: Intake, handler: Handler, observer: Observer) -> None:
        super().__init__(
            cluster.group(intake.group),
            loop=asyncio.get_running_loop(),
            store="memory://",
            key_serializer="raw",
            value_serializer="raw",
            topic_allow_declare=False,
            topic_disable_leader=True,
            broker_commit_interval=1.0,
            stream_recovery_delay=0,
            web_enabled=False,
        )
        self.cluster = cluster
        self.intake = intake
        self.observer = observer
        self.topic_name = intake.topic
        self._handler = handler
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.finalize()
        self.transport = Transport(self.conf.broker, self)
        self.agent(self.topic(self.topic_name), name="batches")(self._batches)

    async def _batches(self, stream: StreamT[Any]) -> None:
        async for event in cast(faust.Stream[Any], stream).noack().events():
            fetched = cast(Fetched, event.message.value)
            with self.fatal_errors():
                consumer = cast(BatchConsumer, self.consumer)
                await self._handler(fetched.records, consumer.suspects)
                consumer.acknowledge(fetched)
            event.ack()

    @contextmanager
    def fatal_errors(self) -> Iterator[None]:
        """An error ends `serve`. Faust would restart the agent, and go on past the batch."""
        try:
            yield
        except Exception as error:
            if not self._failure.done():
                self._failure.set_exception(error)

    async def serve(self, on_ending: Callable[[], None]) -> None:
        """Until cancelled or failed. Then it finishes the batch in hand, commits and leaves the group."""
        running = asyncio.create_task(self._run())
        try:
            await asyncio.shield(self._failure)
        finally:
            on_ending()
            running.cancel()
            await self.stop()

    async def _run(self) -> None:
        with self.fatal_errors():
            await self.start()
            await self.wait_until_stopped()
            raise self.crash_reason or RuntimeError("Faust stopped")

    def _create_directories(self) -> None:
        """There are no tables, and the file system may be read-only."""
