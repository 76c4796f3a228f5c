"""How popular a tag is, and has lately been. Age is counted in questions, so no dates are needed."""

from collections.abc import Mapping

import numpy as np

from tagstream.compute.sparse import row_of_cells
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, Feature, Scores
from tagstream.evidence.context import EvidenceContext
from tagstream.retrieval.batch import QuestionBatch

HALF_LIVES = {"lately": 150, "this_season": 1500}


class Recency(Evidence):
    name = "recency"
    features = {
        "share": Feature(),
        "rarity": Feature(),
        "lately": Feature(),
        "this_season": Feature(),
        "share_since_first_use": Feature(),
    }

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        super().__init__(context, weights)
        training_set, tags = context.training_set, len(context.vocabulary)
        ages, examples = len(training_set) - row_of_cells(training_set.labels), training_set.examples
        unreviewed = training_set.unreviewed
        unreviewed_ages = len(training_set) - row_of_cells(unreviewed)
        share = (examples + 0.5) / (len(training_set) - np.bincount(unreviewed.indices, minlength=tags) + 1)
        first_use = np.zeros(tags, int)
        np.maximum.at(first_use, training_set.labels.indices, ages)
        values = {
            "share": np.log(share),
            "rarity": 1 / np.sqrt(examples + 1),
            "share_since_first_use": np.log((len(training_set) + 100) / (first_use + 100)),
        }
        for name, half_life in HALF_LIVES.items():
            recent = np.bincount(training_set.labels.indices, 0.5 ** (ages / half_life), tags)
            expected = share * (0.5 ** (np.arange(len(training_set)) / half_life)).sum()
            # An applied tag takes the place of one that a person would have given. So its unreviewed uses may make up
            # for a fall in its popularity, and never show a rise.
            applied = np.bincount(unreviewed.indices, 0.5 ** (unreviewed_ages / half_life), tags)
            recent = recent + np.clip(expected - recent, 0, applied)
            values[name] = np.log((recent + 1) / (expected + 1))
        self._values = {name: value[None].astype(np.float32) for name, value in values.items()}

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        return self._values
