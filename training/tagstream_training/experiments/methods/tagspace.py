"""#TagSpace (Weston, Chopra and Adams, 2014): a text CNN against a vector a tag, under the WARP ranking loss."""

import torch
from torch import Tensor, nn

from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.learning import fit_classifier
from tagstream_training.experiments.method import Fitted, Method
from tagstream_training.experiments.methods.text_cnn import TextCnn, word_rows

MARGIN = 1.0


def _warp_loss(scores: Tensor, wanted: Tensor) -> Tensor:
    """WARP estimates a tag's rank by sampling until a negative is within the margin. Here all are counted."""
    rows, tags = wanted.nonzero(as_tuple=True)
    hinges = (MARGIN + scores[rows] - scores[rows, tags, None]).relu() * ~wanted[rows]
    ranks = (hinges > 0).sum(1)
    return (hinges.sum(1) * ranks.log1p() / ranks.clamp(min=1)).mean()


def _fit(inputs: Inputs, learning_rate: float, seed: int) -> Fitted:
    network = nn.Sequential(TextCnn(inputs, window=5), nn.Linear(inputs.sizes.width, len(inputs.task.tags), bias=False))
    optimiser = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
    return fit_classifier(inputs, network, lambda asked: (word_rows(inputs, asked),), _warp_loss, optimiser, seed)


TAGSPACE = Method("#TagSpace", _fit, "learning rate", (2e-3, 5e-4, 8e-3), note="reconstructed")
