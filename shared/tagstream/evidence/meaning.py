"""How near a question's vector is to that of a tag's own name and description."""

from collections.abc import Mapping

import numpy as np

from tagstream.compute.arrays import Array, top
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, EvidenceContext, Feature, Learners, Scores
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.products import Computed, Products
from tagstream.retrieval.training_set import TrainingSet

SAMPLE = 2000


class Meaning(Evidence):
    name = "meaning"
    features = {
        "cosine": Feature(needs_examples=False),
        "among_tags": Feature(needs_examples=False, proposes=12, prior=0.9),
        "among_questions": Feature(needs_examples=False),
        "behind_best": Feature(needs_examples=False),
        "often_nearest": Feature(needs_examples=False, of_tag=True),
        "often_near": Feature(needs_examples=False, of_tag=True),
    }

    @classmethod
    def fit(cls, training_set: TrainingSet, vectors: Array, learners: Learners) -> Weights:
        """Keep some recent questions, to tell a tag that is near this one from a tag that is near all."""
        return {"sample": vectors[-SAMPLE:].astype(np.float16)}

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        super().__init__(context, weights)
        sample, tags = weights["sample"].astype(np.float32), context.vocabulary.vectors
        total, squares, nearest, near = np.zeros((4, len(tags)))
        for block in np.array_split(sample, len(sample) // 256 + 1):
            cosines = block @ tags.T
            total += cosines.sum(0)
            squares += np.square(cosines).sum(0)
            nearest += np.bincount(top(cosines, 1).ravel(), minlength=len(tags))
            near += np.bincount(top(cosines, 8).ravel(), minlength=len(tags))
        size = len(sample) + 5
        self._tags = context.tag_keys(tags)
        self._mean = (total / size).astype(np.float32)
        self._spread = np.sqrt((squares + 5 * 0.01) / size - (total / size) ** 2).astype(np.float32)
        self._often = {
            name: np.log((count[None] + 0.5) / size).astype(np.float32)
            for name, count in (("often_nearest", nearest), ("often_near", near))
        }

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        cosine = Products(batch.vectors[:, None], self._tags)
        best = np.maximum(*(cosine.found(unseen).products.max(1, initial=-1) for unseen in (False, True)))
        return {
            **self._often,
            "cosine": cosine.computed(),
            "among_tags": cosine.standardised(),
            "among_questions": Computed(lambda rows, t: (cosine.at(rows, t) - self._mean[t]) / self._spread[t]),
            "behind_best": cosine.behind(best),
        }
