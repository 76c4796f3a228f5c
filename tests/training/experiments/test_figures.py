import sys

import numpy as np
import pyromark
import pytest
from selectolax.lexbor import LexborHTMLParser

from tagstream.compute.sparse import indicator
from tagstream.errors import TagstreamError
from tagstream_training.experiments.metrics import by_question
from tagstream_training.experiments.node2vec import AuthorVectors
from tagstream_training.experiments.page import Page
from tagstream_training.experiments.papers import TRMFG
from tagstream_training.experiments.studies.significance import rank_test
from tests.training.experiments.made_up import needs_gensim


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("precision@3", [1 / 3, 0]),
        ("recall@3", [1 / 4, 0]),
        ("recall@5", [2 / 4, 0]),
        ("top_k_accuracy@1", [0, 0]),
        ("top_k_accuracy@5", [1, 0]),
        ("exact_k_accuracy@2", [1, 0]),
        ("exact_k_accuracy@3", [0, 0]),
        ("ndcg@2", [0.6309 / 1.6309, 0]),
    ],
)
def test_metrics_are_the_papers(metric, expected):
    assert by_question(metric, [list("abcd"), ["a"]], [list("xayb"), []]) == pytest.approx(expected, abs=1e-4)


def test_the_rank_tests_on_a_unanimous_order():
    test = rank_test(np.tile(np.arange(8.0), (9, 1)))
    assert test.mean.tolist() == [8, 7, 6, 5, 4, 3, 2, 1]
    # Chi-squared is blocks x (methods - 1) = 63 on 7 degrees, and the tabled q for 8 methods is 3.031.
    assert 1e-11 < test.p_value < 1e-10
    assert test.critical_difference == pytest.approx(3.031 * (8 * 9 / 54) ** 0.5, abs=0.002)


@pytest.mark.slow
@needs_gensim
def test_authors_lie_near_the_tags_that_they_use():
    authors = [f"user {number}" for number in range(200)]
    vectors = AuthorVectors([*authors, None], indicator([[n % 4] for n in range(201)], 5), seed=0)
    assert ((vectors.of(authors) @ vectors.tags.T).argmax(1) == np.arange(200) % 4).all()
    assert not vectors.of(["a stranger", None]).any()
    assert not AuthorVectors([None], indicator([[0]], 1), seed=0).of([None]).any()


def test_without_gensim_only_the_methods_that_need_it_are_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(TagstreamError, match=r"needs gensim.*3\.13 or older"):
        AuthorVectors(["someone"], indicator([[0]], 1), seed=0)


def test_a_title_stays_text_in_a_table(tmp_path):
    title = "Is <img src=x> | `a` or [b](c) *really* __init__ &amp; ~~snake_case~~ \\?"
    page = Page(TRMFG, [], tmp_path)
    page.table(["question"], [[title]])
    cell = LexborHTMLParser(pyromark.html(page.blocks[0], options=pyromark.Options.ENABLE_TABLES)).css_first("td")
    assert cell.text() == title
    assert not list(cell.iter())
