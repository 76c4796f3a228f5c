"""Real workers that follow a store and the catalogue, on Apache Kafka."""

import signal
import sys
import threading

import psutil
import pytest

from tagstream import Policy, Tagger
from tagstream.evidence.neighbours import Neighbours
from tagstream.scoring.holdout import apply_holdout
from tagstream_services.live.model import live_tagger
from tagstream_services.live.source import ModelSource
from tagstream_services.store import operations
from tagstream_services.store.store import Store
from tests.faults.load import Load
from tests.faults.records import questions
from tests.fixtures.models import SAMPLE
from tests.fixtures.services import wait_for
from tests.fixtures.trainer import Stream, renamed, sample


@pytest.fixture
def stream(trained, start):
    return Stream(trained.site, trained.store, start).wait_until_serving(trained.state.live)


def test_a_change_of_encoder_under_load_loses_nothing_and_mixes_nothing(site, s3_url, start, small_model, model):
    store, taggers = Store(s3_url), {t.version: t for t in (Tagger(m, threads=1) for m in (small_model, model))}
    assert len({tagger.encoder.fingerprint for tagger in taggers.values()}) == 2
    old = operations.publish(store, small_model)
    stream = Stream(site, store, start).wait_until_serving(old)
    with Load(site, seed=0) as load:
        site.read("suggestions", 20)
        new = operations.publish(store, model)
        stream.wait_until_serving(new)
        site.read("suggestions", until=lambda got: sum(m.json["model_version"] == new for m in got) >= 20)
    asked = {message.json["id"]: message.json for message in site.read("questions")}
    answers = site.answers(load.good)
    # Vectors of the old encoder, as if they had waited in the topic through the swap.
    stale = [m for m in site.read("vectors") if m.json["fingerprint"] == taggers[old].encoder.fingerprint][:10]
    count = len(site.read("suggestions", len(site.read("questions"))))
    site.send_all("vectors", [m.value for m in stale], [m.key for m in stale])
    late = site.read("suggestions", count + 10)

    assert {answer["model_version"] for answer in answers.values()} == {old, new}
    for version, tagger in taggers.items():
        given = {m.json["id"]: m.value for m in late if m.json["model_version"] == version}
        expected = tagger.tag_many(asked[name] for name in given)
        assert list(given.values()) == [apply_holdout(suggestion).to_json() for suggestion in expected]
    assert site.read("dead-letters") == []


def test_a_corrupt_model_or_a_lost_store_leaves_the_old_model_serving(stream, trained, small_model, tmp_path):
    first, folder = trained.state.live, tmp_path / "store"
    for worker in stream.workers:
        worker.process.send_signal(signal.SIGSTOP)
    operations.publish(trained.store, renamed(small_model, tmp_path / "second", "second"))
    trained.damage(trained.state.live_version(), "model/manifest.json")
    for worker in stream.workers:
        worker.process.send_signal(signal.SIGCONT)

    def assert_stale_and_serving(cause):
        for worker in stream.workers:
            worker.wait_for(lambda w=worker: w.metric("tagstream_model_load_failures_total", cause=cause))
            assert (worker.metric("tagstream_model_stale"), worker.get("/readyz")[0]) == (1, 200)
        assert stream.ask("Which lock stops a thief?")["model_version"] == first

    def wait_until_mended():
        for worker in stream.workers:
            worker.wait_for(lambda w=worker: not w.metric("tagstream_model_stale"))

    assert_stale_and_serving("model")
    assert first in trained.command("models", "rollback")
    wait_until_mended()
    assert stream.tagger.metric("tagstream_store_pinned") == 1

    folder.rename(tmp_path / "unmounted")
    assert_stale_and_serving("store")
    (tmp_path / "unmounted").rename(folder)
    wait_until_mended()
    assert stream.tagger.metric("tagstream_model_swaps_total") == 0

    # Publishing a sound copy replaces the damaged one, and a rollback swaps like any other change.
    trained.command("models", "publish", tmp_path / "second")
    assert stream.wait_until_serving("second").ask("Which lock?")["model_version"] == "second"
    trained.command("models", "rollback", first)
    assert stream.wait_until_serving(first).ask("Which lock?")["model_version"] == first


