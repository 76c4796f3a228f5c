"""Records that can never succeed: their original bytes, with their origin and the reason in headers."""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import NamedTuple

from tagstream_services.kafka.batches import Unread
from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.reading import TopicReader
from tagstream_services.kafka.sending import Outgoing
from tagstream_services.monitoring import metrics

HEADER = "tagstream-"


class DeadLetter(NamedTuple):
    record: Record
    topic: str
    partition: int
    offset: int
    received_at_ms: int
    reason: str
    detail: str
    service: str
    # The record was too large to copy, and is only at its origin.
    omitted: bool

    @property
    def origin(self) -> tuple[str, int, int]:
        return self.topic, self.partition, self.offset

    def own_headers(self) -> list[tuple[str, bytes | None]]:
        return _own_headers(self.record)


def _own_headers(record: Record) -> list[tuple[str, bytes | None]]:
    return [(name, value) for name, value in record.headers if not name.startswith(HEADER)]


def dead_letter(full_name: Callable[[str], str], record: Record, reason: str, detail: str, service: str) -> Outgoing:
    """`detail` must not quote the record: it is listed and logged."""
    metrics.DEAD_LETTERS.labels(record.topic, reason).inc()
    origin = {
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "timestamp": record.timestamp,
    }
    facts = origin | {"reason": reason, "detail": detail[:1000], "service": service}
    headers = [(HEADER + name, str(value).encode()) for name, value in facts.items()]
    topic = full_name("dead-letters")
    pointer = Outgoing(topic, None, b"", [*headers, (HEADER + "omitted", b"true")])
    if isinstance(record.value, Unread):
        return pointer._replace(key=record.key, stand_in=pointer)
    # aiokafka will not send a record with neither key nor value.
    value = b"" if record.key is None and record.value is None else record.value
    return Outgoing(topic, record.key, value, [*_own_headers(record), *headers], stand_in=pointer)


async def read_dead_letters(cluster: Cluster) -> AsyncIterator[DeadLetter]:
    """Oldest first, up to the present end, and each origin once: a worker that restarts may write one twice."""
    seen = set()
    async with TopicReader(cluster, "dead-letters") as reader:
        ends = await reader.ends()
        async for record in reader.to_end():
            letter = _parse(record)
            if letter and record.offset < ends.get(record.partition, 0) and letter.origin not in seen:
                seen.add(letter.origin)
                yield letter


def _parse(record: Record) -> DeadLetter | None:
    """None for a record that something else put in the topic."""
    with suppress(KeyError, ValueError):
        facts = {n.removeprefix(HEADER): (v or b"").decode() for n, v in record.headers if n.startswith(HEADER)}
        origin = facts["topic"], int(facts["partition"]), int(facts["offset"]), int(facts["timestamp"])
        return DeadLetter(record, *origin, facts["reason"], facts["detail"], facts["service"], "omitted" in facts)
    return None
