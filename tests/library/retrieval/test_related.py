import json

import pytest

from tagstream import Policy, Question
from tagstream.errors import InputError
from tagstream.events import Decision
from tagstream.readers import read_decisions
from tests.fixtures.models import SAMPLE
from tests.fixtures.services import run

HISTORY = list(read_decisions([SAMPLE / "history.jsonl"]))
AGAIN = [{"title": question.title, "related": 3} for question in HISTORY[::10]]


def ids(suggestion):
    return [related.id for related in suggestion.related]


def test_a_question_asked_again_finds_the_first_and_alike_in_any_batch(tagger):
    together = tagger.tag_many(AGAIN)
    assert [ids(suggestion)[0] for suggestion in together] == [question.id for question in HISTORY[::10]]
    assert together == [tagger.tag(question) for question in AGAIN]
    assert all(1 > first.score >= second.score >= third.score for first, second, third in (s.related for s in together))
    assert b"related" not in tagger.tag(HISTORY[0].title).to_json()


def test_neither_the_question_itself_nor_an_erased_one_is_given(tagger):
    own = HISTORY[0].id
    edited = tagger.tag(AGAIN[0] | {"id": own})
    erased = tagger.with_policy(Policy(erased=frozenset([own]))).tag(AGAIN[0])
    assert ids(edited) == ids(erased)
    assert (own in ids(erased), len(ids(erased))) == (False, 3)


def test_a_sites_own_list_of_links_is_not_taken_for_a_request():
    assert Question.parse({"related": [4, 5]}).related is None
    assert Decision.parse({"id": 1, "tags": [], "related": 4521}).related is None
    with pytest.raises(InputError, match="related"):
        Question.parse({"related": 101})


def test_the_command_and_http_give_the_same_and_http_only_if_it_may(tagger, model, serve, api, tmp_path):
    asked = [{"title": AGAIN[0]["title"]}, {"title": "Why?", "related": 0}]
    (tmp_path / "asked").write_text("\n".join(map(json.dumps, asked)))
    first, second = map(
        json.loads, run("tag", "--model", model, "--related", 3, tmp_path / "asked").stdout.splitlines()
    )
    revealing = serve(tagger, reveal_history=True)
    assert first["related"] == revealing.post("/v1/suggest", json=AGAIN[0]).json()["related"]
    assert "related" not in second
    assert "related" not in api.post("/v1/suggest", json=AGAIN[0]).json()


def test_a_store_withholds_an_erased_question_before_its_model_is_rebuilt(model, tmp_path):
    from tagstream_services.live.model import live_tagger
    from tagstream_services.live.source import ModelSource
    from tagstream_services.store.operations import publish
    from tagstream_services.store.store import Store

    publish(store := Store(str(tmp_path / "store")), model)
    store.update(lambda state: state.erased.append(HISTORY[0].id))
    (tmp_path / "asked").write_text(json.dumps(AGAIN[0]))
    printed = json.loads(run("tag", "--store", store.url, tmp_path / "asked").stdout)
    with live_tagger(ModelSource(store=store.url), Policy()) as live:
        served = ids(live.wait(120).tag(AGAIN[0]))
    assert [related["id"] for related in printed["related"]] == served
    assert HISTORY[0].id not in served
