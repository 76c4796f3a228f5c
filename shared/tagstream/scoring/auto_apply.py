"""Which suggested tags are safe to apply with nobody looking. docs/auto-apply.md gives each rule's reason."""

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tagstream.compute.arrays import Array, find
from tagstream.compute.sparse import Sparse, columns_of
from tagstream.events import CatalogueEntry, Question
from tagstream.retrieval.training_set import TrainingSet
from tagstream.tags.catalogue import tag_key
from tagstream.tags.denied import DeniedNames
from tagstream.tags.vocabulary import Vocabulary

# Two tags exclude one another if they never met, though chance alone would have brought them together so often.
EXPECTED_MEETINGS = 4


class RankedTags(NamedTuple):
    """A cleaned question with its tags, best first, before any is applied."""

    question: Question
    tags: Sequence[int]  # columns of the vocabulary
    scores: Sequence[float]
    # From `Topic.caution`: infinite where the question is too unlike the site's for their precision to hold.
    caution: float = 1.0


@dataclass(frozen=True)
class AutoApply:
    """The rules that hold whatever the thresholds."""

    vocabulary: Vocabulary
    training_set: TrainingSet
    denied_names: DeniedNames
    max_tags: int

    def permitted(self, thresholds: Array, suspended: Iterable[str] = ()) -> Array:
        """The trained tags' thresholds, as one for every column, with infinity for a tag that may never be applied."""
        vocabulary = self.vocabulary
        permitted = np.full(len(vocabulary), np.inf)
        permitted[: len(thresholds)] = thresholds
        # No precision was ever measured for a tag with no example.
        permitted[np.flatnonzero(self.training_set.examples == 0)] = np.inf
        forbidden = [entry.name for entry in self._entries() if not entry.auto_apply]
        permitted[vocabulary.columns([*forbidden, *suspended])] = np.inf
        return permitted

    def choose(self, ranked: RankedTags, thresholds: Array) -> list[bool]:
        """Whether each tag is applied. It depends only on those ahead of it, so a longer list changes nothing."""
        return self.choose_under_each(ranked, [thresholds])[0]

    def choose_under_each(self, ranked: RankedTags, each: Sequence[Array]) -> list[list[bool]]:
        """As `choose`, for several sets of thresholds."""
        if math.isinf(ranked.caution):
            return [[False] * len(ranked.tags) for _ in each]
        scores = [score - (ranked.caution - 1) * (1 - score) for score in ranked.scores]
        sure = [list(map(operator.ge, scores, thresholds.take(ranked.tags).tolist())) for thresholds in each]
        if not any(map(any, sure)):
            return sure
        denied = self.denied_names.ruled_out(ranked.question.title, ranked.question.body)
        return [self._applied(ranked, own, denied) if any(own) else own for own in sure]

    def _applied(self, ranked: RankedTags, sure: list[bool], denied: set[int]) -> list[bool]:
        question, vocabulary = ranked.question, self.vocabulary
        room = self.max_tags - len(set(map(vocabulary.catalogue.resolve, question.tags)))
        carried = vocabulary.columns(question.tags)
        taken_groups = {self._groups.get(tag) for tag in carried}
        applied: list[bool] = []
        for tag, is_sure in zip(ranked.tags, sure, strict=True):
            group = self._groups.get(tag)
            allowed = tag not in denied and sum(applied) < room and (group is None or group not in taken_groups)
            applied.append(is_sure and allowed and not any(self._exclusive(tag, other) for other in carried))
            # Even unapplied, a likelier tag of the group speaks against the rest.
            taken_groups.add(group)
            if applied[-1]:
                carried.append(tag)
        return applied

    def _entries(self) -> list[CatalogueEntry]:
        """Those in force: an entry whose name has become another's synonym is not."""
        catalogue = self.vocabulary.catalogue
        return [catalogue.entries[key] for key in catalogue.parents]

    @cached_property
    def _groups(self) -> dict[int, str]:
        grouped = [(entry.name, tag_key(entry.group)) for entry in self._entries() if entry.group]
        return {column: group for name, group in grouped for column in self.vocabulary.columns([name])}

    @cached_property
    def _questions_by_tag(self) -> Sparse:
        return self.training_set.labels.T.tocsr()

    def _exclusive(self, tag: int, other: int) -> bool:
        examples = self.training_set.examples
        if max(tag, other) >= len(examples):
            return False
        by_chance = float(examples[tag]) * float(examples[other]) / max(1, len(self.training_set))
        if by_chance < EXPECTED_MEETINGS:
            return False
        rarer, commoner = sorted((tag, other), key=examples.__getitem__)
        meetings, _ = find(columns_of(self._questions_by_tag, commoner), columns_of(self._questions_by_tag, rarer))
        return not meetings.any()
