"""Nothing is derived twice, and an answer does not depend on what was kept."""

from dataclasses import replace

import pytest

from tagstream import Tagger
from tagstream.compute import search
from tagstream.compute.runtime import Runtime
from tagstream.evidence.meaning import Meaning
from tagstream.model.model import Model
from tests.fixtures.sample import QUESTIONS, UNTAGGED

ASKED = QUESTIONS[:10] + UNTAGGED[:10]
ADDED = [{"name": "theft"}, {"name": "locks", "parents": ["theft"]}, {"name": "rain", "description": "Wet weather."}]
CHANGES = {
    "a new tag": [*ADDED, {"name": "cargo"}],
    "a dropped tag": ADDED[:2],
    "a new parent's text": [{"name": "theft", "description": "Stolen bicycles."}, *ADDED[1:]],
    "a trained tag's text": [*ADDED, {"name": "chain", "description": "Links that drive the wheel."}],
    "a synonym": [*ADDED, {"name": "brakes", "synonyms": ["pads"]}],
    "a merge": [*ADDED, {"name": "wheels", "synonyms": ["tires"]}],
    "a block": [*ADDED, {"name": "chain", "blocked": True}],
}


@pytest.fixture(scope="module")
def extended(tagger):
    return tagger.with_catalogue(ADDED)


@pytest.fixture
def prepared(monkeypatch):
    """The keys of the tags that are prepared from now on."""
    keys, prepare = [], Meaning.prepare
    monkeypatch.setattr(Meaning, "prepare", lambda *given: keys.extend(given[-1].keys) or prepare(*given))
    return keys


@pytest.mark.parametrize("change", CHANGES)
def test_a_catalogue_gives_the_same_answers_whatever_came_before_it(extended, change):
    afresh = Tagger(replace(extended.model, preparation=None), catalogue=CHANGES[change])
    stepwise = extended.with_catalogue(CHANGES[change])
    assert stepwise.tag_many(ASKED, top_k=40) == afresh.tag_many(ASKED, top_k=40)


def test_a_load_prepares_nothing(model, prepared):
    assert Tagger(model).tag("My chain skips").tags
    assert prepared == []


def test_only_the_tag_that_changed_is_embedded_and_prepared(extended, prepared, monkeypatch):
    texts, encode = [], extended.encoder.encode
    monkeypatch.setattr(extended.encoder, "encode", lambda some: texts.extend(some) or encode(some))
    extended.with_catalogue([*ADDED, {"name": "cargo"}])
    assert prepared == ["cargo"]
    assert texts == ["question about cargo"]


def test_the_clusters_of_large_indexes_are_saved_with_the_model(tagger, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "EXACT_PRODUCTS", 0)
    unprepared = replace(tagger.model, preparation=None)
    unprepared.save(tmp_path / "model")
    expected = [suggestion.tags for suggestion in Tagger(unprepared).tag_many(ASKED)]
    monkeypatch.delattr(search, "_centroids")
    loaded = Tagger(Model.load(tmp_path / "model", Runtime()))
    assert [suggestion.tags for suggestion in loaded.tag_many(ASKED)] == expected
