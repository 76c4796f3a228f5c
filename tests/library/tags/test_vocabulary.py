import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from tagstream.errors import InputError
from tagstream.evidence.context import SomeTags
from tagstream.retrieval import names as name_matching
from tagstream.retrieval.names import TagNames
from tagstream.tagger import Tagger
from tagstream.tags.catalogue import Catalogue
from tagstream.tags.vocabulary import Vocabulary
from tests.fixtures.sample import UNTAGGED


def test_only_the_catalogues_parents_and_children_are_shown(tagger):
    # As training leaves them where the catalogue names no parents.
    inferred = tagger.model.tags
    vocabulary = Vocabulary(inferred, tagger.model.tag_vectors, Catalogue(), tagger.encoder)
    assert any(vocabulary.parents)
    assert not any(info.parents or info.children for info in vocabulary.search("", 100))

    declared = tagger.with_catalogue([{"name": "tires", "parents": ["brakes"]}], complete=True).vocabulary
    assert (declared.info("tires").parents, declared.info("tires").children) == (["brakes"], [])
    assert (declared.info("brakes").children, declared.info("wheels").children) == (["tires"], [])


def test_names_that_share_a_word_take_memory_in_proportion(tagger, monkeypatch):
    # The names' vectors cost time, and are not the subject.
    monkeypatch.setattr(tagger.encoder, "encode", lambda texts: np.zeros((len(texts), tagger.encoder.width), "f"))
    context = tagger.with_catalogue({"name": f"chain-{n}"} for n in range(5000)).scorer.extractor.context
    tracemalloc.start()
    try:
        TagNames(context.vocabulary.aliases, context.training_set, "en").contained()
        SomeTags(context, np.arange(5000)).mentions.sum()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 150e6


def test_matching_names_in_blocks_changes_no_answer(tagger, monkeypatch):
    monkeypatch.setattr(name_matching, "BLOCK", 7)
    assert Tagger(replace(tagger.model, preparation=None)).tag_many(UNTAGGED[:10]) == tagger.tag_many(UNTAGGED[:10])


@pytest.mark.parametrize(
    ("catalogue", "message"),
    [(["nitro"], "list of entries"), ({"name": "nitro"}, "list of entries"), ([{"name": "a"}, {}], "entry 2: name")],
)
def test_a_bad_catalogue_in_python_says_what_is_wrong(tagger, catalogue, message):
    with pytest.raises(InputError, match=message):
        tagger.with_catalogue(catalogue)
