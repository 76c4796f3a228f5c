"""From a candidate's features to the probability that the question carries that tag."""

import numpy as np

from tagstream.arrays import Array
from tagstream.folder import Weights
from tagstream.runtime import Runtime, Session

# The trees judge only candidates to which the networks give a higher logit.
PLAUSIBLE = -3
TREES_SHARE = 0.45


def blend(networks: Array, trees: Array) -> Array:
    """The trees' share grows from nothing, so that no score jumps where they begin."""
    return np.asarray(networks + TREES_SHARE * np.minimum(networks - PLAUSIBLE, 1) * (trees - networks))


class Ranker:
    """The mean of a few small networks on top of the features' prior weights, blended with trees if it has any.

    A network gives two logits: that the tag suits the question, and that the asker then chooses it. People leave out
    even an obvious tag now and then, so with one logit the surest scores would overshoot.

    It computes in float64, where the order of a sum cannot reach the digits that are reported.
    """

    def __init__(self, weights: Weights) -> None:
        self._weights = {name: array.astype(np.float64) for name, array in weights.items() if name != "trees"}
        self._trees = Session(weights["trees"], Runtime(threads=1)) if "trees" in weights else None

    def logits(self, features: Array) -> Array:
        # In blocks that stay in the CPU's cache.
        blocks = np.array_split(features, len(features) // 256 + 1)
        logits = np.concatenate([self._networks(block) for block in blocks])
        if self._trees and (plausible := logits > PLAUSIBLE).any():
            (trees,) = self._trees.run({"features": np.ascontiguousarray(features[plausible])})
            logits[plausible] = blend(logits[plausible], trees[:, 0])
        return logits

    def _networks(self, features: Array) -> Array:
        w = self._weights
        # Beyond what training met, such as the first tag with a single example, a network's answer is arbitrary.
        inputs = np.clip((features - w["mean"]) / w["spread"], w["lowest"], w["highest"])
        hidden = np.maximum(inputs @ w["first"] + w["first_bias"], 0)
        hidden = np.maximum(hidden @ w["second"] + w["second_bias"], 0)
        learned = hidden @ w["last"] + inputs @ w["direct"] + w["bias"]
        # The second is kept positive, or it could bury a tag for being more obvious than any in training.
        suits, chosen = features @ w["prior"] + learned[..., 0], np.logaddexp(0, learned[..., 1])
        # The logit of the product of their two probabilities.
        return np.asarray(-np.logaddexp(-suits + np.logaddexp(0, -chosen), -chosen).mean(0))
