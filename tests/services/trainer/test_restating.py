"""Retags and deletions outlast compaction."""

import asyncio
import json
import random
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest

from tagstream.errors import InputError
from tagstream_services.history import restating
from tagstream_services.history.decisions import read_history
from tagstream_services.history.ledger import DecisionLedger
from tagstream_services.kafka.cluster import BrokerError
from tagstream_services.kafka.specs import TOPICS
from tagstream_services.store.dataset import TRAINED, read_ids, read_records
from tagstream_services.trainer import run
from tests.fixtures.services import wait_for
from tests.fixtures.trainer import HISTORY, question_ids

BY_ID = {str(decision["id"]): decision for decision in HISTORY}


def compact(site, name="decisions"):
    """Until each key has one record."""
    site.alter(name, {"segment.ms": 100, "min.cleanable.dirty.ratio": 0, "max.compaction.lag.ms": 100})

    def compacted():
        # Only a closed segment is cleaned, and only a new record closes one.
        site.send(name, None, key="filler")
        keys = [message.key for message in site.read(name) if message.key != b"filler"]
        return len(keys) == len(set(keys))

    wait_for(compacted, 240)


def backup(trainer):
    lines = trainer.command("history").splitlines()
    return {decision["id"]: decision for decision in map(json.loads, lines)}


def settle(site):
    history = asyncio.run(read_history(site.topics))
    asyncio.run(restating.restate(site.topics, "decisions", history.decisions))


def test_retags_and_connects_tombstones_reach_the_model_and_outlast_compaction(trained):
    site = trained.site
    from_store, from_topic, spoilt, deleted, *_ = sorted(read_ids(trained.store, trained.state.live_version()).trained)
    site.send("decisions", {"id": from_store, "tags": ["first"]})
    compact(site)
    assert backup(trained)[from_store]["title"] == BY_ID[from_store]["title"]
    site.alter("decisions", {"max.compaction.lag.ms": 10**9, "segment.ms": 10**9})

    site.send_all("decisions", [{"id": from_topic, "tags": ["second"]}, {"id": "unknown", "tags": ["third"]}])
    site.send("decisions", b"not JSON", key=spoilt)
    envelope = json.dumps({"schema": {"type": "struct"}, "payload": {"id": deleted}})
    site.send_all("decisions", [None, None], keys=[envelope, '{"post": 1}'])
    site.send("catalogue", None, key='{"name": "Chain"}')
    before = backup(trained)
    assert trained.run(force=True).outcome == "published"

    assert deleted not in question_ids(trained.live_folder())
    learnt = {d.id: (d.title, d.tags) for d in read_records(trained.store, trained.state.live_version(), TRAINED)}
    assert learnt[from_store] == (BY_ID[from_store]["title"], ["first"])
    assert learnt[from_topic] == (BY_ID[from_topic]["title"], ["second"])
    letters = {letter.key: letter.headers["tagstream-detail"] for letter in site.read("dead-letters")}
    assert letters.keys() == {b"unknown", spoilt.encode(), b'{"post": 1}'}
    assert b"has no text" in letters[b"unknown"]
    assert TOPICS["dead-letters"].settings(1).items() <= site.settings("dead-letters").items()

    compact(site)
    compact(site, "catalogue")
    values = {message.key.decode(): message.value for message in site.read("decisions")}
    assert values[deleted] is None
    assert all(BY_ID[name]["title"] == json.loads(values[name])["title"] for name in (from_store, from_topic, spoilt))
    assert [message.value for message in site.read("catalogue") if message.key == b"chain"] == [None]
    assert backup(trained) == before
    assert trained.run().outcome == "unchanged"
    assert len(site.read("dead-letters")) == 3


def test_a_record_that_the_site_writes_meanwhile_wins(site):
    site.send_all("decisions", [HISTORY[0], {"id": HISTORY[0]["id"], "tags": ["stale"]}])
    history = asyncio.run(read_history(site.topics))
    site.send("decisions", HISTORY[0] | {"title": "Edited", "tags": ["newest"]})
    asyncio.run(restating.restate(site.topics, "decisions", history.decisions))
    *_, overtaken, last = site.read("decisions")
    assert (overtaken.json["tags"], last.json["tags"], last.json["title"]) == (["stale"], ["newest"], "Edited")


def test_an_old_tombstone_is_written_again_before_it_expires(site):
    site.send("decisions", None, key="old", timestamp=int((time.time() - 400 * 86_400) * 1000))
    site.send("decisions", None, key="new")
    settle(site), settle(site)
    assert [message.key for message in site.read("decisions")] == [b"old", b"new", b"old"]


def test_forget_clears_every_key_that_holds_the_question(trainer):
    trainer.site.send("decisions", HISTORY[0] | {"id": 42}, key='{"id": 42}')
    trainer.command("forget", 42)
    assert {message.key: message.value for message in trainer.site.read("decisions")} == {
        b'{"id": 42}': None,
        b"42": None,
    }


def test_a_trainer_that_may_not_restate_does_its_run_and_then_fails(trainer, monkeypatch):
    async def refused(*_):
        raise BrokerError("cannot write")

    monkeypatch.setattr(run, "restate", refused)
    with pytest.raises(BrokerError, match="outlast compaction"):
        trainer.run()
    assert [one.outcome for one in trainer.state.runs] == ["unchanged", "failed"]


def read_log(log):
    ledger = DecisionLedger()
    for record in log:
        with suppress(InputError):
            ledger.apply(record)
    return ledger


def random_record(chance):
    name = chance.choice("12")
    whole = {"id": name, "title": f"text {chance.random()}", "tags": [str(chance.random())]}
    value = chance.choice([whole, whole, whole | {"title": ""}, {"id": name, "title": "no tags"}, None])
    key = chance.choice([name, f'{{"id": {name}}}'])
    return SimpleNamespace(key=key.encode(), value=value and json.dumps(value).encode(), headers=())


def test_however_the_site_and_the_trainer_interleave_compaction_keeps_what_the_site_meant():
    for seed in range(2000):
        chance, log, sites_own = random.Random(seed), [], []

        def append(record, *logs):
            place = {"partition": 0, "offset": len(logs[0]), "timestamp": 0}
            for one in logs:
                one.append(SimpleNamespace(key=record.key, value=record.value, headers=record.headers, **place))

        for arrivals in [chance.randrange(4) for _ in range(4)] + [0, 0]:
            ledger = read_log(log)
            for _ in range(arrivals):
                append(random_record(chance), log, sites_own)
            for name in sorted(ledger.unsettled):
                for restatement in restating._restatements("decisions", ledger, name):
                    append(restatement, log)
        meant, compacted = read_log(sites_own), [r for r in log if r is next(o for o in log[::-1] if o.key == r.key)]
        kept = read_log(compacted)
        assert (kept.entries, kept.deleted) == (meant.entries, meant.deleted), seed
        assert not read_log(log).unsettled, seed
        assert not [r for r in compacted if r.value and json.loads(r.value)["id"] in meant.deleted], seed
