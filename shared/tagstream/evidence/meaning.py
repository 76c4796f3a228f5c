"""How near a question's vector is to that of a tag's own name and description."""

from collections.abc import Mapping

import numpy as np

from tagstream.arrays import Array, top
from tagstream.batch import Batch
from tagstream.evidence.base import Evidence, Feature, Scores, Site
from tagstream.folder import Weights
from tagstream.history import History
from tagstream.products import Computed, Products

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
    def fit(cls, history: History, vectors: Array) -> Weights:
        """Keep some recent questions, to tell a tag that is near this one from a tag that is near all."""
        return {"sample": vectors[-SAMPLE:].astype(np.float16)}

    def __init__(self, site: Site, weights: Weights) -> None:
        super().__init__(site, weights)
        sample, tags = weights["sample"].astype(np.float32), site.vocabulary.vectors
        total, squares, nearest, near = np.zeros((4, len(tags)))
        for block in np.array_split(sample, len(sample) // 256 + 1):
            cosines = block @ tags.T
            total += cosines.sum(0)
            squares += np.square(cosines).sum(0)
            nearest += np.bincount(top(cosines, 1).ravel(), minlength=len(tags))
            near += np.bincount(top(cosines, 8).ravel(), minlength=len(tags))
        size = len(sample) + 5
        self._tags = site.tag_keys(tags)
        self._mean = (total / size).astype(np.float32)
        self._spread = np.sqrt((squares + 5 * 0.01) / size - (total / size) ** 2).astype(np.float32)
        self._often = {
            name: np.log((count[None] + 0.5) / size).astype(np.float32)
            for name, count in (("often_nearest", nearest), ("often_near", near))
        }

    def weigh(self, batch: Batch) -> Mapping[str, Scores]:
        cosine = Products(batch.vectors[:, None], self._tags)
        best = np.maximum(*(cosine.found(unseen).products.max(1, initial=-1) for unseen in (False, True)))
        return {
            **self._often,
            "cosine": cosine.scaled(),
            "among_tags": cosine.standardised(),
            "among_questions": Computed(lambda rows, t: (cosine.at(rows, t) - self._mean[t]) / self._spread[t]),
            "behind_best": cosine.scaled(best, -1),
        }
