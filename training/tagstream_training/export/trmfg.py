"""A trained TRMFG as the graph evidence's weights: the tag embeddings, and ONNX graphs for the rest."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from tagstream.compute.weights import Weights
from tagstream.evidence.graph import GRID
from tagstream_training.export.builder import Builder, integers
from tagstream_training.trmfg.hyperparameters import PARENT_TO_CHILD, TAG_TO_QUESTION
from tagstream_training.trmfg.network import Trmfg


@torch.no_grad()
def export_trmfg(model: Trmfg, tag_embeddings: list[Tensor]) -> Weights:
    tags = (torch.stack(tag_embeddings, 1) * GRID).round() / GRID
    return {
        "tags": tags.cpu().numpy().astype(np.float16),
        "questions": _questions(model),
        "tower": _tower(model),
    }


def _questions(model: Trmfg) -> bytes:
    """A question's vector and its given tags' embeddings in, its facets out."""
    g, width = Builder(), model.tag_input.out_features
    facets = g.reshape(g.linear(_inputs(g, model), model.facet), 0, model.facet_count, width)
    # Most questions come with no tag, and the layers are most of the graph's weights.
    any_heard = g.cast(g("ReduceMax", "heard", keepdims=0), bool)
    last = g.only_if(any_heard, lambda branch: _layers(branch, model, facets, TAG_TO_QUESTION)[-1], facets)
    g.output("facets", _on_grid(g, last), np.float32, "batch", model.facet_count, width)
    return g.finish()


def _tower(model: Trmfg) -> bytes:
    """A new tag's text vector and its parents' embeddings in, its own embeddings out."""
    g, width = Builder(), model.tag_input.out_features
    first = g.reshape(g("MatMul", _inputs(g, model), model.tag_input.weight.T), 0, 1, width)
    layers = _layers(g, model, first, PARENT_TO_CHILD)
    g.output("embeddings", _on_grid(g, g("Concat", *layers, axis=1)), np.float32, "batch", len(layers), width)
    return g.finish()


def _inputs(g: Builder, model: Trmfg) -> str:
    g.input("senders", np.float32, "batch", "senders", len(model.layers), model.tag_input.out_features)
    g.input("heard", np.float32, "batch", 1)
    return g(
        "Mul", g("Sub", g.input("vectors", np.float32, "batch", len(model.mean)), model.mean), g.number(model.gain)
    )


def _layers(g: Builder, model: Trmfg, receivers: str, relation: int) -> list[str]:
    states, width = [receivers], model.tag_input.out_features
    if relation not in model.relations:
        return states * (len(model.layers) + 1)
    layer: Any
    for depth, layer in enumerate(model.layers):
        senders = g("Gather", "senders", np.array(depth), axis=2)
        # Keys and messages are affine in the sender, so each folds into one matrix.
        basis = torch.cat([torch.zeros(1, width), torch.eye(width)]).to(model.mean.device)
        key, message = (
            g.reshape(g("Add", g("MatMul", senders, sent[1:] - sent[0]), sent[0]), 0, 0, 1, layer.heads, -1)
            for sent in (part.flatten(1) for part in layer.sent(basis, relation))
        )
        query = g.linear(states[-1], layer.question_query if relation == TAG_TO_QUESTION else layer.tag_query)
        # Batch x senders x facets x heads x width. In float64 the order of a sum leaves no trace.
        query = g("Unsqueeze", g.reshape(query, 0, 0, layer.heads, -1), integers(1))
        key, message, query = (g.cast(value, np.float64) for value in (key, message, query))
        attention = g("Softmax", g("ReduceSum", g("Mul", key, query), integers(4)), axis=1)
        update = g.cast(g.reshape(g("ReduceSum", g("Mul", attention, message), integers(1), keepdims=0), 0, 0, width))
        states.append(g("Add", states[-1], g("Mul", update, g("Unsqueeze", "heard", integers(2)))))
    return states


def _on_grid(g: Builder, value: str) -> str:
    return g("Div", g("Round", g("Mul", value, g.number(GRID))), g.number(GRID))
