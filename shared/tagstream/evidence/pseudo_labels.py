"""A classifier for each tag, from the training questions that its name alone would have got it (self-training).

It reads no label, so it knows as much of a tag that no question has carried as of any other.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from tagstream.compute.arrays import Array, row_blocks, unit
from tagstream.compute.sparse import Sparse
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, Feature, Scores
from tagstream.evidence.context import EvidenceContext, SomeTags
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.names import TagNames
from tagstream.retrieval.products import SAMPLE, Computed, Products
from tagstream.retrieval.training_set import TrainingSet
from tagstream.tags.catalogue import tag_key

# So many of the newest questions are labelled: fewer where tags are many.
LEAST_QUESTIONS, MOST_QUESTIONS, MOST_CELLS = 1000, 10_000, 20_000_000
BLOCK = 256
# In a question's softmax over the tags, the weights of a name's standardised cosine, and of its mention.
SHARPNESS, MENTION = 2.0, 2.6
PENALTY = 2.0
# A tag's own name counts as this much of a question.
NAME_WEIGHT = 0.5


class PseudoLabels(Evidence):
    name = "pseudo_labels"
    features = {
        "deviations": Feature(needs_examples=False, proposes=6),
        "share": Feature(needs_examples=False, of_tag=True),
    }

    @classmethod
    def summarise(cls, context: EvidenceContext, weights: Weights) -> Weights:
        """Each labelled question's softmax. Only the trained tags compete, so that adding a tag moves no other."""
        training_set, vocabulary = context.training_set, context.vocabulary
        count = int(np.clip(MOST_CELLS // vocabulary.trained, LEAST_QUESTIONS, MOST_QUESTIONS))
        newest = training_set.take(np.arange(len(training_set))[-count:])
        mentions = TagNames(
            [[tag_key(tag.name)] for tag in vocabulary.trained_tags], newest, context.language
        ).in_history()
        names = vocabulary.trained_vectors.astype(np.float64) @ training_set.axes.T
        means, spreads, totals = np.zeros((3, len(newest)))
        for rows, cosines in _cosines(training_set, len(newest), names):
            usual = cosines[:, :: len(names) // SAMPLE + 1]
            means[rows], spreads[rows] = usual.mean(1), usual.std(1) + 1e-3
            totals[rows] = _odds(cosines, means[rows], spreads[rows], mentions[rows]).sum(1)
        points = newest.points.astype(np.float64)
        return {"means": means, "scales": spreads, "totals": totals, "centre": names.mean(0), "gram": points.T @ points}

    @classmethod
    def prepare(cls, context: EvidenceContext, weights: Weights, tags: SomeTags) -> Weights:
        training_set, count, gram = context.training_set, len(weights["totals"]), weights["gram"]
        points, mentions = training_set.points[len(training_set) - count :], tags.mentions[len(training_set) - count :]
        names = tags.vectors.astype(np.float64) @ training_set.axes.T
        totals = NAME_WEIGHT * unit(names - weights["centre"]).astype(np.float64)
        uses = np.zeros(len(tags))
        for rows, cosines in _cosines(training_set, count, names):
            odds = _odds(cosines, weights["means"][rows], weights["scales"][rows], mentions[rows])
            labels = np.minimum(odds / weights["totals"][rows, None], 1)
            totals += labels.T @ points[rows].astype(np.float64)
            uses += labels.sum(0)

        directions = unit(totals @ np.linalg.inv(gram + PENALTY * np.eye(len(gram))))
        variances = (directions @ gram * directions).sum(1) / max(1, count)
        return {
            "directions": directions.astype(np.float16),
            "spreads": (np.sqrt(variances) + 1e-3).astype(np.float32),
            "share": np.log((uses + 0.1) / (count + 1)).astype(np.float32),
        }

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        super().__init__(context, weights)
        self._directions = context.tag_keys(self.name, weights["directions"])
        self._spreads, self._share = weights["spreads"], weights["share"][None]

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        along = Products(batch.points[:, None], self._directions)
        deviations = Computed(lambda rows, tags: along.at(rows, tags) / self._spreads[tags], along.highest)
        return {"deviations": deviations, "share": self._share}


def _cosines(training_set: TrainingSet, count: int, names: Array) -> Iterator[tuple[slice, Array]]:
    """Blocks of the newest so many questions x the names."""
    points, centre = training_set.points[len(training_set) - count :], training_set.centre
    # A point is a vector less the centre, scaled to length 1.
    length = np.sqrt(max(1 - centre @ centre, 0))
    for rows in row_blocks(count, BLOCK):
        yield rows, (centre + length * points[rows].astype(np.float64)) @ names.T


def _odds(cosines: Array, means: Array, spreads: Array, mentions: Sparse) -> Array:
    standardised = (cosines - means[:, None]) / spreads[:, None]
    return np.asarray(np.exp(np.clip(SHARPNESS * standardised, -50, 50) + MENTION * mentions.toarray()))
