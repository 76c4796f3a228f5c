"""What every kind of evidence implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import Sparse, row_of_cells, shares, strongest, values_at, with_values
from tagstream.compute.weights import Weights
from tagstream.evidence.context import EvidenceContext, SomeTags
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.products import Computed
from tagstream.retrieval.training_set import TrainingSet

# A value for each question and tag. A dense array may have one row or one column, which then holds for all.
Scores: TypeAlias = "Array | Sparse | Computed"


@dataclass(frozen=True)
class Feature:
    """One number that the ranker sees for a question and a tag."""

    # False if it says as much of a tag that no question has carried. Only those features rank such a tag.
    needs_examples: bool = True
    # So many tags with its highest values become candidates. Its values must then be sparse, or computed.
    proposes: int = 0
    # Its weight in the logit before any training, which is all that a site with no history has.
    prior: float = 0.0
    # True if it needs no example, and is the same for every question. A ranker could tell tags apart by it.
    of_tag: bool = False


class Learners(Protocol):
    """The algorithms that need torch or scikit-learn. Training lends them to `fit`, so serving needs neither."""

    def word_classifiers(self, training_set: TrainingSet) -> tuple[Sparse, Array]:
        """A linear classifier for each tag: weights as terms by tags, and a bias for each tag."""

    def graph_network(self) -> Weights:
        """TRMFG, trained and exported."""


class Evidence(ABC):
    """Numbers that speak for or against each tag.

    Training calls the very same `weigh`, on questions that `fit` did not see. A question's numbers must not depend on
    its batch-mates or on the clock.
    """

    name: ClassVar[str]
    features: ClassVar[Mapping[str, Feature]]
    # Whether `weigh` reads `batch.given`, and so must run again when that changes.
    reads_given: ClassVar[bool] = False

    @classmethod
    def fit(cls, training_set: TrainingSet, vectors: Array, learners: Learners) -> Weights:
        """Learn the weights that the model folder will keep, from the training questions and their vectors."""
        return {}

    @classmethod
    def summarise(cls, context: EvidenceContext, weights: Weights) -> Weights:
        """What `prepare` needs to know of the trained tags as a whole. It must not depend on the catalogue."""
        return {}

    @classmethod
    def prepare(cls, context: EvidenceContext, weights: Weights, tags: SomeTags) -> Weights:
        """Arrays or sparse matrices with a row for each of these tags, which must not depend on the other tags.

        The model folder keeps the rows and the summary, so a new catalogue costs only the tags that it changes.
        """
        return {}

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        """For a vocabulary, which may have tags beyond those that `fit` saw. `weights` has what all three returned."""
        self.context = context

    @abstractmethod
    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        """The values of each feature."""

    def silence(self) -> Mapping[str, Scores]:
        """Zero for every feature, for a batch of which it knows nothing."""
        return dict.fromkeys(self.features, _NOTHING)

    def explain(self, batch: QuestionBatch, found: Mapping[str, Any], row: int, tag: int) -> dict[str, Any]:
        """Fields of `Reasons` for one question and tag. `found` is what `weigh` returned."""
        return {}


_NOTHING = Computed(lambda rows, _: np.zeros(len(rows), np.float32), lambda *_: (np.zeros(0, int), np.zeros(0, int)))


def pick(scores: Scores, rows: Array, tags: Array) -> Array:
    if isinstance(scores, Computed):
        return scores.at(rows, tags)
    if not isinstance(scores, np.ndarray):
        return values_at(scores, rows, tags)
    if len(scores) == 1:
        return scores.take(tags, mode="clip")
    return scores.take(rows) if scores.shape[1] == 1 else np.asarray(scores[rows, tags])


def value_of(scores: Scores, row: int, tag: int) -> float:
    return float(pick(scores, np.array([row]), np.array([tag], np.int64))[0])


def highest(scores: Sparse, among: Array, count: int) -> tuple[Array, Array]:
    """The rows and tags of each question's highest values."""
    kept = strongest(scores, count, among)
    return row_of_cells(kept), kept.indices


def row_max(scores: Sparse, floor: float = 0.0) -> Array:
    """As a column."""
    highest = np.full(scores.shape[0], floor, np.float32)
    np.maximum.at(highest, row_of_cells(scores), scores.data)
    return highest[:, None]


def votes(cosines: Sparse, sharpness: float) -> Sparse:
    """A weight for each neighbour; the sharper, the more the nearest count."""
    return shares(with_values(cosines, np.exp(sharpness * cosines.data)))


def log_scale(values: Sparse, floor: float) -> Sparse:
    """A logarithm that leaves zeros as they are."""
    return with_values(values, np.log1p(values.data / floor))
