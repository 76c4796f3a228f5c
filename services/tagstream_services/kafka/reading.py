"""Reading a topic whole, outside any consumer group."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import AsyncExitStack
from typing import Self

from aiokafka import TopicPartition

from tagstream_services.kafka.clients import Record, connected, explained, new_consumer
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.topics import ensure_topics

STALL_SECONDS = 60
CHECK_SECONDS = 10


class TopicReader:
    """Yields each committed record once, from the first. It creates the topic if that is missing."""

    def __init__(self, cluster: Cluster, name: str, fetch_wait_ms: int = 250) -> None:
        # A request for offsets queues behind an idle fetch, so this is short.
        self._fetch_wait_ms = fetch_wait_ms
        self._cluster = cluster
        self._name = name
        self._topic = cluster.topic(name)
        self._doing = f"read {self._topic}"
        self._stack = AsyncExitStack()
        # By partition, the offset that comes next.
        self.positions: dict[int, int] = {}

    async def __aenter__(self) -> Self:
        await ensure_topics(self._cluster, [self._name])
        consumer = new_consumer(self._cluster, self._topic, fetch_max_wait_ms=self._fetch_wait_ms)
        self._consumer = await self._stack.enter_async_context(connected(self._cluster, consumer))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def ends(self) -> dict[int, int]:
        with explained(self._doing):
            ends = await self._consumer.end_offsets(list(self._consumer.assignment()))
        return {partition.partition: offset for partition, offset in ends.items()}

    async def poll(self, timeout: float) -> list[Record]:  # noqa: ASYNC109
        """What has arrived, after waiting up to `timeout` seconds for anything."""
        with explained(self._doing):
            records: list[Record] = await self._consumer.take(5000, timeout * 1000)
            # Compaction and transactions leave gaps, so the last record's offset does not tell how far this is.
            async with asyncio.timeout(STALL_SECONDS):
                for partition in self._consumer.assignment():
                    self.positions[partition.partition] = await self._consumer.position(partition)
        return records

    def skip_to(self, positions: Mapping[int, int]) -> None:
        """Go on from where an earlier reader stopped."""
        with explained(self._doing):
            for partition, position in positions.items():
                self._consumer.seek(TopicPartition(self._topic, partition), position)
        self.positions |= positions

    async def still_holds(self, record: Record) -> bool:
        """Whether a record read earlier is still in its place. In a topic that was made again, it is not."""
        partition = TopicPartition(self._topic, record.partition)
        with explained(self._doing):
            async with asyncio.timeout(CHECK_SECONDS):
                if (await self.ends()).get(record.partition, 0) <= record.offset:
                    return False
                self._consumer.seek(partition, record.offset)
                found = await self._consumer.getone(partition)
        self.skip_to({record.partition: self.positions[record.partition]})
        return bool(found == record)

    async def to_end(self) -> AsyncGenerator[Record, None]:
        """The records up to the present end, and perhaps a few that came since. It never stops short silently."""
        ends = await self.ends()
        while any(self.positions.get(partition, -1) < end for partition, end in ends.items()):
            for record in await self._advance():
                yield record

    async def _advance(self) -> list[Record]:
        before = dict(self.positions)
        with explained(self._doing):
            async with asyncio.timeout(STALL_SECONDS):
                while not (records := await self.poll(0.05)) and self.positions == before:
                    pass
        return records
