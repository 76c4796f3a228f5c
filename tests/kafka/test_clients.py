import asyncio

import pytest

from tagstream_services.kafka import reading
from tagstream_services.kafka.cluster import BrokerUnavailable
from tagstream_services.kafka.reading import TopicReader
from tagstream_services.kafka.sending import Outgoing, Sender


def test_a_reader_ends_past_transaction_markers_and_goes_on_from_there(site):
    site.transact("decisions", [{"id": "kept"}])
    site.transact("decisions", [{"id": "aborted"}], commit=False)

    async def read():
        async with TopicReader(site.cluster, "decisions") as reader:
            first = [record.key async for record in reader.to_end()]
            site.send("decisions", {"id": "later"})
            return first, [record.key async for record in reader.to_end()]

    assert asyncio.run(read()) == ([b"kept"], [b"later"])


def test_a_reader_that_cannot_reach_the_end_says_so(site, monkeypatch):
    monkeypatch.setattr(reading, "STALL_SECONDS", 1)

    async def read():
        async with TopicReader(site.cluster, "decisions") as reader:
            reader._consumer.pause(*reader._consumer.assignment())
            site.send("decisions", {"id": "unread"})
            return [record async for record in reader.to_end()]

    with pytest.raises(BrokerUnavailable, match="cannot read"):
        asyncio.run(read())


def test_a_retry_repeats_a_keys_later_records_and_no_others(site):
    site.create("suggestions", 1, {"max.message.bytes": "100000"})
    topic = site.cluster.topic("suggestions")
    records = [Outgoing(topic, b"a", bytes(300_000)), Outgoing(topic, b"b", b"1"), Outgoing(topic, b"a", b"2")]

    async def attempt():
        async with Sender(site.cluster) as sender:
            return await sender.attempt(records)

    assert asyncio.run(attempt()).unsent == [records[0], records[2]]
