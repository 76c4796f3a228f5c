"""What every kind of evidence implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from scipy import sparse

from tagstream.arrays import Array, Sparse, row_of_cells, with_values
from tagstream.batch import Batch
from tagstream.folder import Weights
from tagstream.history import History
from tagstream.runtime import Runtime
from tagstream.vocabulary import Vocabulary

# A value for each question and tag. A dense array may have one row or one column, which then holds for all.
Scores: TypeAlias = "Array | Sparse"


@dataclass(frozen=True)
class Feature:
    """One number that the ranker sees for a question and a tag."""

    # False if it says as much of a tag that no question has carried. Only those features rank such a tag.
    needs_examples: bool = True
    # So many tags with its highest values become candidates.
    proposes: int = 0
    # Its weight in the logit before any training, which is all that a site with no history has.
    prior: float = 0.0


@dataclass(frozen=True)
class Site:
    history: History
    vocabulary: Vocabulary
    language: str
    runtime: Runtime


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
    def fit(cls, history: History, vectors: Array) -> Weights:
        """Learn the arrays that the model folder will keep, from the history and its questions' vectors."""
        return {}

    def __init__(self, site: Site, weights: Weights) -> None:
        """Prepare for a vocabulary, which may have tags beyond those that `fit` saw."""
        self.site = site

    @abstractmethod
    def weigh(self, batch: Batch) -> Mapping[str, Scores]:
        """The values of each feature."""

    def explain(self, batch: Batch, found: Mapping[str, Scores], row: int, tag: int) -> dict[str, Any]:
        """Fields of `Reasons` for one question and tag. `found` is what `weigh` returned."""
        return {}


def pick(scores: Scores, rows: Array, tags: Array) -> Array:
    if isinstance(scores, np.ndarray):
        return np.asarray(scores[rows if len(scores) > 1 else 0, tags if scores.shape[1] > 1 else 0])
    return np.asarray(scores[rows, tags]) if len(rows) else np.zeros(0, np.float32)


def row_max(scores: Scores, floor: float = 0.0) -> Array:
    """As a column."""
    if isinstance(scores, np.ndarray):
        return np.asarray(scores.max(axis=1, keepdims=True, initial=floor))
    highest = np.full(scores.shape[0], floor, np.float32)
    np.maximum.at(highest, row_of_cells(scores), scores.data)
    return highest[:, None]


def shares(weights: Sparse, smoothing: float = 1e-9) -> Sparse:
    """Each row divided by its sum."""
    rows = row_of_cells(weights)
    return with_values(weights, weights.data / (np.bincount(rows, weights.data)[rows] + smoothing))


def votes(cosines: Sparse, sharpness: float) -> Sparse:
    """A weight for each neighbour; the sharper, the more the nearest count."""
    return shares(with_values(cosines, np.exp(sharpness * cosines.data)))


def log_scale(values: Sparse, floor: float) -> Sparse:
    """A logarithm that leaves zeros as they are."""
    return with_values(sparse.csr_array(values), np.log1p(values.data / floor))


def standardised(scores: Array) -> Array:
    """How far each tag stands out from a question's other tags, which is comparable from encoder to encoder."""
    return np.asarray((scores - scores.mean(1, keepdims=True)) / (scores.std(1, keepdims=True) + 0.01))
