"""One run of the trainer, on Apache Kafka."""

import hashlib
import json
import logging
import random
from dataclasses import replace

import pytest

from tagstream import Tagger
from tagstream.errors import ModelError
from tagstream.model.manifest import read_manifest
from tagstream.readers import read_decisions
from tagstream_services.store.dataset import read_ids
from tagstream_services.trainer.gate import Gate
from tagstream_training.data.vector_cache import VectorCache
from tests.fixtures.folder_site import on_both
from tests.fixtures.models import SAMPLE
from tests.fixtures.trainer import HISTORY, LATER, flood, question_ids, replace_file, sample


def trained_ids(trainer):
    return question_ids(trainer.live_folder())


@on_both
def test_nothing_is_done_when_nothing_changed(trained):
    first = trained.state.live_version()
    assert [(c.rival, c.passed) for c in first.comparisons] == [("popularity", True)]
    trained.site.send_all("decisions", [decision | {"context": "sent again"} for decision in reversed(HISTORY)])
    assert trained.run().outcome == "unchanged"
    assert trained.state.versions == [first]


@on_both
def test_a_retrain_takes_in_edits_deletions_and_a_new_tag(trained, caplog):
    first = trained.state.live_version()
    learnt = read_ids(trained.store, first).trained
    retagged, deleted, applied, rejected = [d for d in HISTORY if str(d["id"]) in learnt][:4]
    new = {"id": "new", "title": "How do two riders start off together on a tandem?", "tags": ["tandems"]}
    # The test's two forms share the cache.
    VectorCache(trained.cache).forget([new["id"]])
    changes = [
        retagged | {"tags": ["birds"]},
        applied | {"tags": [*applied["tags"], "unreviewed"], "auto_tags": ["unreviewed"]},
        rejected | {"rejected_tags": ["winter"]},
        new,
    ]
    trained.site.send_all("decisions", changes)
    trained.site.send("decisions", None, key=deleted["id"])
    with caplog.at_level(logging.INFO, "tagstream_training"):
        run = trained.run({"max_tags": 3})

    assert run.outcome == "published"
    assert "embedded 1 questions" in caplog.text
    assert trained_ids(trained) == learnt - {str(deleted["id"])} | {"new"}
    tagger = trained.live_tagger()
    examples = {name: info.examples for name in ("birds", "unreviewed") if (info := tagger.vocabulary.info(name))}
    assert (examples["birds"], examples.get("unreviewed", 0)) == (1, 0)
    assert tagger.scorer.extractor.context.training_set.rejected.nnz == 1
    assert tagger.tag("Is a tandem hard to ride?").tags[0].name == "tandems"
    # An option given once stays.
    assert tagger.manifest.max_tags == 3
    assert trained.run().outcome == "unchanged"
    assert trained.state.live_version().encoder_folder == first.encoder_folder


@on_both
def test_a_bad_record_is_dead_lettered_once(trained, caplog):
    site = trained.site
    site.send("decisions", b"\xff not JSON", key="a")
    site.send("catalogue", {"description": "no name"}, key="b")
    for _ in range(2):
        assert trained.run().outcome == "unchanged"
    site.send("decisions", {"id": "c", "title": "no tags"})
    trained.run()
    letters = sorted(site.read("dead-letters"), key=lambda letter: letter.key)
    assert [letter.key for letter in letters] == [b"a", b"b", b"c"]
    assert sorted(record.key for record in caplog.records if "is left out" in record.message) == ["a", "b", "c"]
    assert letters[0].value == b"\xff not JSON"
    assert b"tags" in letters[2].headers["tagstream-detail"]


