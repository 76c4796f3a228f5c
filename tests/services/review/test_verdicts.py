import pytest

from tagstream_services.review.desk import Desk
from tests.fixtures.api import bearer
from tests.fixtures.browser import MARKUP

ALL = {"untagged": 2, "mistake": 1, "omission": 1, "unconfirmed": 1, "merge": 1, "new": 1}


def first(api, kind):
    return api.get("/v1/review", params={"kind": kind}).json()["items"][0]


def answer(api, item, word, question=None):
    seen = (question or item["question"] or {}).get("seen", "")
    return api.post("/v1/verdicts", json=item | {"answer": word, "seen": seen})


def last(site, name, key):
    message = [message for message in site.read(name) if message.key.decode() == key][-1]
    return message.value and message.json


def lists(decision):
    return [sorted(decision.get(name, [])) for name in ("tags", "auto_tags", "rejected_tags")]


@pytest.mark.parametrize(
    ("kind", "word", "after"),
    [
        ("untagged", "accept", [[MARKUP], [], []]),
        ("omission", "accept", [["chain", "gears"], [], []]),
        ("omission", "reject", [["gears"], [], ["chain"]]),
        ("mistake", "accept", [["locks"], [], ["chain"]]),
        ("mistake", "reject", [["chain", "locks"], [], []]),
        ("unconfirmed", "accept", [["brakes"], [], []]),
        ("unconfirmed", "reject", [[], ["brakes"], ["brakes"]]),
    ],
)
def test_a_verdict_is_a_decision_leaves_the_queue_and_can_be_undone(reviewing, in_folder, kind, word, after):
    api = reviewing(in_folder)
    item = first(api, kind)
    before = last(in_folder, "decisions", item["id"])
    question = answer(api, item, word).json()["question"]
    decision = last(in_folder, "decisions", item["id"])
    assert (lists(decision), decision["title"]) == (after, before["title"])
    assert api.get("/v1/review").json()["counts"].get(kind, 0) == ALL[kind] - 1
    feed = api.get("/v1/verdicts").json()
    assert [(v["id"], v["tag"], v["carries"]) for v in feed["verdicts"]] == [
        (item["id"], item["tag"], item["tag"] in after[0])
    ]

    assert answer(api, item, "undo", question).is_success
    assert lists(last(in_folder, "decisions", item["id"])) == lists(before)
    assert api.get("/v1/review").json()["counts"] == ALL
    (undone,) = api.get("/v1/verdicts", params={"after": feed["next"]}).json()["verdicts"]
    assert (undone["answer"], undone["carries"]) == ("undo", item["tag"] in before["tags"])


def test_a_question_that_has_changed_is_not_overwritten(reviewing, in_folder):
    api = reviewing(in_folder)
    retagged, deleted = first(api, "omission"), first(api, "untagged")
    in_folder.send("decisions", {"id": "3", "tags": ["drivetrain"]})
    in_folder.send("decisions", None, "1")
    assert [answer(api, item, "accept").status_code for item in (retagged, deleted)] == [409, 409]
    assert (last(in_folder, "decisions", "3")["tags"], in_folder.read("verdicts")) == (["drivetrain"], [])
    assert "Flat again" not in api.get("/v1/review").text
    assert answer(api, first(api, "mistake"), "undo").status_code == 409


def test_a_retag_that_comes_during_a_verdict_wins(reviewing, in_folder, monkeypatch):
    api, real, raced = reviewing(in_folder), Desk._write, []

    async def write(self, name, record):
        if not raced:
            raced.append(True)
            await real(self, name, record._replace(value=b'{"id": "3", "tags": ["drivetrain"]}'))
        await real(self, name, record)

    monkeypatch.setattr(Desk, "_write", write)
    assert answer(api, first(api, "omission"), "accept").status_code == 409
    assert (last(in_folder, "decisions", "3")["tags"], in_folder.read("verdicts")) == (["drivetrain"], [])


def test_a_proposal_writes_the_catalogue_and_keeps_the_rest_of_an_entry(reviewing, in_folder, tagger):
    api, trained = reviewing(in_folder), tagger.vocabulary.catalogue.entries["tires"]
    merge, new = first(api, "merge"), first(api, "new")
    assert [example["id"] for example in merge["examples"]] == ["1"]
    assert all(answer(api, item, "accept").is_success for item in (merge, new))
    entry = last(in_folder, "catalogue", "tires")
    assert (entry["synonyms"], entry["description"]) == ([*trained.synonyms, "punctures"], trained.description)
    assert last(in_folder, "catalogue", "tandems") == {"name": "tandems"}
    assert all(answer(api, item, "undo").is_success for item in (merge, new))
    assert last(in_folder, "catalogue", "tires")["synonyms"] == trained.synonyms
    assert last(in_folder, "catalogue", "tandems") is None
    answer(api, merge, "reject")
    assert (len(in_folder.read("catalogue")), "merge" in api.get("/v1/review").json()["counts"]) == (3, False)


def test_a_proposal_lapses_when_its_tag_is_merged_into_another(reviewing, in_folder):
    api = reviewing(in_folder)
    in_folder.send("catalogue", {"name": "rubber", "synonyms": ["tires"]})
    assert "merge" not in api.get("/v1/review").json()["counts"]


def test_only_an_admin_reviews(reviewing, in_folder, api):
    client = reviewing(in_folder)
    for method, path in (("GET", "/v1/review"), ("GET", "/v1/verdicts"), ("POST", "/v1/verdicts")):
        statuses = [client.request(method, path, headers=bearer(token)).status_code for token in ("asker", "wrong")]
        assert statuses == [403, 401]
    assert client.post("/v1/verdicts", json={"kind": "merge", "tag": "a", "answer": "accept"}).status_code == 422
    assert "--admin-token-file" in api.get("/review").json()["detail"]


@pytest.mark.slow
def test_on_kafka_the_verdicts_are_a_compacted_topic(reviewing, site):
    api = reviewing(site)
    assert answer(api, first(api, "omission"), "accept").is_success
    assert last(site, "decisions", "3")["tags"] == ["gears", "chain"]
    assert [(m.json["id"], m.json["tag"], m.json["carries"]) for m in site.read("verdicts")] == [("3", "chain", True)]
    assert site.settings("verdicts")["cleanup.policy"] == "compact"
    assert len(api.get("/v1/verdicts").json()["verdicts"]) == 1
