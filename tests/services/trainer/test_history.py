"""The history is the site's asset: its guards, its backup, and what compaction leaves of it."""

import json

import pytest

from tagstream_services.history.guards import HistoryError
from tests.fixtures.folder_site import on_both
from tests.fixtures.kafka import fresh_cluster
from tests.fixtures.models import SAMPLE
from tests.fixtures.services import wait_for
from tests.fixtures.site import Site
from tests.fixtures.trainer import HISTORY, LATER, Trainer


@pytest.mark.parametrize("topic", ["decisions", "catalogue"])
def test_a_topic_that_will_expire_is_refused(trained, topic):
    trained.site.alter(topic, {"cleanup.policy": "compact,delete", "retention.ms": 86_400_000})

    def refusal():
        try:
            trained.run()
        except HistoryError as error:
            return str(error)
        return None

    message = wait_for(refusal)
    assert f"--topic {trained.site.cluster.topic(topic)} --add-config cleanup.policy=compact" in message
    assert trained.run(accept_expiry=True).outcome == "unchanged"


@on_both
def test_a_history_that_has_shrunk_is_refused_even_if_refilled(trained):
    first = trained.state.live
    trained.site.send_all("decisions", [None] * 70, keys=[decision["id"] for decision in HISTORY[:70]])
    trained.site.send_all("decisions", [d | {"id": f"again-{d['id']}"} for d in HISTORY[:70]])
    with pytest.raises(HistoryError, match=r"70 of the 210 decisions.*--accept-shrink"):
        trained.run()
    assert trained.state.live == first
    # The live model knows these questions by heart, which must not count against the candidate.
    assert trained.run(accept_shrink=True).outcome == "published"
    assert trained.run().outcome == "unchanged"


def test_a_model_published_by_hand_is_not_replaced_by_one_of_a_few_decisions(trainer, small_model):
    trainer.command("models", "publish", small_model)
    trainer.site.send_all("decisions", LATER)
    with pytest.raises(HistoryError, match="send --to decisions"):
        trainer.run()


@on_both
def test_a_backup_restores_a_lost_cluster(trained, broker, tmp_path):
    odd = {
        "id": "odd",
        "title": "  Is &amp; or <b> shown, in 中文?",
        "body": "two\r\nlines\u2028",
        "tags": ["a b", "c,d", "3.10"],
        "auto_tags": ["a b"],
        "rejected_tags": ["e"],
        "suggested_tags": ["a b", "e"],
        "model_version": "007",
        "author": "null",
        "created_at": "2024-05-06T07:08:09.123456+02:00",
    }
    trained.site.send_all("decisions", [odd, HISTORY[0] | {"tags": ["retagged"]}])
    trained.site.send("decisions", None, key=HISTORY[1]["id"])
    restored = Trainer(Site(fresh_cluster(broker)), tmp_path, trained.cache)
    with pytest.raises(HistoryError, match="shrunk"):
        restored.run()
    for topic in ("decisions", "catalogue"):
        backup = tmp_path / f"{topic}.jsonl"
        trained.command("history", "--of", topic, "--out", backup)
        assert not backup.stat().st_mode & 0o007
        assert "is empty" in restored.command("history", "--of", topic, "--out", backup, exit_code=1)
        restored.command("send", "--to", topic, backup)
        assert restored.command("history", "--of", topic) == backup.read_bytes().decode()
    lines = [json.loads(line) for line in (tmp_path / "decisions.jsonl").read_bytes().splitlines()]
    assert (len(lines), lines[-1]["tags"], lines[-2]["title"]) == (len(HISTORY), ["retagged"], odd["title"])


def test_compaction_changes_nothing_and_an_old_export_undoes_nothing(trained):
    site, retagged, deleted = trained.site, HISTORY[0] | {"tags": ["retagged"]}, HISTORY[1]
    site.send_all("decisions", [*HISTORY, retagged, *LATER])
    site.send("decisions", None, key=deleted["id"])
    assert trained.run().outcome == "published"
    before = trained.command("history")

    site.alter("decisions", {"segment.ms": 100, "min.cleanable.dirty.ratio": 0, "max.compaction.lag.ms": 100})

    def compacted():
        # Only a closed segment is cleaned, and only a new record closes one.
        site.send("decisions", LATER[-1])
        return sum(message.key != str(LATER[-1]["id"]).encode() for message in site.read("decisions")) < 232

    wait_for(compacted, 240)
    assert "sent 0" in trained.command("send", "--to", "decisions", SAMPLE / "history.jsonl")
    assert trained.command("history") == before
    assert trained.run().outcome == "unchanged"
