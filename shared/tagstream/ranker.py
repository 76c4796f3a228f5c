"""From a candidate's features to the probability that the question carries that tag."""

import numpy as np

from tagstream.arrays import Array
from tagstream.folder import Weights

# Features further than this many deviations from their mean say no more than at that distance.
CLIP = 8


class Ranker:
    """The mean of a few small networks, on top of the features' prior weights.

    It computes in float64, where the order of a sum cannot reach the digits that are reported.
    """

    def __init__(self, weights: Weights) -> None:
        self._weights = {name: array.astype(np.float64) for name, array in weights.items()}

    def logits(self, features: Array) -> Array:
        w = self._weights
        inputs = np.clip((features - w["mean"]) / w["spread"], -CLIP, CLIP)
        hidden = np.maximum(inputs @ w["first"] + w["first_bias"], 0)
        hidden = np.maximum(hidden @ w["second"] + w["second_bias"], 0)
        learned = hidden @ w["last"] + inputs @ w["direct"] + w["bias"]
        return np.asarray(features @ w["prior"] + learned.mean(0)[:, 0])
