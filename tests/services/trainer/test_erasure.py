import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from tagstream_services.history.guards import HistoryError
from tagstream_services.store.dataset import OLDER, read_ids
from tagstream_services.store.operations import holds_erased
from tagstream_services.trainer import candidate
from tests.fixtures.folder_site import on_both
from tests.fixtures.kafka import fresh_cluster
from tests.fixtures.site import Site
from tests.fixtures.trainer import HISTORY, LATER, Trainer, flood, question_ids

PRIVATE = {"id": "private", "title": "My neighbour Zebulon took my bike", "tags": ["zebulon"], "author": "ann"}


def traces(folder, word):
    files = [path for path in folder.rglob("*") if path.is_file() and "encoders" not in path.parts]
    contents = {
        path: gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files
    }
    return [path for path, content in contents.items() if word in content.lower()]


def cached(trainer, question_id):
    with closing(sqlite3.connect(trainer.cache / "vectors.sqlite")) as cache:
        query = "SELECT count(*) FROM owners JOIN vectors USING (key) WHERE id = ?"
        return cache.execute(query, [question_id]).fetchone()[0]


@on_both
def test_erasure_neither_waits_for_the_gate_nor_waives_it(trained, broker, tmp_path):
    site, export = trained.site, tmp_path / "export.jsonl"
    export.write_text(json.dumps(PRIVATE))
    site.send("decisions", PRIVATE)
    holding = trained.run().version
    before = question_ids(trained.live_folder())
    assert cached(trained, "private")
    site.send_all("decisions", flood())
    rejected = trained.run()
    assert rejected.outcome == "rejected"

    assert "erased 1 question\n" in trained.command("forget", "--author", "ann")
    assert question_ids(trained.live_folder()) == before - {"private"}
    assert not cached(trained, "private")
    assert "holds erased" in trained.command("models", "rollback", holding, exit_code=1)
    assert traces(tmp_path / "store", b"zebulon")
    purged = trained.command("models", "purge")
    assert purged.split() == ["deleted", holding, "deleted", rejected.version]
    assert not traces(tmp_path / "store", b"zebulon")

    # Neither an old export nor the site's own backend brings it back.
    assert "sent 0" in trained.command("send", "--to", "decisions", "--overwrite", export)
    site.send("decisions", PRIVATE)
    assert trained.run().outcome == "rejected"
    assert site.read("decisions")[-1][:2] == (b"private", None)
    assert traces(tmp_path, b"zebulon") == [export]

    # Nor does restoring an old backup into a new cluster.
    restored = Trainer(Site(fresh_cluster(broker)), tmp_path, trained.cache)
    trained.command("models", "rollback", trained.state.live)
    restored.command("send", "--to", "decisions", export)
    assert restored.run().outcome == "pinned"
    assert restored.command("history") == ""


@on_both
def test_a_pinned_version_is_rebuilt_and_stays_pinned(trained):
    first = trained.state.live_version()
    ids = read_ids(trained.store, first)
    learnt, held_out = min(ids.trained), min(ids.held_out)
    trained.command("models", "rollback", first.name)
    trained.site.send_all("decisions", LATER)
    trained.command("forget", learnt, held_out)
    state = trained.state
    assert (state.pinned, state.live_version().verdict) == (True, "rebuilt")
    assert question_ids(trained.live_folder()) == ids.trained - {learnt}
    older = gzip.decompress(b"".join(trained.store.read(state.live_version(), OLDER))).splitlines()
    assert {json.loads(line)["id"] for line in older} == ids.held_out - {held_out}
    assert trained.run().outcome == "pinned"


def test_a_question_deleted_earlier_is_erased_from_the_ranker_that_was_kept(trained):
    gone = min(read_ids(trained.store, trained.state.live_version()).trained)
    trained.site.send("decisions", None, key=gone)
    trained.run()
    kept = trained.live_tagger().manifest
    assert kept.ranker_questions == kept.questions + 1
    trained.command("forget", gone)
    assert trained.live_tagger().manifest.ranker_questions == kept.questions


def test_an_erasure_during_a_training_discards_it_and_the_trainer_finishes_the_erasure(trained, monkeypatch):
    gone = min(read_ids(trained.store, trained.state.live_version()).trained)
    trained.site.send_all("decisions", LATER[:2])
    upload = candidate.upload

    def overtaken(*arguments, **options):
        # As a `forget` leaves it that is killed after its first step.
        trained.store.update(lambda state: setattr(state, "erased", [gone]))
        upload(*arguments, **options)

    monkeypatch.setattr(candidate, "upload", overtaken)
    assert trained.run().outcome == "superseded"
    state = trained.state
    assert [version.verdict for version in state.versions] == ["accepted", "rebuilt"]
    assert not holds_erased(trained.store, state, state.live_version())


def test_a_model_published_by_hand_is_rebuilt_once_the_topic_has_its_history(trainer, small_model):
    learnt = question_ids(small_model)
    gone = min(learnt)
    trainer.command("models", "publish", small_model)
    assert "cannot be rebuilt" in trainer.command("forget", gone, exit_code=1)
    with pytest.raises(HistoryError, match="cannot be rebuilt"):
        trainer.run()
    # The topic lends its text, but a flood of retags must not get past the gate that way.
    trainer.site.send_all("decisions", [decision | {"tags": ["casino"]} for decision in HISTORY])
    trainer.command("forget", gone)
    assert question_ids(trainer.live_folder()) == learnt - {gone}
    vocabulary = trainer.live_tagger().vocabulary
    assert (bool(vocabulary.info("folding-bikes")), bool(vocabulary.info("casino"))) == (True, False)
    assert "erased questions" in trainer.command("models", "publish", small_model, exit_code=1)


def test_a_mistyped_author_erases_nothing(trained):
    message = trained.command("forget", HISTORY[0]["id"], "--author", "nobody", exit_code=1)
    assert "nothing was erased" in message
    assert trained.state.erased == []
