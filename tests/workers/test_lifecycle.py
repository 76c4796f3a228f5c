"""Workers that stop, stall, break or share a topic, on Apache Kafka."""

import signal
import time
from collections import Counter

import pytest

from tests.faults.records import question, questions
from tests.faults.sabotage import POISON, sabotaged
from tests.fixtures.services import run, wait_for

HANDLED = "tagstream_records_total"


@pytest.fixture
def worker(start, model, site):
    return lambda name, *options, **how: start(name, "--model", model, *site.options, *options, **how)


def test_sigterm_drains_so_that_nothing_is_repeated(site, worker):
    site.send_all("questions", questions("q", 600))
    first = worker("embedder", "--batch-size", 16)
    first.wait_for(lambda: first.metric(HANDLED) > 0)
    assert first.metric("tagstream_lag_records") > 0
    assert first.stop() == 0
    delivered = len(site.read("vectors"))
    assert 0 < delivered < 600
    assert site.backlog("questions", "embedder") == 600 - delivered
    group = site.cluster.group("embedder")
    assert site.admin.describe_consumer_groups([group])[group].result().members == []


def test_two_workers_share_a_topic_and_one_resumes_within_20_seconds_of_the_others_death(site, worker):
    pair = [worker("embedder"), worker("embedder")]
    for one in pair:
        one.wait_for(lambda one=one: one.get("/metrics")[1].count("tagstream_lag_records{") == 3)
    site.send_all("questions", questions("before", 60))
    wait_for(lambda: sum(one.metric(HANDLED) for one in pair) == 60)
    assert all(one.metric(HANDLED) > 0 for one in pair)
    pair[0].stop(signal.SIGKILL)
    killed = time.time()
    site.send_all("questions", questions("after", 60))
    vectors = site.read("vectors", until=lambda got: len({message.key for message in got}) == 120)
    assert max(message.timestamp for message in vectors) / 1000 - killed < 20


@pytest.mark.parametrize("name", ["embedder", "tagger"])
def test_broken_inference_exits_and_blames_no_record(site, worker, name):
    asked = [question("first", title=POISON), *questions("q", 20)]
    topic, values = ("questions", asked) if name == "embedder" else ("vectors", [{"question": one} for one in asked])
    site.send_all(topic, values, partition=0)
    broken = worker(name, **sabotaged("inference_dies"))
    assert broken.process.wait(120) == 1
    assert "inference fails even on a known-good question" in broken.log
    assert "Traceback" not in broken.log
    assert site.read("dead-letters") == []
    assert site.backlog(topic, name) == 21


def test_an_idle_topic_is_healthy_and_hung_inference_is_not(site, worker):
    embedder = worker("embedder", "--stall-seconds", 5, **sabotaged("inference_hangs")).wait_ready()
    time.sleep(7)
    assert embedder.get("/healthz") == (200, "ok\n")
    site.send("questions", question("hangs", title=POISON))
    embedder.wait_for(lambda: embedder.get("/healthz") == (503, "failing: progress\n"))
    assert embedder.metric("tagstream_healthy") == 0


def test_a_stalled_consumer_is_unhealthy(site, worker):
    embedder = worker("embedder", "--stall-seconds", 3, **sabotaged("consumer_stalls"))
    embedder.wait_for(lambda: "assigned partitions" in embedder.log)
    embedder.wait_for(lambda: embedder.get("/healthz")[0] == 503)


def test_a_refused_send_is_retried_until_it_is_mended(site, worker):
    site.create("vectors", settings={"max.message.bytes": "1"})
    site.send_all("questions", [question("edited", n, revision=n) for n in range(5)])
    embedder = worker("embedder", "--stall-seconds", 3)
    embedder.wait_for(lambda: embedder.metric("tagstream_errors_total", kind="send") > 1)
    embedder.wait_for(lambda: embedder.get("/healthz")[0] == 503)
    assert site.backlog("questions", "embedder") == 5
    site.alter("vectors", {"max.message.bytes": 1 << 20})
    assert [message.json["question"]["revision"] for message in site.read("vectors", 5)] == list(range(5))
    assert site.read("dead-letters") == []
    embedder.wait_ready()


def test_a_shadow_reads_from_now_on_and_takes_nothing_from_the_live_workers(site, worker):
    def vectors(prefix):
        return [{"question": one} for one in questions(prefix, 10)]

    site.send_all("vectors", vectors("old"))
    worker("tagger")
    shadow = worker("tagger", "--output-topic", "shadow", "--from", "latest")
    shadow.wait_for(lambda: shadow.get("/metrics")[1].count("tagstream_lag_records{") == 6)
    site.send_all("vectors", vectors("new"))
    assert Counter(message.key[:3] for message in site.read("suggestions", 20)) == {b"old": 10, b"new": 10}
    assert Counter(message.key[:3] for message in site.read("shadow", 10)) == {b"new": 10}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output-topic", "decisions"], "cannot write 'decisions'"),
        (["--input-topic", "suggestions"], "cannot read 'suggestions'"),
        (["--input-topic", "a", "--output-topic", "a"], "must differ"),
        (["--output-topic", "a", "--group", "tagger"], "would disturb the live workers"),
        (["--group", "a b"], "is no name for Kafka"),
    ],
)
def test_a_route_that_would_do_harm_is_refused(site, tmp_path, options, message):
    result = run("tagger", "--model", tmp_path, *site.options, *options)
    assert result.exit_code == 1
    assert message in result.stderr