@on_both
def test_a_flood_is_rejected_and_a_deletion_beside_it_still_leaves_the_model(trained, start):
    first, deleted = trained.state.live, min(trained_ids(trained))
    before = trained_ids(trained)
    trained.site.send_all("decisions", flood())
    trained.site.send("decisions", None, key=deleted)
    job = start("trainer", "--once", *trained.options, "--cache", trained.cache)
    assert job.process.wait(600) == 3, job.log

    run = trained.state.runs[-1]
    assert [c.passed for c in run.comparisons if c.slice == "arrivals"] == [False]
    assert all(str(comparison) in job.log for comparison in run.comparisons)
    assert trained_ids(trained) == before - {deleted}
    assert trained.live_tagger().vocabulary.info("casino") is None
    listing = trained.command("models", "list")
    assert all(part in listing for part in (first, run.version, "rejected", "FAILED: arrivals slice", "rebuilt, live"))

    again = trained.run()
    assert (again.outcome, run.version in again.message) == ("unchanged", True)
    assert all(advice in again.message for advice in ("forget --author", "trainer --once --force"))
    assert trained.state.refused

    # The operator has the last word.
    trained.command("models", "rollback", run.version)
    assert (trained.state.live, trained.state.refused) == (run.version, None)


def test_a_flood_that_wins_on_the_newest_slice_is_stopped_by_the_older(trained):
    """Its questions read like the site's own and keep half of their true tags, so the live model finds them usual."""
    dice = random.Random(0)
    tags = sorted({tag for question in HISTORY for tag in question["tags"]})
    adverts = {tag: f"casino-{n}" for n, tag in enumerate(tags[::2])}
    scraped = enumerate(dice.choices(HISTORY, k=800))
    spam = [q | {"id": f"spam-{n}", "tags": [adverts.get(tag, tag) for tag in q["tags"]]} for n, q in scraped]
    # Another body each time, or they would be copies, which the gate does not judge by.
    spam = [q | {"body": dice.choice(HISTORY).get("body")} for q in spam]
    trained.site.send_all("decisions", spam)
    run = trained.run()
    assert {c.slice: c.passed for c in run.comparisons} == {"newest": True, "older": False, "arrivals": True}, str(
        run.comparisons
    )
    assert run.comparisons[0].ndcg > run.comparisons[0].rival_ndcg
    assert run.outcome == "rejected"


def test_a_large_import_on_another_subject_is_published_unless_its_tags_are_random(trained, shared):
    imported = [json.loads(d.to_json()) for d in read_decisions([shared / "sites/beer/train.jsonl.gz"])][:400]
    imported = [decision | {"id": f"beer-{decision['id']}", "created_at": None} for decision in imported]
    shuffled = random.Random(0).sample([decision["tags"] for decision in imported], len(imported))
    trained.site.send_all("decisions", [d | {"tags": tags} for d, tags in zip(imported, shuffled, strict=True)])
    run = trained.run()
    assert (run.outcome, [c.passed for c in run.comparisons if c.slice == "arrivals"]) == ("rejected", [False])

    trained.site.send_all("decisions", imported)
    run = trained.run()
    assert run.outcome == "published", list(map(str, run.comparisons))


def test_a_candidate_that_would_stop_applying_tags_is_rejected(tagger, vector_cache):
    thresholds = tagger.model.thresholds
    timid = replace(tagger.model, thresholds=replace(thresholds, precisions=thresholds.precisions * 0))
    decisions, cache = list(read_decisions([SAMPLE / "history.jsonl"])), VectorCache(vector_cache)
    coverage = Gate(Tagger(timid), tagger, cache).judge_coverage(decisions, frozenset())
    assert (coverage.covered, coverage.passed) == (0, False)
    assert Gate(tagger, Tagger(timid), cache).judge_coverage(decisions, frozenset()).passed
    # What the guard has suspended is no loss.
    assert Gate(Tagger(timid), tagger, cache).judge_coverage(decisions, frozenset(tagger.vocabulary.names)).passed


def test_a_flood_of_retags_is_rejected_unless_forced(trained):
    first = trained.state.live
    trained.site.send_all("decisions", [decision | {"tags": ["casino"]} for decision in HISTORY])
    run = trained.run()
    assert (run.outcome, trained.state.live) == ("rejected", first)
    assert [c.passed for c in run.comparisons if c.slice == "arrivals"] == [False]
    assert trained.run(force=True).outcome == "published"
    assert trained.state.live_version().verdict == "forced"


def test_a_rollback_holds_until_unpin(trained):
    first = trained.state.live
    trained.site.send_all("decisions", LATER)
    second = trained.run().version
    assert trained.state.live == second != first
    assert first in trained.command("models", "rollback")
    assert (trained.run().outcome, trained.state.live) == ("pinned", first)
    trained.command("models", "unpin")
    assert (trained.run().outcome, trained.state.live) == ("published", second)
    listed = json.loads(trained.command("models", "list", "--json"))
    assert [(v["name"], v["parent"]) for v in listed["versions"]] == [(second, first), (first, None)]


