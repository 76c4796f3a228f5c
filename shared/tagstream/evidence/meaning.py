"""How near a question's vector is to that of a tag's own name and description."""

from collections.abc import Mapping

import numpy as np

from tagstream.compute.arrays import Array, row_blocks
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, Feature, Learners, Scores
from tagstream.evidence.context import EvidenceContext, SomeTags
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.products import Computed, Products
from tagstream.retrieval.training_set import TrainingSet

SAMPLE, BLOCK = 2000, 256
# So many tags are near a question.
NEAR = 8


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

    @classmethod
    def summarise(cls, context: EvidenceContext, weights: Weights) -> Weights:
        """For each question of the sample, the cosine that a tag needs to be its nearest, and to be near."""
        sample, trained = weights["sample"], context.vocabulary.trained_vectors.astype(np.float32)
        highest = []
        for rows in row_blocks(len(sample), BLOCK):
            # Where the tags are few, any is near.
            cosines = np.pad(sample[rows].astype(np.float32) @ trained.T, ((0, 0), (NEAR, 0)), constant_values=-1)
            highest.append(np.partition(cosines, -NEAR)[:, -NEAR:].copy())
        return {"nearest": np.concatenate(highest).max(1), "near": np.concatenate(highest).min(1)}

    @classmethod
    def prepare(cls, context: EvidenceContext, weights: Weights, tags: SomeTags) -> Weights:
        sample = weights["sample"]
        total, squares, nearest, near = np.zeros((4, len(tags)))
        for rows in row_blocks(len(sample), BLOCK):
            cosines = sample[rows].astype(np.float32) @ tags.vectors.T
            total += cosines.sum(0, np.float64)
            squares += np.square(cosines, dtype=np.float64).sum(0)
            nearest += (cosines >= weights["nearest"][rows, None]).sum(0)
            near += (cosines >= weights["near"][rows, None]).sum(0)
        size = len(sample) + 5
        values = {
            "mean": total / size,
            "spread": np.sqrt((squares + 5 * 0.01) / size - (total / size) ** 2),
            "often_nearest": np.log((nearest + 0.5) / size),
            "often_near": np.log((near + 0.5) / size),
        }
        return {name: value.astype(np.float32) for name, value in values.items()}

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        super().__init__(context, weights)
        self._tags = context.tag_keys(self.name, context.vocabulary.vectors)
        self._mean, self._spread = weights["mean"], weights["spread"]
        self._often = {name: weights[name][None] for name in ("often_nearest", "often_near")}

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
