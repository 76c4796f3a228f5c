"""The question's word that means most nearly what the tag's name does, as "fizz" does for `carbonation` (MaxSim)."""

from collections.abc import Mapping
from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np

from tagstream.compute.arrays import unit
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, Feature, Scores
from tagstream.evidence.context import EvidenceContext, SomeTags
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.products import Computed, Queries
from tagstream.tags.vocabulary import as_words
from tagstream.text.words import split

# Further into a body, some word is like any tag.
BODY_CHARS = 800
LONGEST_WORD = 24
# So many words are given as reasons, if they are this like the name.
REASON_WORDS, TELLING_COSINE = 2, 0.4


class LikeWords(Evidence):
    name = "like_words"
    features = {"in_title": Feature(needs_examples=False), "in_text": Feature(needs_examples=False)}

    @classmethod
    def prepare(cls, context: EvidenceContext, weights: Weights, tags: SomeTags) -> Weights:
        table = context.vocabulary.encoder.table
        return {"names": unit(table.sums(list(map(as_words, tags.keys)))).astype(np.float16)} if table else {}

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        super().__init__(context, weights)
        self._table = context.vocabulary.encoder.table
        if self._table:
            self._tags = weights["names"].astype(np.float32, "C")

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        if not self._table:
            return self.silence()
        texts = [_words(question.title, question.body) for question in batch.questions]
        vectors = unit(self._table.word_sums(list(chain.from_iterable(texts))))
        bounds = np.array([0, *accumulate(map(len, texts))])
        # A text's words begin with its title's.
        title_ends = np.minimum(bounds[:-1] + [len(_words(question.title)) for question in batch.questions], bounds[1:])
        return {
            "in_title": Computed(partial(Queries(vectors, bounds[:-1], title_ends).best_products, self._tags)),
            "in_text": Computed(partial(Queries(vectors, bounds[:-1], bounds[1:]).best_products, self._tags)),
        }

    def explain(self, batch: QuestionBatch, found: Mapping[str, Any], row: int, tag: int) -> dict[str, Any]:
        words = _words(batch.questions[row].title, batch.questions[row].body)
        if not (self._table and words):
            return {}
        cosines = unit(self._table.word_sums(words)) @ self._tags[tag]
        nearest = np.argsort(-cosines, kind="stable")[:REASON_WORDS]
        return {"words": [words[place] for place in nearest if cosines[place] >= TELLING_COSINE]}


def _words(title: str, body: str = "") -> list[str]:
    """An English word of one letter says nothing, and a very long one is no word."""
    words = dict.fromkeys(split(f"{title} {body[:BODY_CHARS]}"))
    return [word[: LONGEST_WORD + 1] for word in words if 1 < len(word) <= LONGEST_WORD or not word.isascii()]