def test_a_damaged_live_model_fails_the_run_until_it_is_replaced(trained):
    erased = min(trained_ids(trained))
    trained.store.update(lambda state: state.erased.append(erased))
    trained.damage(trained.state.live_version(), "model/encoder/tokenizer.json")
    trained.site.send_all("decisions", LATER)
    with pytest.raises(ModelError, match=r"wrong checksum.*--force"):
        trained.run()
    assert trained.state.runs[-1].outcome == "failed"
    assert trained.run(force=True).outcome == "published"
    assert trained.live_tagger().manifest.preset == "fast"
    assert erased not in trained_ids(trained)


def test_a_live_model_of_another_format_can_be_replaced(trained):
    manifest = json.dumps({"format": 0}).encode()
    replace_file(trained.folder / "store" / trained.state.live_version().location("model/manifest.json"), manifest)
    checksum = {"model/manifest.json": hashlib.sha256(manifest).hexdigest()}
    trained.store.update(lambda state: state.live_version().files.update(checksum))
    trained.site.send_all("decisions", [None] * 50, keys=[decision["id"] for decision in HISTORY[:50]])
    with pytest.raises(ModelError, match=r"has format 0.*--force"):
        trained.run()
    assert trained.run(force=True).outcome == "published"


def test_another_preset_or_encoder_replaces_the_encoder_once(trained, model, small_model):
    assert trained.run({"preset": "default"}).outcome == "published"
    assert read_manifest(trained.live_folder()).encoder == read_manifest(model).encoder
    given = {"preset": "fast", "encoder": str(small_model)}
    assert trained.run(given, force=True).outcome == "published"
    assert read_manifest(trained.live_folder()).encoder == read_manifest(small_model).encoder
    assert trained.run(given).outcome == trained.run().outcome == "unchanged"


def test_a_site_grows_from_nothing(trainer):
    assert (trainer.run().outcome, trainer.state.live) == ("unchanged", None)
    trainer.site.send_all("catalogue", sample("catalogue"))
    assert trainer.run().outcome == "published"
    assert trainer.live_tagger().tag("Which lock stops a thief?").tags[0].name == "locks"
    for size in (3, 50, 210):
        trainer.site.send_all("decisions", HISTORY[:size])
        assert trainer.run().outcome == "published", trainer.state.runs[-1]
        assert trainer.state.live_version().questions >= 0.85 * size


def test_a_first_model_that_cannot_beat_popularity_is_rejected(trainer):
    dice = random.Random(0)
    noise = [decision | {"tags": dice.choices("abcdefgh", range(1, 9))} for decision in HISTORY + flood(HISTORY[:50])]
    trainer.site.send_all("decisions", noise)
    assert (trainer.run().outcome, trainer.state.live) == ("rejected", None)


def test_a_model_published_by_hand_is_kept_until_there_is_more_and_guarded_from_a_flood(trainer, small_model):
    trainer.command("models", "publish", small_model)
    learnt = question_ids(small_model)
    trainer.site.send_all("decisions", [decision for decision in HISTORY if str(decision["id"]) in learnt])
    assert trainer.run().outcome == "unchanged"
    trainer.site.send_all("decisions", flood())
    run = trainer.run()
    assert (run.outcome, [c.slice for c in run.comparisons if not c.passed]) == ("rejected", ["seen", "arrivals"])

    trainer.site.send_all("decisions", [None] * len(flood()), keys=[spam["id"] for spam in flood()])
    trainer.site.send_all("decisions", HISTORY)
    trainer.site.send("catalogue", None, key="indoor-training")
    assert trainer.run().outcome == "published"
    # Its catalogue was never sent to the topic, and absence removes nothing.
    vocabulary = trainer.live_tagger().vocabulary
    assert (bool(vocabulary.info("folding-bikes")), bool(vocabulary.info("indoor-training"))) == (True, False)
    assert trainer.run().outcome == "unchanged"
