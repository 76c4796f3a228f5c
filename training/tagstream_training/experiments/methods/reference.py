"""What any method should beat."""

import numpy as np

from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.method import Fitted, Method


def _popularity(inputs: Inputs, _: float, seed: int) -> Fitted:
    uses = inputs.task.labels.sum(0)
    return Fitted(lambda questions: np.tile(uses, (len(questions), 1)))


def _chance(inputs: Inputs, _: float, seed: int) -> Fitted:
    random = np.random.default_rng(seed)
    return Fitted(lambda questions: random.random((len(questions), len(inputs.task.tags))))


POPULARITY = Method("popularity", _popularity)
CHANCE = Method("chance", _chance)
