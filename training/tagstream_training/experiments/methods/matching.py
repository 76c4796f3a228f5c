"""TRMFG's baselines train as it does: the same batches, hidden targets, negatives and optimiser."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import Sparse, row_of_cells
from tagstream.events import Question
from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.learning import learn, mask, one_epoch
from tagstream_training.experiments.method import Fitted
from tagstream_training.trmfg.fitting import input_scaling, parent_child_edges
from tagstream_training.trmfg.hyperparameters import PAPER, Network
from tagstream_training.trmfg.sampling import drawn_negatives, shown_tags

LEARNING_RATES = (PAPER.learning_rate, 8e-3, 5e-4)
# Of scores, the wanted tags and the negatives, each questions x tags.
Loss = Callable[[Tensor, Tensor, Tensor], Tensor]


class Projections(nn.Module):
    """The encoder's vectors at the network's width, starting from the same projection as TRMFG's."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__()
        axes, self.mean, self.gain = input_scaling(inputs.corpus, Network(inputs.sizes.width))
        self.width = len(axes)
        self.tag_vectors = torch.from_numpy(inputs.corpus.tag_vectors)
        self.question_axes, self.tag_axes = nn.Parameter(axes.clone()), nn.Parameter(axes.clone())

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """The questions, and all the tags."""
        questions, tags = ((part - self.mean) * self.gain for part in (vectors, self.tag_vectors))
        return questions @ self.question_axes.T, tags @ self.tag_axes.T


def tag_graph(inputs: Inputs) -> Tensor:
    """Parents in the first row, their children in the second."""
    return torch.from_numpy(parent_child_edges(inputs.graph)).contiguous()


def tag_question_edges(given: Sparse) -> Tensor:
    return torch.from_numpy(np.stack([given.indices, row_of_cells(given)]).astype(np.int64))


def fit_matcher(
    inputs: Inputs,
    network: nn.Module,
    loss: Loss,
    learning_rate: float,
    seed: int,
    *,
    encode: Callable[[Sequence[Question]], Tensor] | None = None,
    reads_given: bool = True,
) -> Fitted:
    """`network` takes the questions, by default as the encoder's vectors, and the edges from their given tags."""
    task, random = inputs.task, np.random.default_rng(seed)
    encoded = encode or (lambda questions: torch.from_numpy(inputs.vectors(questions)))
    features = encoded(task.train)
    optimiser = torch.optim.Adam(network.parameters(), learning_rate, weight_decay=PAPER.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, PAPER.gamma)

    def loss_of(rows: Array) -> Tensor:
        labels = task.labels[rows]
        shown = shown_tags(labels, random)
        negatives = torch.from_numpy(drawn_negatives(labels.toarray() == 0, PAPER.draws, random))
        scores = network(features[rows], tag_question_edges(shown))
        return loss(scores, mask(labels - shown if reads_given else labels), negatives)

    def epoch() -> float:
        mean = one_epoch(inputs, optimiser, loss_of, random)
        schedule.step()
        return mean

    return learn(
        inputs,
        network,
        epoch,
        lambda asked: network(encoded(asked), tag_question_edges(task.marked(q.tags for q in asked))),
    )
