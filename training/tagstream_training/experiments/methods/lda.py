"""Latent Dirichlet allocation for tags (Krestel, Fankhauser and Nejdl, 2009).

The original infers topics from the tags that a resource already has. A new question has none, so here a training
document is a question's words with its tags, and a new question's topics are inferred from its words.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import Sparse, present
from tagstream.events import Question
from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.method import Fitted, Method

# A tag counts as so many words, or the topics would ignore the tags.
TAG_WEIGHT = 8
# Words that are rarer, or in a greater share of the questions, say nothing of a topic.
LEAST_QUESTIONS, MOST_SHARE = 2, 0.15
PASSES = 8


def _fit(inputs: Inputs, topics: float, seed: int) -> Fitted:
    labels, texts = inputs.task.labels, present(inputs.tfidf(inputs.task.train))
    frequency = texts.sum(0)
    kept = np.flatnonzero((frequency >= LEAST_QUESTIONS) & (frequency <= MOST_SHARE * texts.shape[0]))

    def documents(words: Sparse, tags: Sparse) -> Sparse:
        return sparse.csr_array(sparse.hstack([TAG_WEIGHT * tags, words[:, kept]]))

    model = LatentDirichletAllocation(int(topics), max_iter=PASSES, max_doc_update_iter=30, random_state=seed)
    model.fit(documents(texts, labels))
    tags_of_topic = (model.components_ / model.components_.sum(1, keepdims=True))[:, : labels.shape[1]]

    def scores(questions: Sequence[Question]) -> Array:
        given = inputs.task.marked(question.tags for question in questions)
        return np.asarray(model.transform(documents(present(inputs.tfidf(questions)), given)) @ tags_of_topic)

    return Fitted(scores, model.components_.size)


LDA = Method("LDA", _fit, "topics", (100, 30, 300), note="Krestel et al., adapted to questions with no tags")
