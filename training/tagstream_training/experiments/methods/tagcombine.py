"""TagCombine (Xia et al., 2013): a weighted sum of naive Bayes, similar questions' tags and tag-term affinity."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from scipy.special import softmax

from tagstream.compute.arrays import Array, top
from tagstream.compute.sparse import Sparse, present
from tagstream.events import Question
from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.method import Fitted, Method
from tagstream_training.experiments.methods.similar import neighbours_tags

NEIGHBOURS = 50
WEIGHTS = (0, 0.25, 0.5, 1)
# The weights are chosen on the newest fifth of the training questions, or on so many.
HELD_QUESTIONS = 500


def _components(texts: Sparse, labels: Sparse, smoothing: float) -> Callable[[Sparse], Array]:
    """The three rankers. They give components x questions x tags, with 1 for each question's best."""
    uses = labels.sum(0)
    with_tag = (texts.T @ labels).toarray() + smoothing
    without = np.maximum(texts.sum(0)[:, None] + 2 * smoothing - with_tag, smoothing)
    log_odds = np.log(with_tag / with_tag.sum(0)) - np.log(without / without.sum(0))
    prior = np.log((uses + 1e-3) / (labels.shape[0] - uses + 1))
    # The share of a term's questions that carry the tag. The 2 keeps a term that was seen once from being sure.
    affinity = (present(texts).T @ labels).toarray() / (present(texts).sum(0)[:, None] + 2)
    log_misses = np.log1p(-affinity)

    def scores(asked: Sparse) -> Array:
        parts = np.stack(
            [
                softmax(asked @ log_odds + prior, axis=1),
                neighbours_tags((asked @ texts.T).toarray(), labels, NEIGHBOURS),
                # Over a whole text, the chance that some term calls up a common tag is near 1: so terms are weighted.
                -np.expm1(asked @ log_misses),
            ]
        )
        return np.asarray(parts / (parts.max(2, keepdims=True) + 1e-9))

    return scores


def _fit(inputs: Inputs, smoothing: float, seed: int) -> Fitted:
    texts, labels = inputs.tfidf(inputs.task.train), inputs.task.labels
    end = labels.shape[0] - min(labels.shape[0] // 5, HELD_QUESTIONS)
    held, truth = _components(texts[:end], labels[:end], smoothing)(texts[end:]), labels[end:].toarray()

    def recall(weights: Sequence[float]) -> float:
        hits = np.take_along_axis(truth, top(np.tensordot(weights, held, 1), 5), 1)
        return float((hits.sum(1) / truth.sum(1)).mean())

    weights = max((triple for triple in product(WEIGHTS, repeat=3) if max(triple) == 1), key=recall)
    components = _components(texts, labels, smoothing)

    def scores(questions: Sequence[Question]) -> Array:
        return np.tensordot(weights, components(inputs.tfidf(questions)), 1)

    return Fitted(scores)


TAGCOMBINE = Method("TagCombine", _fit, "smoothing", (0.03, 0.1, 0.01), note="reconstructed from an outline")
