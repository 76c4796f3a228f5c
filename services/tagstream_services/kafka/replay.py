"""Listing dead letters, and sending them back."""

from base64 import b64encode
from collections import Counter
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime

from tagstream.errors import InputError
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.dead_letters import HEADER, DeadLetter, read_dead_letters
from tagstream_services.kafka.keys import read_key
from tagstream_services.kafka.reading import TopicReader
from tagstream_services.kafka.sending import Outgoing, Sender

Wanted = Callable[[DeadLetter], bool]
REPLAY_OF = HEADER + "replay-of"


async def list_dead_letters(cluster: Cluster, wanted: Wanted, values: bool) -> AsyncIterator[dict[str, object]]:
    async for letter in read_dead_letters(cluster):
        if wanted(letter):
            record, facts = letter.record, letter._asdict()
            del facts["record"]
            time = datetime.fromtimestamp(record.timestamp / 1000, UTC).isoformat(timespec="seconds")
            key = None if record.key is None else record.key.decode(errors="backslashreplace")
            value = {"value": None if record.value is None else b64encode(record.value).decode()} if values else {}
            yield {"time": time, "key": key, **facts, "bytes": len(record.value or b""), **value}


async def replay_dead_letters(cluster: Cluster, wanted: Wanted) -> Counter[str]:
    """How many letters had each outcome."""
    outcomes = Counter({"replayed": 0})
    by_topic: dict[str, list[DeadLetter]] = {}
    async for letter in read_dead_letters(cluster):
        if not wanted(letter):
            continue
        # The group of `ingest` ends in its topic's whole name.
        if not letter.topic.startswith(cluster.prefix) or letter.service.endswith(f".{letter.topic}"):
            outcomes["left, being of a topic that is the site's own"] += 1
        elif letter.omitted:
            outcomes["left, being too large to have been copied"] += 1
        else:
            by_topic.setdefault(letter.topic, []).append(letter)
    async with Sender(cluster) as sender:
        for topic, letters in by_topic.items():
            due = await _not_superseded(cluster, topic.removeprefix(cluster.prefix), letters)
            outcomes["replayed"] += await sender.deliver(due)
            outcomes["left, having been replayed or superseded"] += len(letters) - len(due)
    return outcomes


async def _not_superseded(cluster: Cluster, name: str, letters: list[DeadLetter]) -> list[Outgoing]:
    # Of one key's letters, only the last counts. Those with no key are told apart by their origin.
    due = {_subject(letter.record.key, name) or _place(letter): letter for letter in letters}
    async with TopicReader(cluster, name) as reader:
        partitions = await reader.ends()
        async for record in reader.to_end():
            subject = _subject(record.key, name) or dict(record.headers).get(REPLAY_OF, b"")
            letter = due.get(subject)
            if letter is None:
                continue
            if record.partition == letter.partition:
                later = record.offset > letter.offset
            else:
                later = record.timestamp >= letter.received_at_ms
            if later:
                del due[subject]
    return [_again(letter, letter.partition in partitions) for letter in due.values()]


def _subject(key: bytes | None, topic: str) -> bytes | None:
    """The same for `42` and `{"id": 42}`."""
    try:
        return key and read_key(key, "name" if topic == "catalogue" else "id").encode()
    except InputError:
        return key


def _place(letter: DeadLetter) -> bytes:
    return f"{letter.topic}/{letter.partition}/{letter.offset}".encode()


def _again(letter: DeadLetter, in_place: bool) -> Outgoing:
    """To its own partition, where the site's client will put the key's next record too."""
    headers = [*letter.own_headers(), (REPLAY_OF, _place(letter))]
    partition = letter.partition if in_place else None
    return Outgoing(letter.topic, letter.record.key, letter.record.value, headers, partition)
