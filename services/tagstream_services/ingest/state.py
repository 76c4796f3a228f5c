"""What `ingest` knows of each question. All of it comes from our own topics, so a new process can take over."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress

from tagstream.errors import InputError
from tagstream.events import Decision, Suggestion
from tagstream_services.history.disk_map import DiskMap
from tagstream_services.history.ledger import DecisionLedger
from tagstream_services.ingest.attribution import Suggested, with_suggestion
from tagstream_services.ingest.links import Links
from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.cluster import BrokerUnavailable, Cluster
from tagstream_services.kafka.reading import TopicReader
from tagstream_services.kafka.specs import LINKS_TOPIC
from tagstream_services.monitoring import metrics

log = logging.getLogger(__name__)

# Each batch asks where the topics end, and that request queues behind an idle fetch.
FETCH_WAIT_MS = 100
RETRY_SECONDS = 1


class State:
    def __init__(self) -> None:
        self.decisions = DecisionLedger(DiskMap(Decision))
        self.suggested = DiskMap(Suggested)
        self.links = Links()

    def appliers(self, has_links: bool) -> dict[str, Callable[[Record], None]]:
        """By topic. Each raises `InputError` for a record that it cannot use."""
        appliers = {"decisions": self.decisions.apply, "suggestions": self._apply_suggestion}
        return appliers | ({LINKS_TOPIC: self._apply_link} if has_links else {})

    def _apply_suggestion(self, record: Record) -> None:
        suggestion = Suggestion.parse(record.value or b"")
        if suggestion.id and suggestion.tags:
            earlier = self.suggested.get(suggestion.id)
            self.suggested[suggestion.id] = with_suggestion(earlier, suggestion, record.timestamp)

    def _apply_link(self, record: Record) -> None:
        self.links.apply((record.key or b"").decode(errors="replace"), record.value)


class Follower:
    """Keeps up with one topic, through any absence of the broker."""

    def __init__(self, cluster: Cluster, name: str, apply: Callable[[Record], None]) -> None:
        self._cluster, self._name, self._apply = cluster, name, apply
        self._stack = AsyncExitStack()
        self._reader: TopicReader | None = None
        self._positions: dict[int, int] = {}

    async def catch_up(self) -> None:
        """Applies every record that was written before this call."""
        while True:
            try:
                return await self._read_to_end()
            except BrokerUnavailable as error:
                metrics.ERRORS.labels("ingest", "broker").inc()
                log.warning("waiting for Kafka", extra={"error": str(error)})
                await self.close()
                await asyncio.sleep(RETRY_SECONDS)

    async def close(self) -> None:
        self._reader = None
        await self._stack.aclose()

    async def _read_to_end(self) -> None:
        if not self._reader:
            self._reader = await self._stack.enter_async_context(TopicReader(self._cluster, self._name, FETCH_WAIT_MS))
            self._reader.skip_to(self._positions)
        # Also shows where the reader stands, should the topic have been made again.
        for record in await self._reader.poll(0):
            self._use(record)
        async for record in self._reader.to_end():
            self._use(record)
        self._positions = dict(self._reader.positions)

    def _use(self, record: Record) -> None:
        # The trainer dead-letters a bad decision.
        with suppress(InputError):
            self._apply(record)
