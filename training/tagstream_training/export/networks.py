"""The ranker's networks as an ONNX graph, written by running their one definition on the graph's values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tagstream.compute.weights import Weights
from tagstream.scoring.ranker import Library, network_logits
from tagstream_training.export.builder import Builder, integers


@dataclass(frozen=True)
class _Value:
    """With the operators that `network_logits` uses."""

    g: Builder
    name: str

    def then(self, operator: str, *operands: Any, **attributes: Any) -> "_Value":
        names = (operand.name if isinstance(operand, _Value) else operand for operand in operands)
        return _Value(self.g, self.g(operator, self.name, *names, **attributes))

    def __add__(self, other: "_Value") -> "_Value":
        return self.then("Add", other)

    def __sub__(self, other: "_Value") -> "_Value":
        return self.then("Sub", other)

    def __getitem__(self, index: tuple[Any, int]) -> "_Value":
        return self.then("Gather", np.array(index[-1]), axis=-1)


def _softplus(value: _Value) -> _Value:
    # ONNX's own has no kernel in float64.
    return value.then("Relu") + value.then("Abs").then("Neg").then("Exp").then("Add", np.array(1.0)).then("Log")


_ONNX = Library(
    linear=lambda inputs, weights, bias: inputs.then("MatMul", weights).then("Add", bias),
    relu=lambda value: value.then("Relu"),
    softplus=_softplus,
)


def export_networks(weights: Weights) -> bytes:
    """Candidates' features in, and the mean of the networks' logits out."""
    g, w = Builder(np.float64), {name: array.astype(np.float64) for name, array in weights.items()}
    features = _Value(g, g.cast(g.input("features", np.float32, "candidates", len(w["prior"]))))
    inputs = features.then("Sub", w["mean"]).then("Div", w["spread"]).then("Max", w["lowest"]).then("Min", w["highest"])
    logits = network_logits(w, inputs, features.then("MatMul", w["prior"]), _ONNX)
    g.output("logits", logits.then("ReduceMean", integers(0), keepdims=0).name, np.float64, "candidates")
    return g.finish()
