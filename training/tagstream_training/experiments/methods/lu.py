"""Lu et al. (2009), from a description: similar documents share their tags, and similarity counts tag/term coverage."""

from collections.abc import Sequence

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import indicator, shares
from tagstream.events import Question
from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.method import Fitted, Method
from tagstream_training.experiments.methods.similar import neighbours_tags

NEIGHBOURS = 30


def _fit(inputs: Inputs, coverage_weight: float, seed: int) -> Fitted:
    task, texts = inputs.task, inputs.tfidf(inputs.task.train)
    names = inputs.stems([(name, "") for name in task.names])
    columns = {stem: column for column, stem in enumerate(sorted({stem for name in names for stem in name}))}
    # For each training question, how its tags' names divide among those stems.
    covered_by = shares(task.labels) @ shares(indicator([[columns[s] for s in name] for name in names], len(columns)))

    def scores(questions: Sequence[Question]) -> Array:
        stems = inputs.stems([(question.title, question.body) for question in questions])
        has = indicator([[columns[stem] for stem in text if stem in columns] for text in stems], len(columns))
        cosine, coverage = (inputs.tfidf(questions) @ texts.T).toarray(), (has @ covered_by.T).toarray()
        return neighbours_tags(np.square(cosine + coverage_weight * coverage), task.labels, NEIGHBOURS)

    return Fitted(scores)


LU = Method("Lu", _fit, "coverage weight", (0.1, 0.3, 0.03), note="reconstructed from a description")
