from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from tagstream.compute.runtime import Runtime, Session
from tagstream.evidence.base import Feature
from tagstream.readers import read_catalogue, read_decisions
from tagstream.scoring.ranker import Ranker
from tagstream_training.evaluation.evaluate import evaluate
from tagstream_training.export.trees import export_trees
from tagstream_training.ranker.folds import Examples, split
from tagstream_training.ranker.networks import fit_ranker
from tagstream_training.ranker.trees import _boosted
from tests.fixtures.pretend_gpu import Fp16OnCpu
from tests.fixtures.sample import trained


def examples_with_known_chances(size, seed):
    random = np.random.default_rng(seed)
    features = random.normal(size=(size, 4)).astype(np.float32)
    chances = expit(features[:, 0] + np.abs(features[:, 1]) - 3.5)
    rows, yes = np.arange(size), np.ones(size, bool)
    return Examples(
        features, rows // 2, rows % 2, random.random(size) < chances, np.ones(size, "f4"), yes, ~yes, ~yes
    ), chances


def test_the_ranker_recovers_known_probabilities_in_any_batch():
    weights, _ = fit_ranker([Feature()] * 4, examples_with_known_chances(80_000, 0)[0], 0, trees=True)
    ranker, (fresh, chances) = Ranker(weights), examples_with_known_chances(500, 1)
    logits = ranker.logits(fresh.features)
    assert "trees" in weights
    assert np.abs(expit(logits) - chances).mean() < 0.015
    np.testing.assert_allclose(logits, [ranker.logits(row[None])[0] for row in fresh.features], atol=1e-12)


def test_the_surest_scores_allow_for_tags_that_askers_leave_out():
    examples, _ = examples_with_known_chances(40_000, 0)
    suits = examples.features[:, 0] > 0
    kept = replace(examples, right=suits & (np.random.default_rng(1).random(40_000) < 0.8))
    weights, _ = fit_ranker([Feature(prior=3)] + [Feature()] * 3, kept, 0, trees=False)
    obvious, beyond = expit(Ranker(weights).logits(np.array([[2, 0, 0, 0], [8, 0, 0, 0]], np.float32)))
    assert obvious == pytest.approx(0.8, abs=0.08)
    assert 0.49 < beyond < 0.95


def test_a_feature_beyond_what_training_met_counts_as_at_its_edge():
    examples, _ = examples_with_known_chances(2000, 0)
    ranker = Ranker(fit_ranker([Feature()] * 4, examples, 0, trees=False)[0])
    edge, beyond = ranker.logits(np.array([[0, 0, examples.features[:, 2].max() + more, 0] for more in (0, 4)]))
    assert beyond == pytest.approx(edge, abs=1e-5)


def test_the_graph_for_a_gpu_gives_the_cpus_logits():
    examples, _ = examples_with_known_chances(2000, 0)
    examples.features[:, 3] = 1
    weights, _ = fit_ranker([Feature(prior=3)] + [Feature()] * 3, examples, 0, trees=False)
    fresh = 20 * examples_with_known_chances(300, 1)[0].features
    expected, on_gpu = Ranker(weights).logits(fresh), Ranker({**weights, "first": np.zeros(1)}, Fp16OnCpu())
    np.testing.assert_allclose(on_gpu.logits(fresh), expected, atol=1e-9)


def test_exported_trees_give_the_logits_of_scikit_learn():
    trees, fresh = _boosted(examples_with_known_chances(3000, 0)[0]), examples_with_known_chances(500, 1)[0].features
    (found,) = Session(export_trees(trees), Runtime()).run({"features": fresh})
    np.testing.assert_allclose(found[:, 0], trees.decision_function(fresh), atol=0.005)


@pytest.mark.parametrize("size", [30, 1001, 9000, 100_000])
def test_the_newest_are_held_out_first_and_never_fitted(size):
    folds = list(split(np.arange(size)))
    assert folds[0][1][-1] == size - 1
    for fitted, held in folds:
        assert sorted([*fitted, *held]) == list(range(size))


def test_a_question_and_its_copy_are_never_on_both_sides():
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(200), 2))
    folds = list(split(groups))
    assert sorted(groups[np.concatenate([held for _, held in folds])]) == list(range(200))
    assert all(set(groups[fitted]).isdisjoint(groups[held]) for fitted, held in folds)


@pytest.mark.slow
def test_scores_do_not_overshoot_when_half_the_tags_are_new(tmp_path, shared):
    site = shared / "sites" / "beer"
    history, catalogue = list(read_decisions([site / "train.jsonl.gz"])), read_catalogue([site / "tags.jsonl"])
    old = {entry.name for entry in catalogue[::2]}
    older = [d.model_copy(update={"tags": [tag for tag in d.tags if tag in old]}) for d in history[:600]]
    found, right = evaluate(trained(tmp_path / "model", older, catalogue, epochs=3), history[600:]).scores_and_hits()
    assert abs(found.mean() - right.mean()) < 0.04