def test_a_tag_added_blocked_or_renamed_takes_effect_with_no_retraining(stream, trained, small_model, tmp_path):
    site = trained.site

    def names(title):
        return [tag["name"] for tag in stream.ask(title)["tags"]]

    tandem, lock = "How do two riders start off together on a tandem?", "Which lock stops a thief?"
    assert ("tandems" in names(tandem), names(lock)[0]) == (False, "locks")
    site.send("catalogue", b"not JSON", key="junk")
    site.send("catalogue", {"name": "tandems", "description": "Bicycles for two riders."})
    stream.tagger.wait_for(lambda: "tandems" in names(tandem))
    site.send("catalogue", {"name": "Security", "synonyms": ["locks"]})
    stream.tagger.wait_for(lambda: names(lock)[0] == "Security")
    site.send("catalogue", {"name": "Security", "synonyms": ["locks"], "blocked": True})
    stream.tagger.wait_for(lambda: {"Security", "locks"}.isdisjoint(names(lock)))
    assert stream.tagger.metric("tagstream_model_swaps_total") == 0

    # A model trained before the change does not undo it.
    stream.wait_until_serving(operations.publish(trained.store, renamed(small_model, tmp_path / "second", "second")))
    assert {"Security", "locks"}.isdisjoint(names(lock))
    site.send("catalogue", None, key="Security")
    stream.tagger.wait_for(lambda: names(lock)[0] == "locks")


def test_memory_returns_to_its_level_after_twenty_swaps(trainer, start, model, tmp_path):
    versions = [operations.publish(trainer.store, folder) for folder in (model, renamed(model, tmp_path / "b", "b"))]
    eager = (
        "from tagstream_services.live import follower; follower.POLL_SECONDS /= 20; import tagstream_services.__main__"
    )
    tagger = start("tagger", *trainer.options, program=(sys.executable, "-c", eager)).wait_ready()
    memory = psutil.Process(tagger.process.pid).memory_info

    def swap(number):
        version = versions[number % 2]
        trainer.store.update(lambda state: state.make_live(version))
        tagger.wait_for(lambda: tagger.metric("tagstream_model_info", version=version))
        trainer.site.send_all("vectors", [{"question": one} for one in questions(f"swap{number}", 5)])

    trainer.site.send_all("vectors", [{"question": one} for one in questions("first", 5)])
    trainer.site.read("suggestions", 5)
    level = memory().rss
    for number in range(20):
        swap(number)
    trainer.site.read("suggestions", 105)
    assert tagger.metric("tagstream_model_swaps_total") == 20
    # One copy of the encoder's weights, which is half of what one model that stayed would hold.
    allowed = (model / "encoder/int8.onnx").stat().st_size
    tagger.wait_for(lambda: memory().rss < level + allowed, 60)


def test_a_backfill_and_a_shadow_leave_the_live_stream_alone(stream, trained, start, small_model, tmp_path):
    site, live, archive = trained.site, trained.state.live, SAMPLE / "questions.jsonl"
    operations.publish(trained.store, renamed(small_model, tmp_path / "candidate", "candidate"))
    # Or a worker that still serves the old version could be about to swap this one in.
    stream.wait_until_serving("candidate")
    trained.command("models", "rollback", live)
    stream.wait_until_serving(live)

    trained.command("send", "--to", "questions", "--output-topic", "archive", "--without-tags", archive)
    start("embedder", *trained.options, "--input-topic", "archive", "--output-topic", "archive-vectors")
    start("tagger", *trained.options, "--input-topic", "archive-vectors", "--output-topic", "archive-tags")
    start("tagger", *trained.options, "--model-version", "candidate", "--output-topic", "shadow")
    site.send_all("questions", questions("live", 10))

    def answered(topic, count):
        return {(message.json["id"], message.json["model_version"]) for message in site.read(topic, count)}

    ids = [question["id"] for question in questions("live", 10)]
    assert answered("archive-tags", 30) == {(str(question["id"]), live) for question in sample("questions")}
    assert answered("shadow", 10) == {(name, "candidate") for name in ids}
    assert answered("suggestions", 10) == {(name, live) for name in ids}


def test_a_swap_prepares_the_evidence_once(trained, small_model, tmp_path, monkeypatch):
    threads, prepare = [], Neighbours.__init__

    def counted(*arguments):
        threads.append(threading.current_thread())
        prepare(*arguments)

    with live_tagger(ModelSource(store=trained.store.url, threads=1), Policy(), trained.site.topics) as live:
        assert live.wait(60)
        monkeypatch.setattr(Neighbours, "__init__", counted)
        trained.command("models", "publish", renamed(small_model, tmp_path / "next", "next"))
        wait_for(lambda: live.version == "next", what="the swap")
    # This thread's is the check that `publish` makes.
    assert len([thread for thread in threads if thread is not threading.current_thread()]) == 1
