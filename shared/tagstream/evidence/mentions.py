"""Whether the question names the tag, and what such a mention has been worth.

The history's questions that mention a name also stand in as examples, for a tag that has none.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tagstream.compute.arrays import Array, row_blocks, unit
from tagstream.compute.sparse import only, present, product, row_lengths, values_like, with_values
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, Feature, Scores, log_scale, value_of, votes
from tagstream.evidence.context import EvidenceContext, SomeTags
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.names import TITLE
from tagstream.retrieval.products import Products
from tagstream.retrieval.training_set import TrainingSet, weigh_counts
from tagstream.text.words import Words

BLOCK = 50_000


def _free(proposes: int = 0, prior: float = 0.0, of_tag: bool = False) -> Feature:
    return Feature(needs_examples=False, proposes=proposes, prior=prior, of_tag=of_tag)


class Mentions(Evidence):
    name = "mentions"
    features = {
        "title_words": _free(proposes=8, prior=1.0),
        "title_phrase": _free(prior=1.2),
        "text_words": _free(),
        "text_phrase": _free(prior=0.7),
        "times": _free(proposes=12),
        "inside_longer_name": _free(),
        "names_in_title": _free(),
        "title_length": _free(),
        "text_length": _free(),
        "name_length": _free(of_tag=True),
        "title_rate": _free(of_tag=True),
        "text_rate": _free(of_tag=True),
        "focus": _free(of_tag=True),
        "like_mentioners": _free(proposes=8),
        "like_mentioners_cosine": _free(),
        "neighbours_mention": _free(proposes=8),
        "title_precision": Feature(),
        "body_precision": Feature(),
        "unmentioned": Feature(),
    }

    @classmethod
    def prepare(cls, context: EvidenceContext, weights: Weights, tags: SomeTags) -> Weights:
        training_set, stand_ins = context.training_set, tags.mentions
        total = np.zeros((len(tags), training_set.points.shape[1]), np.float32)
        # In blocks, because the product widens the points.
        for rows in row_blocks(len(training_set), BLOCK):
            total += stand_ins[rows].T @ training_set.points[rows].astype(np.float32)
        focus = np.linalg.norm(total, axis=1) / (stand_ins.sum(axis=0) + 3)
        of_tags = _rates(training_set, tags) | {"focus": focus}
        return {name: values.astype(np.float32) for name, values in of_tags.items()} | {
            "centres": unit(total + training_set.reduce(tags.vectors)).astype(np.float16),
            "stand_ins": stand_ins.T.tocsr(),
        }

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        super().__init__(context, weights)
        self._centres = context.tag_keys(self.name, weights["centres"])
        self._stand_ins, self._contained = weights["stand_ins"].T.tocsr(), context.names.contained()
        self._of_tags = {name: weights[name][None] for name in self.features if name in weights}
        self._of_tags["name_length"] = np.log1p(context.names.lengths)[None].astype(np.float32)

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        names = self.context.names
        title = weigh_counts(names.terms, batch.words, in_title=1, in_body=0)
        # A mention in the title counts twice.
        times = weigh_counts(names.terms, batch.words, in_title=2, in_body=1)
        in_title, in_text = present(title), present(times)
        title_phrase, text_phrase = names.whole(in_title, names.phrases), names.whole(in_text, names.phrases)
        phrase_times = values_like(names.by_tag(product(log_scale(times, 1), names.phrases)), text_phrase)
        either_phrase = with_values(text_phrase, 1 + values_like(title_phrase, text_phrase))
        like_mentioners = Products(batch.points[:, None], self._centres)
        words = batch.words
        return {
            **self._of_tags,
            "title_words": names.by_tag(product(in_title, names.words)),
            "title_phrase": title_phrase,
            "text_words": names.by_tag(product(in_text, names.words)),
            "text_phrase": text_phrase,
            "times": with_values(text_phrase, phrase_times),
            "inside_longer_name": log_scale(product(either_phrase, self._contained), 1),
            "names_in_title": np.log1p(row_lengths(title_phrase))[:, None],
            "title_length": np.log1p(np.bincount(words.rows, words.in_title, len(batch)))[:, None],
            "text_length": np.log1p(np.bincount(words.rows, minlength=len(batch)))[:, None],
            "like_mentioners": like_mentioners.standardised(),
            "like_mentioners_cosine": like_mentioners.computed(),
            "neighbours_mention": log_scale(product(votes(batch.neighbours, 8), self._stand_ins), 0.02),
        }

    def explain(self, batch: QuestionBatch, found: Mapping[str, Any], row: int, tag: int) -> dict[str, Any]:
        if value_of(found["text_words"], row, tag) < 0.5:
            return {}
        names = Words.of([(name, "") for name in self.context.vocabulary.aliases[tag]], self.context.language)
        return {"words": batch.spell(row, names.hashes)}


def _rates(training_set: TrainingSet, tags: SomeTags) -> dict[str, Array]:
    """How often each tag is mentioned, and how often that has been right."""
    in_title, in_text = only(tags.mentions, tags.mentions.data == TITLE), present(tags.mentions)
    labels, unreviewed = training_set.labels[:, tags.columns], training_set.unreviewed[:, tags.columns]
    titles, texts = in_title.sum(axis=0), in_text.sum(axis=0)
    right_titles, right_texts = (found.multiply(labels).sum(axis=0) for found in (in_title, in_text))
    rates = {"title_rate": titles, "text_rate": texts}
    titles, texts = ((found - found.multiply(unreviewed)).sum(axis=0) for found in (in_title, in_text))
    return {name: np.log((count + 0.5) / (len(training_set) + 1)) for name, count in rates.items()} | {
        "title_precision": np.log((right_titles + 0.8) / (titles - right_titles + 1.2)),
        "body_precision": np.log((right_texts - right_titles + 0.3) / (texts - titles + 3)),
        "unmentioned": np.log((training_set.examples[tags.columns] - right_texts + 1) / (right_texts + 1)),
    }
