import asyncio
import json

import pytest

from tagstream import limits
from tagstream_services.history.decisions import send_erasures
from tests.fixtures.services import run


@pytest.fixture
def send(site, tmp_path):
    def send(to, rows, *options):
        lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        (tmp_path / "rows.jsonl").write_text("\n".join(lines))
        return run("send", "--to", to, tmp_path / "rows.jsonl", *site.options, *options)

    return send


def decision(number, tag):
    return {"id": number, "title": f"question {number}", "tags": [tag]}


def last_tags(site):
    return {message.key.decode(): message.value and message.json["tags"][0] for message in site.read("decisions")}


def test_a_question_without_tags_is_sent_only_if_asked_for(site, send):
    rows = [decision(1, "a"), decision(2, "a") | {"tags": []}]
    send("decisions", rows)
    assert [message.json["tags"] for message in site.read("decisions")] == [["a"]]
    send("decisions", rows, "--keep-untagged")
    assert [message.json["tags"] for message in site.read("decisions")] == [["a"], []]


def test_questions_are_keyed_by_id_and_keep_their_tags_unless_told(site, send):
    assert send("questions", [decision(1, "a")]).stdout.startswith("sent 1 to")
    send("questions", [decision(2, "a")], "--without-tags", "--output-topic", "archive")
    assert [(m.key, m.json) for m in site.read("questions")] == [(b"1", decision(1, "a") | {"id": "1"})]
    assert [(m.key, m.json) for m in site.read("archive")] == [(b"2", {"id": "2", "title": "question 2"})]


def test_an_old_export_undoes_no_retag_deletion_or_erasure(site, send):
    site.send("decisions", decision(1, "retagged"))
    site.send("decisions", None, key=2)
    asyncio.run(send_erasures(site.topics, ["3"]))
    export = [decision(number, "old") for number in (1, 2, 3, 4)]
    assert "left out 3" in send("decisions", export).stdout
    assert last_tags(site) == {"1": "retagged", "2": None, "3": None, "4": "old"}
    assert "left out 1" in send("decisions", export, "--overwrite").stdout
    assert last_tags(site) == {"1": "old", "2": "old", "3": None, "4": "old"}


def test_a_row_without_text_never_replaces_a_text_and_an_export_completes_a_retag(site, send):
    site.send_all("decisions", [decision(1, "old"), {"id": 2, "tags": ["retagged"]}])
    assert "sent 1" in send("decisions", [decision(1, "export"), decision(2, "export")]).stdout
    retags = [{"id": 1, "title": "", "tags": ["new"]}, {"id": 3, "title": "", "tags": ["new"]}]
    assert "1 have no text" in send("decisions", retags, "--overwrite").stdout
    last = {message.key: (message.json.get("title"), *message.json["tags"]) for message in site.read("decisions")}
    assert last == {b"1": ("question 1", "new"), b"2": ("question 2", "retagged"), b"3": (None, "new")}


def test_a_file_larger_than_one_window_keeps_its_order(site, send):
    send("decisions", [decision(number % 4000, f"t{number}") for number in range(4500)])
    assert [message.json["tags"] for message in site.read("decisions")] == [[f"t{n}"] for n in range(4500)]


def test_good_rows_are_delivered_before_a_bad_one_is_reported(site, send):
    result = send("decisions", [decision(1, "a"), "{broken", decision(2, "b")])
    assert result.exit_code == 1
    assert last_tags(site) == {"1": "a", "2": "b"}


def test_a_body_too_long_for_the_broker_is_cut(site, send):
    assert send("decisions", [decision(1, "a") | {"body": "word " * 300_000}]).exit_code == 0
    assert len(site.read("decisions")[0].json["body"]) <= limits.RAW_BODY_CHARS


def test_a_catalogue_is_keyed_by_name_and_refused_whole_on_a_cycle(site, send):
    cycle = send("catalogue", [{"name": "a", "parents": ["b"]}, {"name": "b", "parents": ["a"]}])
    assert (cycle.exit_code, "cycle" in cycle.stderr) == (1, True)
    send("catalogue", [{"name": "c++", "blocked": True}])
    assert [(m.key, m.json) for m in site.read("catalogue")] == [(b"c++", {"name": "c++", "blocked": True})]


def test_a_refused_send_fails_and_names_the_topic(site, send):
    site.create("questions", settings={"max.message.bytes": "1"})
    result = send("questions", [decision(1, "a")])
    assert result.exit_code == 1
    assert f"cannot write to {site.cluster.topic('questions')}" in result.stderr
