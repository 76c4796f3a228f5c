"""Whether the question names the tag only to rule it out. To the other evidence, that looks like any mention."""

from collections.abc import Mapping

from tagstream.compute.sparse import indicator
from tagstream.evidence.base import Evidence, Feature, Scores
from tagstream.retrieval.batch import QuestionBatch


class Denials(Evidence):
    name = "denials"
    features = {"in_title": Feature(needs_examples=False, prior=-1.0)}

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        denied = [self.context.denied_names.tags_in(question.title) for question in batch.questions]
        return {"in_title": indicator(denied, len(self.context.vocabulary))}
