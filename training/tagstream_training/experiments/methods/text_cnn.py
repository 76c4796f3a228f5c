"""The question encoder of PROFIT and #TagSpace."""

from collections.abc import Sequence

from torch import Tensor, nn

from tagstream.events import Question
from tagstream_training.experiments.inputs import Inputs

DROPOUT = 0.3


class TextCnn(nn.Module):
    """Word vectors, which go on learning; a convolution; the maximum over the text; a dense layer."""

    def __init__(self, inputs: Inputs, window: int) -> None:
        super().__init__()
        table, width = inputs.word_vectors.table, inputs.sizes.width
        self.words = nn.Embedding(*table.shape, padding_idx=0, _weight=table.clone())  # type: ignore[misc]
        self.convolution = nn.Conv1d(table.shape[1], width, window, padding="same")
        self.output = nn.Sequential(nn.Tanh(), nn.Dropout(DROPOUT), nn.Linear(width, width))

    def forward(self, words: Tensor) -> Tensor:
        features = self.convolution(self.words(words).transpose(1, 2) / 2)
        # Without the mask, a vector would depend on how long its batch-mates are.
        vectors: Tensor = self.output(features.masked_fill(words[:, None] == 0, -1e4).amax(2))
        return vectors


def word_rows(inputs: Inputs, questions: Sequence[Question]) -> Tensor:
    return inputs.word_vectors.encode(f"{question.title} {question.body}" for question in questions)[0]
