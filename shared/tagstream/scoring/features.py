"""A question's candidate tags, and the features by which the ranker judges each."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from tagstream.compute.arrays import Array, distinct
from tagstream.compute.sparse import Sparse
from tagstream.compute.weights import Weights
from tagstream.errors import ModelError
from tagstream.events import Question, Reasons
from tagstream.evidence import kinds
from tagstream.evidence.base import Feature, Scores, highest, pick
from tagstream.evidence.context import EvidenceContext
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.products import Computed
from tagstream.scoring.preparation import Preparation

# By kind of evidence, then by feature.
FeatureValues: TypeAlias = dict[str, Mapping[str, Scores]]
Key: TypeAlias = tuple[str, str]
MAX_REASON_WORDS = 4


def features_of(evidence: Collection[str]) -> tuple[dict[Key, Feature], list[Key]]:
    """The ranker's inputs in order, and those that it has for a tag with no example."""
    known = kinds()
    if unknown := sorted(set(evidence) - set(known)):
        raise ModelError(f"the model uses evidence that this tagstream lacks ({unknown[0]}): upgrade it")
    features = {(kind, name): f for kind in sorted(evidence) for name, f in known[kind].features.items()}
    # TRMFG alone has no evidence apart from examples, and scores a tag with none like any other.
    return features, [key for key, feature in features.items() if not feature.needs_examples] or list(features)


class FeatureExtractor:
    """Runs every kind of evidence on a batch, and gathers their values into the ranker's table of features."""

    def __init__(
        self, context: EvidenceContext, weights: Mapping[str, Weights], earlier: Preparation | None = None
    ) -> None:
        """`earlier` is the same model's, under any catalogue."""
        self.context = context
        self.features, self.unseen_features = features_of(weights)
        self.preparation = prepared = Preparation.of(context, weights, earlier)
        self.evidence = {
            name: kind(context, {**weights[name], **prepared.summaries[name], **prepared.rows[name]})
            for name, kind in kinds().items()
            if name in weights
        }
        self.seen = context.training_set.examples > 0
        self._build_indexes()

    def _build_indexes(self) -> None:
        """Each is built when it is first searched, and no real question should wait for that."""
        values = self.weigh(self.batch([Question()], np.zeros((1, self.context.vocabulary.vectors.shape[1]))))
        for unseen in (False, True):
            self.propose(values, unseen)

    def batch(self, questions: Sequence[Question], vectors: Array) -> QuestionBatch:
        return QuestionBatch(
            questions, vectors, self.context.training_set, self.context.questions, self.context.language
        )

    def weigh(self, batch: QuestionBatch) -> FeatureValues:
        return {name: evidence.weigh(batch) for name, evidence in self.evidence.items()}

    def weigh_again(self, batch: QuestionBatch, values: FeatureValues, given: Sparse) -> FeatureValues:
        """Give the batch these tags, and redo only what depends on them."""
        batch.given = given
        return values | {name: own.weigh(batch) for name, own in self.evidence.items() if own.reads_given}

    def propose(self, values: FeatureValues, unseen: bool, at_least: int = 0, standing_in: bool = False) -> Array:
        """Seen or unseen candidates, as sorted cells: the question's row times the number of tags, plus the tag.

        Seen tags that stand in for unseen ones are proposed by the evidence that those have.
        """
        cells, among = [np.zeros(0, int)], self.context.suggestible[unseen]
        for kind, name in self.unseen_features if unseen or standing_in else self.features:
            count, scores = self.features[kind, name].proposes, values[kind][name]
            if not count:
                continue
            assert not isinstance(scores, np.ndarray), f"{kind}.{name} is dense, and cannot propose"
            if isinstance(scores, Computed):
                assert scores.highest, f"{kind}.{name} cannot propose"
                rows, tags = scores.highest(max(count, at_least), unseen)
            elif len(scores.data):
                rows, tags = highest(scores, among, count)
            else:
                continue
            cells.append(rows * len(among) + tags)
        return distinct(np.concatenate(cells))

    def describe(self, values: FeatureValues, rows: Array, tags: Array, features: Sequence[Key]) -> Array:
        table = np.empty((len(features), len(rows)), np.float32)
        tags = tags.astype(np.int64, copy=False)
        for column, (kind, name) in enumerate(features):
            table[column] = pick(values[kind][name], rows, tags)
        return table.T

    def explain(self, batch: QuestionBatch, values: FeatureValues, row: int, tag: int) -> Reasons:
        fields: dict[str, Any] = {}
        words: list[str] = []
        for name, evidence in self.evidence.items():
            own = evidence.explain(batch, values[name], row, tag)
            words += own.pop("words", [])
            fields |= own
        inside_pairs = {word for term in words if " " in term for word in term.split()}
        terms = [term for term in dict.fromkeys(words) if term not in inside_pairs]
        return Reasons(words=terms[:MAX_REASON_WORDS], phrases=batch.quote(row, terms), **fields)
