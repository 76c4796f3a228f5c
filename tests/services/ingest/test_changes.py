"""What each source's records become. The payloads are model-written, after the shapes in the products' docs."""

import itertools
import json

import pytest
from aiokafka import ConsumerRecord

from tagstream.readers import Columns
from tagstream_services.ingest.settings import IngestRoute, IngestSettings
from tagstream_services.ingest.stage import IngestStage
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.workers.batch import RecordBatch

CLUSTER = Cluster("127.0.0.1:9", prefix="")
ROW = {"id": 7, "title": "Why?", "body": "It skips.", "tags": ["chain"]}
JOINED = {"join_topic": "links", "tags_topic": "names"}


class Ingest:
    """The stage, with lists in the place of the topics that it writes and follows."""

    def __init__(self, source, headers=None, tag_separator=None, **settings):
        columns = Columns(headers or {}, tag_separator)
        self.stage = IngestStage(CLUSTER, IngestSettings(source, ("site",), **settings), columns)
        self.written = {name: [] for name in ("questions", "decisions", "tag-links", "dead-letters")}
        self.clock = itertools.count(1_000_000, 60_000)

    def record(self, topic, value, key=None, headers=()):
        key, value = (part if isinstance(part, bytes | None) else json.dumps(part).encode() for part in (key, value))
        now = next(self.clock)
        return ConsumerRecord(topic, 0, now, now, 0, key, value, None, 0, 0, list(headers))

    def takes(self, value, key=None, topic="site", headers=()):
        return self.computes([self.record(topic, value, key, headers)])

    def computes(self, records):
        batch = RecordBatch(CLUSTER, IngestRoute("ingest", records[0].topic, "questions"), records)
        self.stage.compute(batch)
        for out in itertools.chain(batch.outgoing, *batch.afterwards):
            is_letter = out.topic == "dead-letters"
            detail = is_letter and dict(out.headers)["tagstream-detail"].decode()
            self.written[out.topic].append(detail or json.loads(out.value or "null"))
            self.follows(out.topic, out.value, out.key)
        return self

    def follows(self, topic, value, key=None, headers=()):
        if apply := self.stage._state.appliers(has_links=True).get(topic):
            apply(self.record(topic, value, key, headers))

    def suggests(self, *applied, shown=()):
        question = self.written["questions"][-1]
        tags = [{"name": name, "score": 0.9, "auto_apply": name in applied} for name in (*applied, *shown)]
        echoed = {"id": question["id"], "context": question.get("context")}
        self.follows("suggestions", echoed | {"tags": tags, "model_version": "v1"})

    @property
    def last(self):
        return self.written["decisions"][-1]

    @property
    def counts(self):
        return [len(self.written[name]) for name in ("questions", "decisions", "dead-letters")]


def event(op, row, committed=None):
    source = {"ts_ms": committed, "snapshot": "true" if op == "r" else "false"}
    return {"op": op, "source": source, "before": row if op == "d" else None, "after": None if op == "d" else row}


