import asyncio
import json
from base64 import b64decode

import pytest

from tagstream_services.kafka.dead_letters import dead_letter
from tagstream_services.kafka.reading import TopicReader
from tagstream_services.kafka.sending import Sender
from tests.fixtures.services import run


@pytest.fixture
def bury(site, cluster):
    """Dead-letters every record of a topic, as a worker would."""
    site.create("dead-letters")

    async def bury(name, reason):
        async with TopicReader(cluster, name) as reader, Sender(cluster) as sender:
            await sender.deliver([dead_letter(cluster.topic, r, reason, "why", "test") async for r in reader.to_end()])

    return lambda name, reason="failed": asyncio.run(bury(name, reason))


def listed(site, *options):
    return [json.loads(line) for line in run("dead-letters", "list", *site.options, *options).stdout.splitlines()]


def replay(site, *options):
    return run("dead-letters", "replay", *site.options, *options).stdout.splitlines()[0]


def test_list_shows_each_origin_once_and_text_only_when_asked(site, bury):
    site.send("questions", b"private \xff", b"\xff1", partition=2)
    site.send("decisions", b"junk", "2")
    site.send("dead-letters", b"not ours")
    bury("questions"), bury("questions"), bury("decisions", "invalid")
    first, second = listed(site)
    assert (first["topic"], first["partition"], first["offset"]) == (site.cluster.topic("questions"), 2, 0)
    assert (first["key"], first["reason"], first["bytes"], "value" in first) == ("\\xff1", "failed", 9, False)
    assert b64decode(listed(site, "--values")[0]["value"]) == b"private \xff"
    for selection in (["--reason", "invalid"], ["--topic", "decisions"], ["--key", "2"]):
        assert listed(site, *selection) == [second]


def test_replay_returns_the_bytes_to_their_partition_once(site, bury):
    site.send_all("questions", [b"keyed", b"keyless"], ["1", None], partition=4, headers={"trace": b"t"})
    bury("questions")
    assert replay(site, "--reason", "invalid") == "replayed: 0"
    assert [replay(site), replay(site)] == ["replayed: 2", "replayed: 0"]
    records = [(m.key, m.value, m.partition, m.headers["trace"]) for m in site.read("questions")]
    assert records == [(b"1", b"keyed", 4, b"t"), (None, b"keyless", 4, b"t")] * 2


def test_replay_undoes_no_edit_or_deletion(site, bury):
    site.send_all("decisions", [b"edited", b"deleted", b"untouched"], ["1", "2", "3"])
    site.send("questions", b"moved", "4", partition=0)
    bury("decisions"), bury("questions")
    site.send_all("decisions", [b"the edit", None], ["1", '{"id": 2}'])
    site.send("questions", b"the edit, from another partitioner", "4", partition=1)
    assert replay(site) == "replayed: 1"
    assert site.read("decisions")[-1].value == b"untouched"


def test_a_record_that_came_compressed_can_be_replayed(site, bury):
    site.send("questions", bytes(5 << 20), "1", producer=site.producer(compression_type="gzip"))
    bury("questions")
    assert replay(site) == "replayed: 1"
    assert [len(message.value) for message in site.read("questions")] == [5 << 20] * 2
