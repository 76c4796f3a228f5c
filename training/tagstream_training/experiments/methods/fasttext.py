"""fastText's classifier (Joulin et al., 2016): the mean of the vectors of a text's words and pairs, and a softmax."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tagstream.events import Question
from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.learning import fit_classifier
from tagstream_training.experiments.method import Fitted, Method

LEAST_COUNT = 2


def _loss(logits: Tensor, wanted: Tensor) -> Tensor:
    """The library draws one of a text's labels for each step. This is the mean of that."""
    return nn.functional.cross_entropy(logits, wanted / wanted.sum(1, keepdim=True))


def _fit(inputs: Inputs, learning_rate: float, seed: int) -> Fitted:
    def terms(questions: Sequence[Question]) -> list[list[int]]:
        return inputs.stems([(question.title, question.body) for question in questions], pairs=True)

    counts = Counter(term for text in terms(inputs.task.train) for term in text)
    known = {term: row for row, term in enumerate((t for t, count in counts.items() if count >= LEAST_COUNT), 1)}

    def encode(questions: Sequence[Question]) -> tuple[Tensor]:
        rows = [torch.tensor([0, *(known[term] for term in text if term in known)]) for text in terms(questions)]
        return (nn.utils.rnn.pad_sequence(rows, batch_first=True),)

    width = inputs.sizes.word_width
    bag = nn.EmbeddingBag(len(known) + 1, width, mode="mean", padding_idx=0)
    nn.init.uniform_(bag.weight, -1 / width, 1 / width)
    network = nn.Sequential(bag, nn.Linear(width, len(inputs.task.tags), bias=False))
    optimiser = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
    return fit_classifier(inputs, network, encode, _loss, optimiser, seed)


FASTTEXT = Method("fastText", _fit, "learning rate", (2e-2, 5e-3, 5e-2), note="rewritten in torch, with Adam")
