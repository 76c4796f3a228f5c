"""The training loop of every network, so that all stop by one rule."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import Sparse
from tagstream.events import Question
from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.method import Fitted, validation_ndcg

PATIENCE = 5
# On a small site, batches shrink to make so many.
LEAST_STEPS_AN_EPOCH = 8
Encode = Callable[[Sequence[Question]], tuple[Tensor, ...]]


def learn(
    inputs: Inputs, network: nn.Module, epoch: Callable[[], float], forward: Callable[[Sequence[Question]], Tensor]
) -> Fitted:
    """Train until validation nDCG@5 stops gaining, and leave `network` as it was at its best."""

    def scores(questions: Sequence[Question]) -> Array:
        network.eval()
        with torch.no_grad():
            return forward(questions).numpy()

    curve: list[tuple[float, float]] = []
    best = 0
    state: dict[str, Any] = {}
    while len(curve) < inputs.sizes.epochs and len(curve) - best <= PATIENCE:
        network.train()
        curve.append((epoch(), validation_ndcg(inputs.task, scores)))
        if not state or curve[-1][1] > curve[best][1]:
            best, state = len(curve) - 1, copy.deepcopy(network.state_dict())
    network.load_state_dict(state)
    return Fitted(scores, trainable_parameters(network), curve)


def trainable_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters() if parameter.requires_grad)


def one_epoch(
    inputs: Inputs, optimiser: torch.optim.Optimizer, loss_of: Callable[[Array], Tensor], random: np.random.Generator
) -> float:
    """`loss_of` takes a batch's rows of the training questions."""
    size, losses = len(inputs.task.train), []
    for rows in np.array_split(random.permutation(size), max(LEAST_STEPS_AN_EPOCH, size // inputs.sizes.batch)):
        optimiser.zero_grad()
        loss = loss_of(rows)
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        losses.append(loss.item())
    return float(np.mean(losses))


def fit_classifier(
    inputs: Inputs,
    network: nn.Module,
    encode: Encode,
    loss: Callable[[Tensor, Tensor], Tensor],
    optimiser: torch.optim.Optimizer,
    seed: int,
) -> Fitted:
    """For a network that takes what `encode` gives and returns a score a tag. `loss` also takes the true tags."""
    features, labels, random = encode(inputs.task.train), inputs.task.labels, np.random.default_rng(seed)

    def loss_of(rows: Array) -> Tensor:
        return loss(network(*(feature[rows] for feature in features)), mask(labels[rows]))

    return learn(
        inputs, network, lambda: one_epoch(inputs, optimiser, loss_of, random), lambda asked: network(*encode(asked))
    )


def mask(cells: Sparse) -> Tensor:
    return torch.from_numpy(cells.toarray() > 0)


def prior_logits(labels: Sparse) -> Tensor:
    """Where a sigmoid layer's bias starts, so that its first epochs are not spent on learning that tags are rare."""
    return torch.from_numpy((labels.sum(0) + 0.1) / (labels.shape[0] + 1)).float().logit()
