"""HERE (Zhang et al., 2021), reconstructed from what the TRMFG paper says of it.

Knowledge flows down the tag DAG only, given tags are not read, and tags are ranked in pairs.
The gate and the question's dense layer are our guesses.
"""

import torch
from torch import Tensor, nn
from torch_geometric.utils import scatter

from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.method import Fitted, Method
from tagstream_training.experiments.methods.matching import LEARNING_RATES, Projections, fit_matcher, tag_graph

LEVELS = 2


class Here(nn.Module):
    def __init__(self, inputs: Inputs) -> None:
        super().__init__()
        self.project, self.parent_child = Projections(inputs), tag_graph(inputs)
        width = self.project.width
        self.inherit, self.gate = nn.Linear(width, width, bias=False), nn.Linear(2 * width, width)
        self.context = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, vectors: Tensor, given: Tensor) -> Tensor:
        questions, own = self.project(vectors)
        (parents, children), tags = self.parent_child, own
        for _ in range(LEVELS):
            inherited = self.inherit(scatter(tags[parents], children, dim_size=len(tags), reduce="mean"))
            tags = own + self.gate(torch.cat([own, inherited], 1)).sigmoid() * inherited
        scores: Tensor = (questions + self.context(questions)) @ tags.T
        return scores


def _pairwise_loss(scores: Tensor, wanted: Tensor, negatives: Tensor) -> Tensor:
    rows, tags = wanted.nonzero(as_tuple=True)
    losses = nn.functional.softplus(scores[rows] - scores[rows, tags, None]) * negatives[rows]
    return losses.sum() / negatives[rows].sum().clamp(min=1)


def _fit(inputs: Inputs, learning_rate: float, seed: int) -> Fitted:
    return fit_matcher(inputs, Here(inputs), _pairwise_loss, learning_rate, seed, reads_given=False)


HERE = Method("HERE", _fit, "learning rate", LEARNING_RATES, note="a reconstruction")
