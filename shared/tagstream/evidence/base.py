"""What every kind of evidence implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.search import Index, Search
from tagstream.compute.sparse import Sparse, row_of_cells, shares, strongest, values_at, with_values
from tagstream.compute.weights import Weights
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.names import TagNames
from tagstream.retrieval.products import Computed, TagKeys
from tagstream.retrieval.training_set import TrainingSet
from tagstream.tags.denied import DeniedNames
from tagstream.tags.vocabulary import Vocabulary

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


@dataclass(frozen=True)
class EvidenceContext:
    """What evidence may consult: the training questions, and the tags under today's catalogue."""

    training_set: TrainingSet
    vocabulary: Vocabulary
    language: str
    search: Search
    questions: Index  # of the history's points

    @cached_property
    def suggestible(self) -> tuple[Array, Array]:
        """The tags that may be suggested: those with examples, and those with none."""
        seen = self.training_set.examples > 0
        return self.vocabulary.active & seen, self.vocabulary.active & ~seen

    @cached_property
    def denied_names(self) -> DeniedNames:
        return DeniedNames(self.vocabulary)

    @cached_property
    def names(self) -> TagNames:
        return TagNames(self.vocabulary, self.training_set, self.language)

    def tag_keys(self, keys: Array, facets: int = 1) -> TagKeys:
        return TagKeys(keys, self.suggestible, self.vocabulary.trained, self.search, facets)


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

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        """Prepare for a vocabulary, which may have tags beyond those that `fit` saw."""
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
