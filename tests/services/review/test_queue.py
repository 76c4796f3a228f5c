"""The queue that the trainer works out, and `audit --csv`."""

import csv
import io
import json

import pytest

from tagstream_services.store.queue import QUEUE, read_queue
from tagstream_services.store.store import Store
from tests.fixtures.models import SAMPLE
from tests.fixtures.services import run

HISTORY = [json.loads(line) for line in (SAMPLE / "history.jsonl").read_text("utf-8").splitlines()]
FLAT = "Why does my back tube keep going flat?"
PLANTED = [
    {"id": "untagged", "title": f'=HYPERLINK("x") {FLAT}', "tags": []},
    {"id": "wrong", "title": "A thorn gave me a puncture, how do I patch the tube?", "tags": ["locks"]},
    {"id": "applied", "title": "My disc brakes squeal in the wet", "tags": ["brakes"], "auto_tags": ["brakes"]},
]
EXPECTED = {
    ("untagged", "untagged", "punctures"),
    ("mistake", "wrong", "locks"),
    ("omission", "wrong", "punctures"),
    ("unconfirmed", "applied", "brakes"),
}


@pytest.mark.slow
def test_the_trainer_queues_from_held_out_scores_and_keeps_no_text(in_folder):
    store = Store(str(in_folder.path / "store"))

    def queued():
        result = run("trainer", "--once", "--preset", "fast", "--epochs", 1, *in_folder.options)
        assert result.exit_code == 0, result.output
        return {(found.kind, found.id, found.tag) for found in read_queue(store).findings}

    in_folder.send_all("decisions", [*HISTORY[:100], PLANTED[1], *HISTORY[100:]])
    assert ("mistake", "wrong", "locks") in queued()
    # The ranker is kept now, so the new questions are scored by the model before.
    twins = [
        {"id": f"twin-{n}", "title": f"A {thing} in my tire", "tags": ["puncture"]}
        for n, thing in enumerate(["nail", "pin"])
    ]
    in_folder.send_all("decisions", [*PLANTED[::2], *twins])
    assert queued() >= EXPECTED
    assert [{"puncture", "punctures"}] == [{p.name, p.into} for p in read_queue(store).proposals if p.score >= 0.9]
    assert not any(question["title"].encode() in store.read_object(QUEUE) for question in HISTORY + PLANTED[1:])
    in_folder.send("decisions", {"id": "wrong", "tags": ["punctures"]})
    assert "wrong" not in {question for _, question, _ in queued()}


def test_the_queue_for_a_spreadsheet_has_titles_and_no_formula(model, tmp_path):
    (tmp_path / "questions").write_text("\n".join(map(json.dumps, PLANTED)))
    result = run("audit", "--csv", "--model", model, tmp_path / "questions")
    rows = list(csv.DictReader(io.StringIO(result.stdout_bytes.decode("utf-8-sig"))))
    assert {(row["kind"], row["id"], row["tag"]) for row in rows} >= EXPECTED
    assert rows[0]["title"] == f"'{PLANTED[0]['title']}"
