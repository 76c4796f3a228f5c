"""Writes an ONNX graph node by node.

Graphs are written out, not traced: a trace takes seconds, and leaves fusion to passes that skip a graph silently.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from onnx import helper, numpy_helper

from tagstream.compute.arrays import Array

CONTRIB = ("Attention", "BiasGelu", "Gelu", "MatMulIntegerToFloat", "MultiHeadAttention", "SkipLayerNormalization")
DOMAINS = dict.fromkeys(CONTRIB, "com.microsoft") | {"TreeEnsembleRegressor": "ai.onnx.ml"}
OPSETS = {"": 18, "com.microsoft": 1, "ai.onnx.ml": 3}
Operand = str | Array | torch.Tensor


def _onnx_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def integers(*values: int) -> Array:
    return np.array(values, np.int64)


class Builder:
    """Values are named by strings. An array or tensor given as an operand becomes a constant."""

    def __init__(self, dtype: Any = np.float32, prefix: str = "") -> None:
        self.dtype, self._prefix = dtype, prefix
        self._graph = helper.make_graph([], "tagstream", [], [])

    def input(self, name: str, dtype: Any, *shape: int | str) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, _onnx_type(dtype), shape))
        return name

    def output(self, name: str, value: str, dtype: Any, *shape: int | str) -> None:
        self._graph.node.append(helper.make_node("Cast", [value], [name], to=_onnx_type(dtype)))
        self._graph.output.append(helper.make_tensor_value_info(name, _onnx_type(dtype), shape))

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        return self.several(1, operator, *operands, **attributes)[0]

    def several(self, outputs: int, operator: str, *operands: Operand, **attributes: Any) -> list[str]:
        results = [f"{self._prefix}{operator}_{len(self._graph.node)}_{output}" for output in range(outputs)]
        inputs = [self._name(operand) for operand in operands]
        domain = DOMAINS.get(operator, "")
        self._graph.node.append(helper.make_node(operator, inputs, results, domain=domain, **attributes))
        return results

    def number(self, value: float) -> Array:
        return np.array(value, self.dtype)

    def cast(self, value: str, dtype: Any = None) -> str:
        return self("Cast", value, to=_onnx_type(dtype or self.dtype))

    def reshape(self, value: str, *shape: int) -> str:
        return self("Reshape", value, integers(*shape))

    def linear(self, value: str, layer: torch.nn.Linear) -> str:
        return self("Add", self("MatMul", value, layer.weight.T), layer.bias)

    def only_if(self, condition: str, then: Callable[["Builder"], str], otherwise: str) -> str:
        """What `then` builds is not computed, nor its weights read, unless the condition holds."""
        branches = {}
        for name, build in (("then_branch", then), ("else_branch", lambda _: otherwise)):
            branch = Builder(self.dtype, f"{self._prefix}{name}_{len(self._graph.node)}_")
            result = branch("Identity", build(branch))
            branch._graph.output.append(helper.make_tensor_value_info(result, _onnx_type(self.dtype), None))
            branches[name] = branch._graph
        return self("If", condition, **branches)

    def finish(self) -> bytes:
        opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
        return bytes(helper.make_model(self._graph, opset_imports=opsets, ir_version=9).SerializeToString())

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        if isinstance(operand, torch.Tensor):
            operand = operand.detach().cpu().numpy().astype(self.dtype)
        name = f"{self._prefix}constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(operand), name))
        return name
