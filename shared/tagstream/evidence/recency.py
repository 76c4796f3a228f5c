"""How popular a tag is, and has lately been. Age is counted in questions, so no dates are needed."""

from collections.abc import Mapping

import numpy as np

from tagstream.arrays import row_of_cells
from tagstream.batch import Batch
from tagstream.evidence.base import Evidence, Feature, Scores, Site
from tagstream.folder import Weights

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

    def __init__(self, site: Site, weights: Weights) -> None:
        super().__init__(site, weights)
        history, tags = site.history, len(site.vocabulary)
        ages, examples = len(history) - row_of_cells(history.labels), history.examples
        share = (examples + 0.5) / (len(history) + 1)
        first_use = np.zeros(tags, int)
        np.maximum.at(first_use, history.labels.indices, ages)
        values = {
            "share": np.log(share),
            "rarity": 1 / np.sqrt(examples + 1),
            "share_since_first_use": np.log((len(history) + 100) / (first_use + 100)),
        }
        for name, half_life in HALF_LIVES.items():
            recent = np.bincount(history.labels.indices, 0.5 ** (ages / half_life), tags)
            expected = share * (0.5 ** (np.arange(len(history)) / half_life)).sum()
            values[name] = np.log((recent + 1) / (expected + 1))
        self._values = {name: value[None].astype(np.float32) for name, value in values.items()}

    def weigh(self, batch: Batch) -> Mapping[str, Scores]:
        return self._values