FORMS = {
    "plain": lambda op, row: (event(op, row), ()),
    "with its schema": lambda op, row: ({"schema": {}, "payload": event(op, row)}, ()),
    "flattened": lambda op, row: (row | {"__op": op, "__deleted": str(op == "d").lower()}, ()),
    "flattened, with headers": lambda op, row: (row, [("__op", op.encode())]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_rows_life(form):
    ingest = Ingest("debezium")

    def after(op, row):
        value, headers = FORMS[form](op, row)
        return ingest.takes(value, {"id": row["id"]}, headers=headers).counts

    assert after("r", ROW | {"id": 6}) == [0, 1, 0]
    assert after("c", ROW) == [1, 2, 0]
    assert after("u", ROW | {"views": 3}) == [1, 2, 0]
    assert after("u", ROW | {"tags": None}) == [1, 3, 0]
    assert after("u", ROW | {"title": "Why now?", "body": "__debezium_unavailable_value"}) == [2, 4, 0]
    assert ingest.last == ROW | {"id": "7", "title": "Why now?"}
    assert after("d", {"id": 7, "title": "", "post_type_id": 0}) == [2, 5, 0]
    assert (ingest.last, ingest.takes(None, {"id": 7}).counts) == (None, [2, 5, 0])


@pytest.mark.parametrize("key", [b"7", {"id": 7}, {"schema": {}, "payload": {"id": 7}}, b"Struct{id=7}"])
@pytest.mark.parametrize("source", ["debezium", "json"])
def test_a_tombstone_alone_deletes(source, key):
    assert Ingest(source).takes(ROW).takes(None, key).last is None


@pytest.mark.parametrize(
    "flag", [{"deleted_at": 1_700_000_000_000_000}, {"is_deleted": True, "deleted_at": None}, {"deleted": 1}]
)
def test_a_soft_delete_deletes_and_can_be_undone(flag):
    ingest = Ingest("debezium").takes(event("c", ROW)).takes(event("u", ROW | flag))
    assert ingest.last is None
    assert ingest.takes(event("u", ROW | dict.fromkeys(flag))).last["title"] == "Why?"


def test_columns_are_paths_from_the_row_and_days_are_dates():
    row = {"ref": 7, "head": "Why?", "meta": '{"areas": [{"code": "chain"}]}', "created": 20_100}
    ingest = Ingest("debezium", {"id": "ref", "title": "head", "tags": "meta.areas.code"}).takes(event("c", row))
    assert ingest.last == {"id": "7", "title": "Why?", "tags": ["chain"], "created_at": "2025-01-12T00:00:00Z"}


def test_our_tags_come_back_as_ours_and_ask_for_nothing():
    ingest = Ingest("debezium").takes(event("c", ROW))
    ingest.suggests("gears", "wear", shown=["noise"])
    ingest.takes(event("u", ROW | {"tags": ["chain", "Gears", "wear", "noise"]}))
    assert (ingest.last["auto_tags"], ingest.last["model_version"]) == (["Gears", "wear"], "v1")
    ingest.takes(event("u", ROW | {"tags": ["wear"]}))
    assert (ingest.last["auto_tags"], ingest.last["rejected_tags"], ingest.counts) == (["wear"], ["Gears"], [1, 3, 0])
    ingest.takes(event("u", ROW | {"tags": ["wear"], "body": "Edited"}))
    assert ingest.written["questions"][-1]["rejected_tags"] == ["Gears"]


def test_a_tag_from_before_the_suggestion_or_of_a_site_that_applies_none_is_a_persons():
    for ingest in (Ingest("json"), Ingest("json", write_back=False)):
        ingest.takes(ROW)
        earlier = ingest.record("site", ROW | {"tags": ["gears"]})
        ingest.suggests("gears", "wear")
        ingest.computes([earlier]).takes(ROW | {"tags": ["gears", "wear"]})
        assert ingest.last.get("auto_tags", []) == (["wear"] if ingest.stage._settings.write_back else [])


def test_changes_that_repeat_from_any_point_end_alike():
    def ended(again_from):
        ingest = Ingest("debezium")
        records = [ingest.record("site", event("c", ROW))]
        ingest.computes(records).suggests("gears", "wear")
        edits = [{"tags": ["chain", "gears", "wear"]}, {"tags": ["wear"], "body": "Edited"}]
        edits.append({"tags": ["wear"], "body": "__debezium_unavailable_value", "title": "Why now?"})
        records += [ingest.record("site", event("u", ROW | edit)) for edit in edits]
        ingest.computes(records[1:])
        return ingest.computes(records[again_from:]).last

    assert ended(0) == ended(1) == ended(2) == ended(3)
    assert (ended(0)["body"], ended(0)["auto_tags"], ended(0)["rejected_tags"]) == ("Edited", ["wear"], ["gears"])


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_snapshots_three_tables_may_come_in_any_order(order):
    ingest, text = Ingest("debezium", **JOINED), {"id": 7, "title": "Why?"}
    rows = [("site", text), ("links", {"id": 1, "question_id": 7, "tag_id": 3}), ("names", {"id": 3, "name": "chain"})]
    for topic, row in (rows[place] for place in order):
        ingest.takes(event("r", row), {"id": row["id"]}, topic)
    assert (ingest.last["tags"], ingest.written["questions"]) == (["chain"], [])
    assert ingest.takes(event("u", {"id": 3, "name": "chains"}), {"id": 3}, "names").last["tags"] == ["chains"]
    assert ingest.takes(event("d", {"id": 1, "question_id": 0, "tag_id": 0}), {"id": 1}, "links").last["tags"] == []
    assert ingest.written["dead-letters"] == []


def test_a_tag_given_with_the_question_is_the_askers_even_if_it_arrives_late():
    ingest = Ingest("debezium", join_topic="links").takes(event("c", {"id": 7, "title": "Why?"}, committed=50))
    ingest.suggests("chain", "gears")
    for tag, committed in (("chain", 50), ("gears", 51)):
        link = {"question_id": 7, "tag": tag}
        ingest.takes(event("c", link, committed), link, "links")
    assert (ingest.last["tags"], ingest.last["auto_tags"]) == (["chain", "gears"], ["gears"])
    assert [question.get("tags") for question in ingest.written["questions"]] == [None, ["chain"]]


def test_a_join_table_adds_to_a_history_that_was_sent_from_a_file():
    ingest, link = Ingest("debezium", join_topic="links"), {"question_id": 7, "tag": "gears"}
    ingest.follows("decisions", ROW, b"7")
    assert ingest.takes(event("c", link), link, "links").last["tags"] == ["chain", "gears"]
    assert ingest.takes(None, link | {"tag": "chain"}, "links").last["tags"] == ["gears"]


def test_an_erased_question_stays_erased():
    ingest = Ingest("debezium").takes(event("c", ROW))
    ingest.follows("decisions", None, b"7", [("tagstream-erased", b"true")])
    assert ingest.takes(event("u", ROW | {"body": "Edited"})).takes(event("r", ROW)).counts == [1, 1, 0]


def hook(action, second=0, repository=1, kind="issue", **issue):
    own = {"id": 4100, "number": 12, "title": "Why?", "body": None, "user": {"id": 1, "login": "user-a"}}
    subject = own | {"updated_at": f"2024-03-01T10:00:0{second}Z"} | issue
    return {"action": action, kind: subject, "repository": {"id": repository, "full_name": "o/r", "description": "A"}}


def test_githubs_issues():
    ingest, labels = Ingest("github"), [{"id": 5, "name": "good first issue"}]
    ingest.takes(hook("opened", labels=[]))
    assert (ingest.last["id"], ingest.last["author"], ingest.last["context"]["repository"]) == ("12", "user-a", "o/r")
    ingest.suggests("good first issue")
    assert ingest.takes(hook("labeled", 1, labels=labels)).last["auto_tags"] == ["good first issue"]
    ingest.takes(hook("unlabeled", 3, labels=[]) | {"label": labels[0]}).takes(hook("labeled", 2, labels=labels))
    assert (ingest.last["tags"], ingest.last["rejected_tags"], ingest.counts) == ([], ["good first issue"], [1, 3, 0])
    assert "--column id=id" in ingest.takes(hook("deleted", 4, repository=2)).written["dead-letters"][0]
    assert ingest.takes(hook("deleted", 5)).takes(hook("edited", 4)).last is None


def test_githubs_other_events():
    ingest = Ingest("github")
    ingest.takes(hook("deleted") | {"comment": {"id": 1, "body": "Same here"}}).takes({"zen": "Hello", "hook_id": 1})
    ingest.takes(hook("opened", kind="pull_request")).takes(hook("edited", pull_request={"url": "u"})).takes(
        None, b"12"
    )
    assert ingest.counts == [0, 0, 0]
    assert ingest.takes(hook("created", kind="discussion")).counts == [1, 1, 0]


TOPIC = {"id": 77, "title": "Why?", "tags": ["sound"], "archetype": "regular", "deleted_at": None, "excerpt": "It…"}
POST = {"id": 901, "topic_id": 77, "post_number": 1, "topic_title": "Why?", "raw": "It is mute.", "user_id": 1}


@pytest.mark.parametrize("order", [1, -1])
def test_discourses_topic_and_first_post_make_one_question(order):
    ingest = Ingest("discourse")
    for kind, subject in [("topic", TOPIC), ("post", POST)][::order]:
        ingest.takes({kind: subject}, headers=[("X-Discourse-Event", f"{kind}_created".encode())])
    whole = {"id": "77", "title": "Why?", "body": "It is mute.", "tags": ["sound"], "author": "1"}
    assert ingest.last == ingest.written["questions"][-1] == whole
    reply = {"post": POST | {"id": 902, "post_number": 2, "raw": "Unmute it."}}
    ingest.takes(reply).takes(reply, headers=[("X-Discourse-Event", b"post_destroyed")]).takes({"ping": "OK"})
    ingest.takes({"post": POST | {"topic_id": 78, "topic_archetype": "private_message"}})
    assert ingest.counts == [2, 2, 0]
    assert ingest.takes({"topic": TOPIC | {"archetype": "private_message"}}).last is None


@pytest.mark.parametrize(
    ("source", "options", "value", "cause"),
    [
        ("json", {}, b"my secret", "is not valid JSON"),
        ("json", {}, ["my secret"], "is not an object"),
        ("json", {}, b"\0\0\0\0\1my secret", "pass --schema-registry URL"),
        ("json", {}, {"title": "my secret"}, "--column id=PATH"),
        ("json", {}, {"id": 1, "frage": "my secret"}, "--column title=PATH"),
        ("json", {}, ROW | {"tags": "my secret"}, "--tag-separator"),
        ("json", {}, ROW | {"created_at": "01/02/2024"}, "--date-order"),
        ("json", {}, ROW | {"body": "my secret" * 300_000}, "is larger than"),
        ("json", {}, ROW | {"tags": ["my secret"] * 101}, "tags: List should have at most 100"),
        ("json", {}, event("c", ROW), "--source debezium"),
        ("json", {}, None, "without giving its id"),
        (
            "debezium",
            {"headers": {"body": "txet"}},
            event("c", ROW),
            "--column body=txet names none of its columns (id,",
        ),
        ("debezium", {"headers": {"id": "slug"}}, event("d", {"id": 7, "slug": ""}), "REPLICA IDENTITY FULL"),
        ("debezium", {}, event("u", ROW | {"body": "__debezium_unavailable_value"}), "take a snapshot"),
        ("debezium", {}, event("t", None), "truncated"),
    ],
)
def test_a_dead_letter_names_the_cause_and_quotes_nothing(source, options, value, cause):
    ingest = Ingest(source, **options).takes(value)
    (detail,) = ingest.written["dead-letters"]
    assert (cause in detail, "my secret" in detail, ingest.counts) == (True, False, [0, 0, 1]), detail


def test_a_join_tables_own_id_is_not_taken_for_the_questions():
    ingest = Ingest("debezium", join_topic="links").takes(event("c", {"id": 1, "entry": 7, "tag": "a"}), topic="links")
    assert "--column question_id=PATH" in ingest.written["dead-letters"][0]


def test_a_table_whose_body_or_tags_were_not_found_gets_a_warning(caplog):
    Ingest("debezium").takes(event("c", {"id": 7, "title": "Why?", "inhalt": "Die Kette springt unter Last."}))
    assert "--column body=inhalt" in caplog.text
    assert "--join-topic" in caplog.text
