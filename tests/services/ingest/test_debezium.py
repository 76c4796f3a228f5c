"""The steps of docs/ingest.md, as they stand there, on real PostgreSQL and real Debezium."""

import json
import random
import re
import shlex
import sys
from types import SimpleNamespace

import pytest

from tagstream.readers import read_decisions
from tests.broker.connect import connect, postgres
from tests.fixtures.data import ROOT
from tests.fixtures.kafka import fresh_cluster
from tests.fixtures.models import SAMPLE
from tests.fixtures.services import run, wait_for
from tests.fixtures.site import Site

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/ingest.md").read_text()
HISTORY = list(read_decisions([SAMPLE / "history.jsonl"]))
# PostgreSQL keeps a value apart from its row only if it is large once compressed.
LONG_BODY = " ".join(f"{random.Random(number).getrandbits(40):x}" for number in range(2000))
FLATTENED = {
    "slot.name": "flat",
    "publication.name": "flat",
    "transforms": "flat",
    "transforms.flat.type": "io.debezium.transforms.ExtractNewRecordState",
    "transforms.flat.add.fields": "op,source.ts_ms",
    "key.converter": "org.apache.kafka.connect.storage.StringConverter",
    "value.converter.schemas.enable": "false",
}


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def insert(database, title, body, tags):
    with database.transaction():
        query = "INSERT INTO questions (title, body) VALUES (%s, %s) RETURNING id"
        (number,) = database.execute(query, [title, body]).fetchone()
        for tag in tags:
            add_tag(database, number, tag)
    return str(number)


def add_tag(database, number, tag):
    database.execute("INSERT INTO tags (name) VALUES (%s) ON CONFLICT DO NOTHING", [tag])
    query = "INSERT INTO question_tags (question_id, tag_id) SELECT %s, id FROM tags WHERE name = %s"
    database.execute(query, [int(number), tag])


def decided(site, number, holds):
    """The question's last decision, once it is as wanted."""

    def last():
        own = [message for message in site.read("decisions") if message.key.decode() == number]
        return own and own[-1].value and holds(own[-1].json) and own[-1].json

    return wait_for(last, what=f"the decision on {number}")


def history_of(site):
    result = run("history", *site.options)
    assert result.exit_code == 0, result.output
    return {decision["id"]: decision for decision in map(json.loads, result.stdout.splitlines())}


def test_from_a_database_to_suggestions_and_back(site, start, light_model, tmp_path):
    own = f"site-{site.cluster.prefix.strip('.')}"
    with postgres() as database:
        database.execute(block("sql"))
        old = {insert(database, question.title, question.body, question.tags): question for question in HISTORY}
        connector = json.loads(block("json"))
        connector["config"] |= {"database.port": str(database.info.port), "topic.prefix": own}
        flattened = {"name": "flat", "config": connector["config"] | FLATTENED | {"topic.prefix": f"{own}-flat"}}
        _, *command = shlex.split(block("sh").replace("\\\n", "").replace(" site.", f" {own}."))
        # Before the connector, whose topics it has to wait for.
        ingest = start(*command, *site.options)
        with connect(tmp_path, site.cluster.brokers, connector, flattened):
            start("embedder", "--model", light_model, *site.options)
            start("tagger", "--model", light_model, "--auto-precision", 0.5, *site.options)
            expected = {number: set(question.tags) for number, question in old.items()}
            ingest.wait_for(lambda: {n: set(d["tags"]) for n, d in history_of(site).items()} == expected)
            assert site.read("questions") == []

            script = block("python").replace("port=5432", f"port={database.info.port}")
            script = script.replace("127.0.0.1:9092", site.cluster.brokers).replace("tagstream.", site.cluster.prefix)
            start("write-back", program=(sys.executable, "-c", script.replace("write-back", own)))
            new, applied = applies_and_takes_back(site, database)
            keeps_a_body_that_an_update_leaves_out(site, database)

            soft, hard = list(old)[:2]
            database.execute("UPDATE questions SET deleted_at = now() WHERE id = %s", [soft])
            database.execute("DELETE FROM questions WHERE id = %s", [hard])
            ingest.wait_for(lambda: not {soft, hard} & history_of(site).keys())
            reads_flattened_rows_alike(site, start, f"{own}-flat.public.questions", history_of(site))

    assert (ingest.stop(), site.read("dead-letters")) == (0, [])
    store = tmp_path / "store"
    trained = run("trainer", "--once", "--store", store, "--preset", "fast", "--epochs", 1, *site.options)
    assert trained.exit_code == 0, trained.output
    asked = json.dumps({"title": "Which one?", "allowed_tags": ["brand-new", applied]})
    (tmp_path / "asked").write_text(asked)
    assert "brand-new" in run("tag", "--store", store, tmp_path / "asked").stdout
    assert history_of(site)[new]["rejected_tags"] == [applied]


def applies_and_takes_back(site, database):
    # The holdout applies nothing to a few questions.
    numbers = [insert(database, question.title, question.body, []) for question in HISTORY[:10]]
    answers = site.answers(numbers)
    number = next(number for number in numbers if answers[number]["tags"][0]["auto_apply"])
    ours = [tag["name"] for tag in answers[number]["tags"] if tag["auto_apply"]]
    decided(site, number, lambda decision: set(decision["tags"]) == set(decision.get("auto_tags", [])) == set(ours))

    query = "DELETE FROM question_tags USING tags t WHERE question_id = %s AND tag_id = t.id AND t.name = %s"
    with database.transaction():
        database.execute(query, [number, ours[0]])
        add_tag(database, number, "brand-new")
    retagged = decided(site, number, lambda decision: "brand-new" in decision["tags"])
    assert (retagged["rejected_tags"], set(retagged.get("auto_tags", []))) == (ours[:1], set(ours[1:]))
    assert sorted(message.key.decode() for message in site.read("questions")) == sorted(numbers)
    return number, ours[0]


def keeps_a_body_that_an_update_leaves_out(site, database):
    number = insert(database, HISTORY[0].title, LONG_BODY, HISTORY[0].tags)
    database.execute("UPDATE questions SET title = 'Edited' WHERE id = %s", [number])
    edited = decided(site, number, lambda d: d["title"] == "Edited" and set(HISTORY[0].tags) <= set(d["tags"]))
    assert edited["body"] == LONG_BODY
    assert not set(HISTORY[0].tags) & set(edited.get("auto_tags", []))


def reads_flattened_rows_alike(site, start, topic, history):
    other = Site(fresh_cluster(SimpleNamespace(address=site.cluster.brokers)))
    ingest = start("ingest", "--source", "debezium", "--topic", topic, *other.options)

    def texts(decisions):
        return {number: (d["title"], d.get("body"), d["created_at"]) for number, d in decisions.items()}

    ingest.wait_for(lambda: texts(history_of(other)) == texts(history))
    assert {m.key for m in other.read("questions")} == {m.key for m in site.read("questions")}
    assert other.read("dead-letters") == []
