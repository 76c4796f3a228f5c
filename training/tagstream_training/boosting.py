"""Fits the ranker's boosted trees, which give a second opinion on the candidates that its networks take seriously."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from tagstream.arrays import Array
from tagstream.ranker import PLAUSIBLE, blend
from tagstream_training.export.builder import Builder
from tagstream_training.folds import Examples

# With fewer right candidates than this, trees add only noise.
LEAST_RIGHT = 1000
# Leaves are multiples of 1/4096, so their sum is the same in any order.
GRID = 4096


def fit_trees(examples: Examples, logits: Array, parts: Array) -> tuple[bytes | None, Array]:
    """Their graph, and the networks' held-out `logits` blended with trees that did not see each example's part."""
    plausible = logits > PLAUSIBLE
    usable = plausible & ~examples.unreviewed
    if min(np.count_nonzero(usable & right) for right in (examples.right, ~examples.right)) < LEAST_RIGHT:
        return None, logits
    blended = logits.copy()
    # Its threads would sum gradients in an order of their own.
    with threadpool_limits(1, user_api="openmp"):
        for part in np.unique(parts):
            if (held := plausible & (parts == part)).any():
                trees = _boosted(examples.take(usable & ~held))
                blended[held] = blend(logits[held], trees.decision_function(examples.features[held]))
        return export_trees(_boosted(examples.take(usable))), blended


def _boosted(examples: Examples) -> Any:
    trees = HistGradientBoostingClassifier(
        learning_rate=0.07,
        max_iter=120,
        max_leaf_nodes=15,
        min_samples_leaf=40,
        l2_regularization=5,
        max_features=0.3,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )
    # Weighted fitting is several times slower, and a plausible candidate hardly ever stands for others.
    kept = examples.weight == 1
    return trees.fit(examples.features[kept], examples.right[kept])


def export_trees(trees: Any) -> bytes:
    # scikit-learn has no public view of these trees; a test holds the graph against them.
    each = [predictor.nodes for (predictor,) in trees._predictors]
    nodes, tree = np.concatenate(each), np.repeat(np.arange(len(each)), list(map(len, each)))
    ids, leaf = np.concatenate([np.arange(len(own)) for own in each]), nodes["is_leaf"] > 0
    g = Builder()
    logits = g(
        "TreeEnsembleRegressor",
        g.input("features", np.float32, "candidates", trees.n_features_in_),
        n_targets=1,
        base_values=[round(trees._baseline_prediction.item() * GRID) / GRID],
        nodes_treeids=tree.tolist(),
        nodes_nodeids=ids.tolist(),
        nodes_modes=np.where(leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=nodes["feature_idx"].tolist(),
        nodes_values=nodes["num_threshold"].tolist(),
        nodes_truenodeids=nodes["left"].tolist(),
        nodes_falsenodeids=nodes["right"].tolist(),
        target_treeids=tree[leaf].tolist(),
        target_nodeids=ids[leaf].tolist(),
        target_ids=[0] * np.count_nonzero(leaf),
        target_weights=(np.round(nodes["value"][leaf] * GRID) / GRID).tolist(),
    )
    g.output("logits", logits, np.float32, "candidates", 1)
    return g.finish()
