"""PROFIT (Nie et al., 2020), from an outline: a text CNN against the tags' names, where parents attend to children."""

import math
from functools import partial

from torch import Tensor, nn
from torch_geometric.utils import softmax

from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.method import Fitted, Method
from tagstream_training.experiments.methods.matching import LEARNING_RATES, fit_matcher, tag_graph
from tagstream_training.experiments.methods.text_cnn import TextCnn, word_rows
from tagstream_training.trmfg.hyperparameters import PAPER


class Profit(nn.Module):
    def __init__(self, inputs: Inputs) -> None:
        super().__init__()
        self.question, self.parent_child = TextCnn(inputs, window=3), tag_graph(inputs)
        self.names, self.lengths = inputs.word_vectors.encode(inputs.task.names)
        width = inputs.sizes.width
        self.name = nn.Linear(self.question.words.embedding_dim, width)
        self.attention = nn.Linear(width, width, bias=False)

    def forward(self, words: Tensor, given: Tensor) -> Tensor:
        tags = self.name(self.question.words(self.names).sum(1) / self.lengths.clamp(min=1)[:, None])
        parents, children = self.parent_child
        affinity = (self.attention(tags)[parents] * tags[children]).sum(1) / math.sqrt(tags.shape[1])
        tags = tags.index_add(0, parents, softmax(affinity, parents, num_nodes=len(tags))[:, None] * tags[children])
        # The offset is the odds of a positive among the draws, so that no epochs go into learning it.
        scores: Tensor = self.question(words) @ tags.T - math.log(PAPER.draws or len(tags))
        return scores


def _sigmoid_loss(scores: Tensor, wanted: Tensor, negatives: Tensor) -> Tensor:
    losses = nn.functional.binary_cross_entropy_with_logits(scores, wanted.float(), reduction="none")
    return (losses * (wanted | negatives)).sum(1).mean()


def _fit(inputs: Inputs, learning_rate: float, seed: int) -> Fitted:
    encode = partial(word_rows, inputs)
    return fit_matcher(inputs, Profit(inputs), _sigmoid_loss, learning_rate, seed, encode=encode, reads_given=False)


PROFIT = Method(
    "PROFIT", _fit, "learning rate", LEARNING_RATES, note="reconstructed from an outline; reads word vectors"
)
