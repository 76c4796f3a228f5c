"""As `meaning`, by the encoder's second view alone. The ranker can then learn how far to trust each view on a site."""

from collections.abc import Mapping

from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, Feature, Scores
from tagstream.evidence.context import EvidenceContext
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.products import Products

# It is the lesser part of both vectors, and this brings its products to about the size of cosines.
GAIN = 4


class SecondView(Evidence):
    name = "second_view"
    features = {"among_tags": Feature(needs_examples=False)}

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        super().__init__(context, weights)
        self._start = context.vocabulary.encoder.info.own_width
        self._tags = context.tag_keys(self.name, context.vocabulary.vectors[:, self._start :])

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        if not self.context.vocabulary.encoder.second_view:
            return self.silence()
        return {"among_tags": Products(GAIN * batch.vectors[:, None, self._start :], self._tags).standardised()}
