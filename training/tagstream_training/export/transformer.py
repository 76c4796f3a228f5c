"""A BERT or RoBERTa encoder as a fused ONNX graph, in int8 for a CPU and in fp16 for CUDA."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tagstream_training.export.builder import Builder, integers

MODEL_TYPES = ("bert", "roberta", "xlm-roberta", "camembert")
# Without VNNI, x86 sums two uint8 x int8 products in 16 bits, which wider weights would overflow.
WEIGHT_LEVELS = 64
GELU_MINIMUM = -0.17

# For each linear layer, the mean and the spread of each input channel on sample text.
Channels = Mapping[nn.Module, tuple[Tensor, Tensor]]


def first_position(model: Any) -> int:
    """RoBERTa numbers its positions from after the padding id."""
    return 0 if model.config.model_type == "bert" else int(model.config.pad_token_id) + 1


def measure_channels(model: Any, tokens: list[list[int]]) -> Channels:
    inputs: dict[nn.Module, list[Tensor]] = {}
    layers = [m for layer in model.encoder.layer for m in (layer.attention.self.query, layer.intermediate.dense)]
    hooks = [m.register_forward_pre_hook(lambda m, args: inputs.setdefault(m, []).append(args[0][0])) for m in layers]
    with torch.no_grad():
        for ids in tokens:
            model(input_ids=torch.tensor([ids]))
    for hook in hooks:
        hook.remove()
    return {layer: (torch.cat(seen).mean(0), torch.cat(seen).std(0)) for layer, seen in inputs.items()}


@torch.no_grad()
def int8_graph(model: Any, channels: Channels) -> bytes:
    g = Builder()
    hidden, lengths = _embeddings(g, model)
    for layer in model.encoder.layer:
        own, out, up, down = layer.attention.self, layer.attention.output, layer.intermediate.dense, layer.output
        (query, key, value), biases = _evened_int8(g, hidden, [own.query, own.key, own.value], channels[own.query])
        heads = model.config.num_attention_heads
        attended = g("MultiHeadAttention", query, key, value, torch.cat(biases), lengths, num_heads=heads)
        hidden = _add_and_norm(g, _int8_product(g, _quantize(g, attended), out.dense.weight), hidden, out)
        (expanded,), (bias,) = _evened_int8(g, hidden, [up], channels[up])
        activated = _quantize_gelu(g, g("BiasGelu", expanded, bias))
        hidden = _add_and_norm(g, _int8_product(g, activated, down.dense.weight), hidden, down)
    return mean_pooled(g, hidden, model.config.hidden_size)


@torch.no_grad()
def fp16_graph(model: Any) -> bytes:
    g = Builder(np.float16)
    hidden, lengths = _embeddings(g, model)
    for layer in model.encoder.layer:
        own, out, up, down = layer.attention.self, layer.attention.output, layer.intermediate.dense, layer.output
        weight = torch.cat([own.query.weight, own.key.weight, own.value.weight]).T
        bias = torch.cat([own.query.bias, own.key.bias, own.value.bias])
        attended = g("Attention", hidden, weight, bias, lengths, num_heads=model.config.num_attention_heads)
        hidden = _add_and_norm(g, g("MatMul", attended, out.dense.weight.T), hidden, out)
        activated = g("BiasGelu", g("MatMul", hidden, up.weight.T), up.bias)
        hidden = _add_and_norm(g, g("MatMul", activated, down.dense.weight.T), hidden, down)
    return mean_pooled(g, hidden, model.config.hidden_size)


def token_inputs(g: Builder) -> tuple[str, str]:
    return g.input("tokens", np.int32, "batch", "length"), g.input("lengths", np.int32, "batch")


def mean_pooled(g: Builder, hidden: str, width: int) -> bytes:
    """Sum the tokens before the padding. The caller scales the sum to length 1."""
    inside = g("Less", _positions(g), g("Unsqueeze", "lengths", integers(1)))
    kept = g("Mul", g.cast(hidden, np.float32), g("Unsqueeze", g.cast(inside, np.float32), integers(2)))
    # ONNX Runtime picks the order of a sum by the batch's size; in float64 the order leaves no trace.
    total = g("ReduceSum", g.cast(kept, np.float64), integers(1), keepdims=0)
    g.output("vectors", total, np.float32, "batch", width)
    return g.finish()


def _positions(g: Builder) -> str:
    length = g.cast(g("Gather", g("Shape", "tokens"), np.array(1)), np.int32)
    return g("Range", np.array(0, np.int32), length, np.array(1, np.int32))


def _embeddings(g: Builder, model: Any) -> tuple[str, str]:
    tokens, lengths = token_inputs(g)
    tables, norm = model.embeddings, model.embeddings.LayerNorm
    words = g.cast(g("Gather", tables.word_embeddings.weight.numpy().astype(np.float16), tokens))
    places = tables.position_embeddings.weight[first_position(model) :] + tables.token_type_embeddings.weight[0]
    summed = g("Add", words, g("Gather", places, _positions(g)))
    return g("LayerNormalization", summed, norm.weight, norm.bias, epsilon=norm.eps), lengths


def _add_and_norm(g: Builder, product: str, skip: str, block: Any) -> str:
    norm = block.LayerNorm
    if g.dtype is np.float32:
        # The fused operator's CPU kernel is not vectorised, and would take a fifth of the encoder's time.
        summed = g("Add", g("Add", product, block.dense.bias), skip)
        return g("LayerNormalization", summed, norm.weight, norm.bias, epsilon=norm.eps)
    return g("SkipLayerNormalization", product, skip, norm.weight, norm.bias, block.dense.bias, epsilon=norm.eps)


# Codes, each token's step, and the code for zero. A step of its own makes a token independent of its batch-mates.
Quantized = tuple[str, str, int]


def _quantize(g: Builder, value: str) -> Quantized:
    peak = g("Max", g("ReduceMax", g("Abs", value), integers(-1)), g.number(1e-6))
    return _codes(g, value, g("Div", peak, g.number(127)), 128)


def _quantize_gelu(g: Builder, value: str, zero: int = 24) -> Quantized:
    """GELU is hardly ever negative, so most codes go to its positive side."""
    step = g("Div", g("ReduceMax", value, integers(-1)), g.number(255 - zero))
    return _codes(g, value, g("Max", step, g.number(-GELU_MINIMUM / zero)), zero)


def _codes(g: Builder, value: str, step: str, zero: int) -> Quantized:
    scaled = g("Mul", value, g("Reciprocal", step))
    return g("QuantizeLinear", scaled, g.number(1), np.array(zero, np.uint8)), step, zero


def _int8_product(g: Builder, value: Quantized, weight: Tensor) -> str:
    codes, step, zero = value
    steps = weight.abs().amax(1).clamp(min=1e-12) / WEIGHT_LEVELS
    weights = (weight / steps[:, None]).round().T.numpy().astype(np.int8)
    return g("Mul", g("MatMulIntegerToFloat", codes, weights, g.number(1), steps, np.array(zero, np.uint8)), step)


def _evened_int8(
    g: Builder, value: str, layers: list[nn.Linear], channels: tuple[Tensor, Tensor]
) -> tuple[list[str], list[Tensor]]:
    """Products, and the biases still to add. A few huge channels would use up the codes, so even them out first."""
    mean, spread = channels
    reach = torch.cat([layer.weight for layer in layers]).std(0)
    scale = (spread.clamp(min=1e-3) / reach.clamp(min=1e-4)).sqrt()
    quantized = _quantize(g, g("Mul", g("Sub", value, mean), 1 / scale))
    products = [_int8_product(g, quantized, layer.weight * scale) for layer in layers]
    return products, [layer.bias + layer.weight @ mean for layer in layers]
