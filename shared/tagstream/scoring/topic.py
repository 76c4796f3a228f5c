"""How typical of the site a question is. A tag's name in another sense can score high, on a question that is not."""

from dataclasses import dataclass

import numpy as np

from tagstream.compute.arrays import Array, find_hashes
from tagstream.compute.weights import Weights
from tagstream.text.words import Words

# As if every question had so many more known words, so that one new name does not condemn a short title.
SMOOTHING_WORDS = 3
# Unknown words vary more than vectors do, and tell less.
UNKNOWN_WEIGHT = 0.25
# Other sites' questions that pass for this one's lie at its margin, so a tag there is taken to be wrong twice as often.
MARGINAL_CAUTION = 2


@dataclass(frozen=True)
class Topic:
    """What the site's questions are about, and how far from that a question may lie."""

    axes: Array  # the directions in which the site's vectors mostly lie
    # Rising bounds on typicality. Below them a question is off topic, gets no tag applied, and gets only surer ones.
    off_topic_below: float = -np.inf
    unusual_below: float = -np.inf
    marginal_below: float = -np.inf
    # False if the history has only titles, and so cannot know a body's words.
    knows_bodies: bool = True

    def typicality(self, vectors: Array, words: Words, known_terms: Array) -> Array:
        """The length of each vector within the site's axes, less a part for the words that the site never used."""
        along = (vectors @ self.axes.T).astype(np.float64)
        read = words.in_title | self.knows_bodies
        rows, hashes = words.rows[read], words.hashes[read]
        _, distinct = np.unique(hashes + rows.astype(np.uint64), return_index=True)
        rows, hashes = rows[distinct], hashes[distinct]
        known, _ = find_hashes(known_terms, hashes)
        unknown = np.bincount(rows, ~known, words.texts) / (np.bincount(rows, minlength=words.texts) + SMOOTHING_WORDS)
        return np.asarray(np.sqrt((along * along).sum(1)) - UNKNOWN_WEIGHT * unknown)

    def caution(self, typicality: Array) -> Array:
        """For each question, the factor on a tag's chance of being wrong when it is weighed for `auto_apply`."""
        marginal = np.where(typicality < self.marginal_below, MARGINAL_CAUTION, 1.0)
        return np.where(typicality < self.unusual_below, np.inf, marginal)

    def to_weights(self) -> Weights:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_weights(cls, weights: Weights) -> "Topic":
        return cls(**{name: array if array.ndim else array.item() for name, array in weights.items()})
