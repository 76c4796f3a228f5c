"""DeepTagRec: a GRU over the title starts a GRU over the body, and the author's node2vec vector joins the result."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from tagstream.events import Question
from tagstream_training.experiments import node2vec
from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.learning import fit_classifier, prior_logits
from tagstream_training.experiments.method import Fitted, Method

Fusion = Literal["addition", "concatenation"] | None
# The paper's is the second. It has 500,000 questions an epoch, and a small site needs longer steps.
LEARNING_RATES = (5e-3, 1e-3, 2e-2)
DROPOUT = 0.5


class Reader(nn.Module):
    """G(X, h0) of section 2.1."""

    def __init__(self, word_width: int, width: int, words: int) -> None:
        super().__init__()
        self.gru = nn.GRU(word_width, width, batch_first=True)
        # Update gates start with memories of up to the text's length. From even gates, the title is forgotten
        # before any gradient can reach it.
        with torch.no_grad():
            self.gru.get_parameter("bias_hh_l0")[width : 2 * width].uniform_(1, max(2, words)).log_()

    def forward(self, words: Tensor, lengths: Tensor, start: Tensor) -> Tensor:
        """The state after each text's last word, which for no words is `start`."""
        states, _ = self.gru(words[:, : max(1, int(lengths.max()))], start[None])
        return torch.where(lengths[:, None] > 0, states[torch.arange(len(words)), (lengths - 1).clamp(min=0)], start)


class DeepTagRec(nn.Module):
    def __init__(self, inputs: Inputs, fusion: Fusion) -> None:
        super().__init__()
        self.table, self.fusion, self.width = inputs.word_vectors.table, fusion, inputs.sizes.width
        self.title = Reader(self.table.shape[1], self.width, inputs.sizes.words // 4)
        self.body = Reader(self.table.shape[1], self.width, 2 * inputs.sizes.words)
        if fusion == "addition":
            self.user = nn.Linear(node2vec.WIDTH, self.width)
        self.dropout = nn.Dropout(DROPOUT)
        self.output = nn.Linear(self.width + node2vec.WIDTH * (fusion == "concatenation"), len(inputs.task.tags))
        self.output.bias.data = prior_logits(inputs.task.labels)

    def forward(self, title: Tensor, title_words: Tensor, body: Tensor, body_words: Tensor, *author: Tensor) -> Tensor:
        state = self.title(self.table[title], title_words, torch.zeros(len(title), self.width))
        state = self.body(self.table[body], body_words, state)
        if self.fusion == "addition":
            state = state + self.user(*author)
        elif self.fusion == "concatenation":
            state = torch.cat([state, *author], 1)
        logits: Tensor = self.output(self.dropout(state))
        return logits


def _loss(logits: Tensor, wanted: Tensor) -> Tensor:
    return nn.functional.binary_cross_entropy_with_logits(logits, wanted.float(), reduction="sum") / len(logits)


def _method(name: str, fusion: Fusion, variant_of: str | None = None, note: str = "") -> Method:
    def fit(inputs: Inputs, learning_rate: float, seed: int) -> Fitted:
        def encode(questions: Sequence[Question]) -> tuple[Tensor, ...]:
            words = inputs.word_vectors
            content = (*words.encode(q.title for q in questions), *words.encode(q.body for q in questions))
            if not fusion:
                return content
            return (*content, torch.from_numpy(inputs.author_vectors.of([q.author for q in questions])))

        network = DeepTagRec(inputs, fusion)
        optimiser = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
        return fit_classifier(inputs, network, encode, _loss, optimiser, seed)

    return Method(name, fit, "learning rate", LEARNING_RATES, variant_of, note)


DEEPTAGREC = _method("DeepTagRec", "addition", note="by addition, as in its authors' code")
CONCATENATION = _method("DeepTagRec-concatenation", "concatenation", DEEPTAGREC.name)
CONTENT = _method("DeepTagRec-content", None, DEEPTAGREC.name)
