import numpy as np
import pytest

from tagstream import Tagger
from tagstream.compute import search
from tagstream.compute.arrays import row_blocks, unit
from tagstream.compute.runtime import Runtime
from tagstream.compute.search import Exact, InvertedFile, Search
from tagstream_training.export.search import search_graphs
from tests.fixtures.pretend_gpu import Fp16OnCpu
from tests.fixtures.sample import QUESTIONS, UNTAGGED, scores


def every(keys):
    return np.arange(len(keys))


@pytest.fixture(scope="module")
def clusters():
    random = np.random.default_rng(0)
    centres = random.normal(size=(60, 32))
    keys, queries = (
        unit(centres[random.integers(60, size=size)] + 0.5 * random.normal(size=(*size, 32)))
        for size in ((5000,), (40, 3))
    )
    return keys, queries, (queries @ keys.T).max(1)


def test_exact_search_scores_a_key_under_its_best_facet(clusters):
    keys, queries, products = clusters
    found = Exact(keys, every(keys)).search(queries, 10)
    np.testing.assert_array_equal(found.keys, np.argsort(-products, kind="stable")[:, :10])
    np.testing.assert_array_equal(found.products, -np.sort(-products)[:, :10])


def test_the_index_finds_nearly_all_of_the_best_once_each_in_any_batch(clusters):
    keys, queries = clusters[0], clusters[1][:, [0, 1, 1]]
    best = np.argsort(-(queries @ keys.T).max(1))[:, :10]
    index = InvertedFile(keys, every(keys))
    found = index.search(queries, 10)
    assert np.mean([len(set(row) & set(true)) for row, true in zip(found.keys, best, strict=True)]) > 9.5
    np.testing.assert_array_equal(found.keys, [index.search(query[None], 10).keys[0] for query in queries])


def test_a_model_answers_alike_through_its_indexes(model, tagger, monkeypatch):
    monkeypatch.setattr(search, "EXACT_PRODUCTS", 0)
    monkeypatch.setattr(search, "PROBES", 100)
    pairs = zip(*(t.tag_many(QUESTIONS + UNTAGGED, top_k=2) for t in (tagger, Tagger(model))), strict=True)
    for exact, indexed in pairs:
        # Two tags that are as good as tied may change places.
        assert scores(indexed)[exact.tags[0].name] == pytest.approx(exact.tags[0].score, abs=0.01)
        assert indexed.tags[0].score == pytest.approx(exact.tags[0].score, abs=0.01)


def test_stored_points_index_as_the_trained_ones_do(clusters, monkeypatch):
    keys, queries, _ = clusters
    whole = InvertedFile(keys, every(keys)).search(queries, 10)
    monkeypatch.setattr(search, "row_blocks", lambda rows, _: row_blocks(rows, 700))
    np.testing.assert_array_equal(InvertedFile(keys.astype(np.float16), every(keys)).search(queries, 10), whole)


def test_the_index_does_not_clip_a_key_that_stands_out(clusters):
    keys = np.tile(clusters[0], (4, 1))
    keys[1] *= 3
    found = InvertedFile(keys, every(keys)).search(clusters[0][None, [1]], 1)
    assert (found.keys.item(), found.products.item()) == (1, pytest.approx(3, abs=0.05))


@pytest.mark.parametrize("runtime", [Runtime(), Fp16OnCpu()])
@pytest.mark.parametrize("exact_products", [0, 10**9])
def test_only_the_keys_that_were_named_are_found(clusters, runtime, exact_products, monkeypatch):
    monkeypatch.setattr(search, "EXACT_PRODUCTS", exact_products)
    keys, queries, products = clusters
    among = np.arange(1, len(keys), 3)
    found = Search(search_graphs(), runtime).index(keys, among).search(queries, 5)
    assert set(found.keys.ravel()) <= set(among)
    np.testing.assert_allclose(found.products, -np.sort(-products[:, among])[:, :5], atol=0.02)


def test_kept_clusters_give_the_same_index_with_no_clustering(clusters, monkeypatch):
    keys, queries, _ = clusters
    first = InvertedFile(keys, every(keys))
    monkeypatch.delattr(search, "_centroids")
    partly_placed = first.clusters._replace(of_key=np.where(every(keys) % 7, first.clusters.of_key, -1))
    again = InvertedFile(keys, every(keys), partly_placed)
    np.testing.assert_array_equal(again.search(queries, 10), first.search(queries, 10))
