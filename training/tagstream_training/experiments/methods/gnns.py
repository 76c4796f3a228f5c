"""torch-geometric's GCN, GAT, APPNP, RGCN and HGT, on TRMFG's graph and under its loss."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch_geometric import nn as geometric

from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.method import Fitted, Method
from tagstream_training.experiments.methods.matching import LEARNING_RATES, Projections, fit_matcher, tag_graph
from tagstream_training.trmfg.hyperparameters import PAPER
from tagstream_training.trmfg.network import matching_loss

EDGE_TYPES = [("tag", "tags", "question"), ("tag", "parent_of", "tag"), ("tag", "child_of", "tag")]


class Gnn(nn.Module):
    """Questions send no messages, so a batch of them with all the tags is as good as the whole graph."""

    def __init__(self, inputs: Inputs, layer: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.project, self.parent_child = Projections(inputs), tag_graph(inputs)
        self.layers = nn.ModuleList(layer(self.project.width) for _ in range(PAPER.layers))

    def forward(self, vectors: Tensor, given: Tensor) -> Tensor:
        questions, tags = self.project(vectors)
        questions, tags = self.propagate(questions, tags, [given, self.parent_child, self.parent_child.flip(0)])
        return questions @ tags.T

    def propagate(self, questions: Tensor, tags: Tensor, edges: list[Tensor]) -> tuple[Tensor, Tensor]:
        """`edges` is in the order of `EDGE_TYPES`. Here all nodes are of one type, the tags first."""
        joined = torch.cat([edges[0] + torch.tensor([[0], [len(tags)]]), *edges[1:]], 1)
        relations = torch.repeat_interleave(torch.tensor([pairs.shape[1] for pairs in edges]))
        nodes = self.convolve(torch.cat([tags, questions]), joined, relations)
        return nodes[len(tags) :], nodes[: len(tags)]

    def convolve(self, nodes: Tensor, edges: Tensor, relations: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            typed = (relations,) if isinstance(layer, geometric.RGCNConv) else ()
            nodes = layer(nn.functional.elu(nodes) if depth else nodes, edges, *typed)
        return nodes


class Appnp(Gnn):
    """Dense layers, and then personalised PageRank with its authors' settings."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs, lambda width: geometric.Linear(width, width, weight_initializer="glorot"))
        self.pagerank = geometric.APPNP(K=10, alpha=0.1)

    def convolve(self, nodes: Tensor, edges: Tensor, relations: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            nodes = layer(nn.functional.elu(nodes) if depth else nodes)
        spread: Tensor = self.pagerank(nodes, edges)
        return spread


class Hgt(Gnn):
    def __init__(self, inputs: Inputs) -> None:
        metadata = (["question", "tag"], EDGE_TYPES)
        super().__init__(inputs, lambda width: geometric.HGTConv(width, width, metadata, PAPER.heads))

    def propagate(self, questions: Tensor, tags: Tensor, edges: list[Tensor]) -> tuple[Tensor, Tensor]:
        nodes = {"question": questions, "tag": tags}
        for layer in self.layers:
            nodes = layer(nodes, dict(zip(EDGE_TYPES, edges, strict=True)))
        return nodes["question"], nodes["tag"]


def _loss(scores: Tensor, wanted: Tensor, negatives: Tensor) -> Tensor:
    return matching_loss(scores[:, None], wanted, negatives)


def _method(name: str, build: Callable[[Inputs], Gnn]) -> Method:
    def fit(inputs: Inputs, learning_rate: float, seed: int) -> Fitted:
        return fit_matcher(inputs, build(inputs), _loss, learning_rate, seed)

    return Method(name, fit, "learning rate", LEARNING_RATES)


GCN = _method("GCN", lambda inputs: Gnn(inputs, lambda width: geometric.GCNConv(width, width)))
GAT = _method("GAT", lambda inputs: Gnn(inputs, lambda w: geometric.GATConv(w, w // PAPER.heads, PAPER.heads)))
APPNP = _method("APPNP", Appnp)
RGCN = _method("RGCN", lambda inputs: Gnn(inputs, lambda width: geometric.RGCNConv(width, width, len(EDGE_TYPES))))
HGT = _method("HGT", Hgt)
