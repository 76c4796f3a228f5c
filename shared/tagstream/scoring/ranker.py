"""From a candidate's features to the probability that the question carries that tag."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tagstream.compute.arrays import Array, row_blocks
from tagstream.compute.runtime import Runtime, Session
from tagstream.compute.weights import Weights

# The trees judge only candidates to which the networks give a higher logit.
PLAUSIBLE = -3
TREES_SHARE = 0.45
BLOCK = 128
# The last step shifts and scales a logit. These leave it as it is.
NO_SCALING = np.array([0.0, 1.0])


class Library(NamedTuple):
    """What the networks are made of: NumPy's functions on a CPU, torch's in training, and ONNX's for a GPU."""

    linear: Callable[[Any, Any, Any], Any]  # of inputs, and each network's weights and bias
    relu: Callable[[Any], Any]
    softplus: Callable[[Any], Any]


def _linear(inputs: Array, weights: Array, bias: Array) -> Array:
    outputs = inputs @ weights
    return np.asarray(np.add(outputs, bias, out=outputs))


NUMPY = Library(
    linear=_linear,
    relu=lambda values: np.maximum(values, 0, out=values),
    softplus=lambda values: np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values))),
)


def blend(networks: Array, trees: Array) -> Array:
    """The trees' share grows from nothing, so that no score jumps where they begin."""
    return np.asarray(networks + TREES_SHARE * np.minimum(networks - PLAUSIBLE, 1) * (trees - networks))


def network_logits(weights: Mapping[str, Any], inputs: Any, prior: Any, library: Library) -> Any:
    """Each network's logit for each candidate."""
    hidden = library.relu(library.linear(inputs, weights["first"], weights["first_bias"]))
    hidden = library.relu(library.linear(hidden, weights["second"], weights["second_bias"]))
    learned = library.linear(hidden, weights["last"], library.linear(inputs, weights["direct"], weights["bias"]))
    suits = prior + learned[..., 0]
    # Kept positive, or it could bury a tag for being more obvious than any in training.
    chosen = library.softplus(learned[..., 1])
    # The logit of the product of their two probabilities.
    return chosen - library.softplus(library.softplus(chosen) - suits)


class Ranker:
    """The mean of a few small networks on top of the features' prior weights, blended with trees if it has any.

    A network gives two logits: that the tag suits the question, and that the asker then chooses it. People leave out
    even an obvious tag now and then, so with one logit the surest scores would overshoot.

    It computes in float64, where the order of a sum cannot reach the digits that are reported.
    """

    def __init__(self, weights: Weights, runtime: Runtime | None = None) -> None:
        self._weights = {name: w.astype(np.float64) for name, w in weights.items() if not isinstance(w, bytes)}
        # ONNX Runtime has trees only for a CPU.
        self._trees = Session(weights["trees"], Runtime(threads=1)) if "trees" in weights else None
        self._on_device = None
        if runtime and runtime.on_gpu and "networks" in weights:
            self._on_device = Session(weights["networks"], runtime)

    def logits(self, features: Array) -> Array:
        if self._on_device and len(features):
            (logits,) = self._on_device.run_halving(lambda rows: {"features": rows}, np.ascontiguousarray(features))
        else:
            # In blocks that stay in the CPU's cache.
            logits = np.concatenate([self._networks(features[rows]) for rows in row_blocks(len(features), BLOCK)])
        if self._trees and (plausible := logits > PLAUSIBLE).any():
            (trees,) = self._trees.run({"features": np.ascontiguousarray(features[plausible])})
            logits[plausible] = blend(logits[plausible], trees[:, 0])
        shift, scale = self._weights["scaling"]
        return np.asarray(shift + scale * logits)

    def _networks(self, features: Array) -> Array:
        w = self._weights
        # Beyond what training met, such as the first tag with a single example, a network's answer is arbitrary.
        wide = features.astype(np.float64, "C")
        inputs = ((wide - w["mean"]) / w["spread"]).clip(w["lowest"], w["highest"])
        logits = network_logits(w, inputs, wide @ w["prior"], NUMPY)
        return np.asarray(logits.sum(0) / len(logits))
