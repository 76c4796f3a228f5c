"""Evidence on questions that it was not fitted to, which is all that the ranker may learn from."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import Sparse, matrix, row_of_cells
from tagstream.evidence.base import pick
from tagstream.scoring.features import FeatureExtractor, FeatureValues
from tagstream_training.data.corpus import Corpus

# With fewer questions the ranker keeps its prior weights.
LEAST_QUESTIONS = 30
FOLDS = 5
LARGEST_FOLD, HELD_QUESTIONS = 4000, 7000
# Each fold fits all the evidence again, so a history this large gets only one.
FITTED_QUESTIONS = 50_000
RANDOM_TAGS = 3
# The author is hidden on this share, so that the ranker also knows questions without one.
ANONYMOUS = 0.1
# The shares of questions with given tags where one of them is wrong, and where none is left to find.
MISLED, ALL_GIVEN = 0.05, 0.1
CHUNK = 128


def split(copy_groups: Array) -> Iterator[tuple[Array, Array]]:
    """Rows to fit on and rows to hold out. The newest are held first, and older ones while more are needed.

    Of a question and its copies, only the newest is ever held out, and none is fitted meanwhile.
    """
    rows = np.arange(len(copy_groups))
    newest_of_group = np.zeros(len(rows), int)
    np.maximum.at(newest_of_group, copy_groups, rows)
    newest_copy = newest_of_group[copy_groups]
    distinct = np.unique(newest_copy)
    size = len(distinct)
    if size < LEAST_QUESTIONS:
        return
    block = min(size // FOLDS, LARGEST_FOLD)
    for fold in range(max(1, min(FOLDS, round(HELD_QUESTIONS / block), FITTED_QUESTIONS // len(rows)))):
        held = distinct[size - (fold + 1) * block : size - fold * block]
        before, after = rows[newest_copy < held[0]], rows[newest_copy > held[-1]]
        # What is nearest in time comes last, so that it counts as recent, as it does in service.
        yield np.concatenate([after[::-1], before]), held


@dataclass(frozen=True)
class Examples:
    """One row a candidate."""

    features: Array
    question: Array  # its row in the corpus
    tag: Array
    right: Array  # 1 or 0, and in between for a tag that was applied and never reviewed
    weight: Array  # how many candidates it stands for
    proposed: Array  # as in service; the others teach the ranker its low range
    with_given: Array
    unreviewed: Array

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        return cls(**{f.name: np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls)})

    def take(self, rows: Array) -> "Examples":
        return Examples(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    def ages(self) -> Array:
        """As shares of the held-out period."""
        questions_since = self.question.max(initial=0) - self.question
        return np.asarray(questions_since / max(1, questions_since.max(initial=0)))


def examples_of(
    extractor: FeatureExtractor, corpus: Corpus, held: Array, credit: Array, random: np.random.Generator
) -> tuple[Examples, Examples]:
    """Examples for the ranker of seen tags, and for that of unseen ones, in which seen tags stand in for them.

    `credit` is what each tag counts for where it was applied and never reviewed.
    """
    parts: tuple[list[Examples], list[Examples]] = ([], [])
    for rows in np.array_split(held, len(held) // CHUNK + 1):
        chunk = corpus.take(rows)
        questions = [
            q.model_copy(update={"author": None}) if random.random() < ANONYMOUS else q for q in chunk.questions
        ]
        batch = extractor.batch(questions, chunk.vectors)
        unreviewed = chunk.training_set.unreviewed
        values = extractor.weigh(batch)
        for asked_with_tags in (False, True):
            if asked_with_tags:
                values = extractor.weigh_again(
                    batch, values, _some_given(chunk.training_set.labels, extractor.seen, random)
                )
            for unseen, part in enumerate(parts):
                found = _candidates(extractor, values, batch.given, chunk.training_set.labels, bool(unseen), random)
                if asked_with_tags:
                    found = {name: v[np.diff(batch.given.indptr)[found["question"]] > 0] for name, v in found.items()}
                row, tag = found["question"], found["tag"]
                features = extractor.describe(
                    values, row, tag, extractor.unseen_features if unseen else list(extractor.features)
                )
                unsettled = pick(unreviewed, row, tag) > 0
                found |= {
                    "question": rows[row],
                    "right": np.where(unsettled, credit[tag], found["right"]).astype(np.float32),
                    "weight": np.where(unsettled, 1, found["weight"]),
                    "with_given": np.full(len(row), asked_with_tags),
                    "unreviewed": unsettled,
                }
                part.append(Examples(features=features, **found))
    return Examples.joined(parts[0]), Examples.joined(parts[1])


def _candidates(
    extractor: FeatureExtractor,
    values: FeatureValues,
    given: Sparse,
    labels: Sparse,
    unseen: bool,
    random: np.random.Generator,
) -> dict[str, Any]:
    size, tags = labels.shape
    # A tag with no example is left out altogether: nobody could have chosen it.
    among = extractor.context.suggestible[0]
    proposed = extractor.propose(values, unseen=False, standing_in=unseen)
    right = row_of_cells(labels) * tags + labels.indices
    draws = RANDOM_TAGS if among.any() else 0
    drawn = (np.arange(size)[:, None] * tags + random.choice(np.flatnonzero(among), (size, draws))).ravel()
    cells = np.setdiff1d(np.concatenate([proposed, right, drawn]), row_of_cells(given) * tags + given.indices)
    cells = cells[among[cells % tags]]
    is_proposed, is_right = np.isin(cells, proposed), np.isin(cells, right)
    weight = np.where(is_proposed | is_right, 1, np.clip(among.sum() / RANDOM_TAGS, 1, 100)).astype(np.float32)
    return {
        "question": cells // tags,
        "tag": cells % tags,
        "right": is_right,
        "weight": weight,
        "proposed": is_proposed,
    }


def _some_given(labels: Sparse, seen: Array, random: np.random.Generator) -> Sparse:
    """Of each question's tags, mostly one or two, as askers give them; now and then all, or a wrong one too."""
    rows, sizes = row_of_cells(labels), np.diff(labels.indptr)
    order = np.lexsort((random.random(labels.nnz), rows))
    place = np.arange(labels.nnz) - labels.indptr[rows]
    # A question with one tag is asked with all or none. Where those are many, all would be given far too often.
    gives_all = random.random(len(sizes)) < ALL_GIVEN * np.maximum(np.mean(sizes > 1), 0.5)
    wanted = np.where(gives_all, sizes, np.minimum(random.geometric(0.7, len(sizes)), sizes - 1))
    shown = order[place < wanted[rows]]
    misled = np.flatnonzero((random.random(len(sizes)) < MISLED) & seen.any())
    wrong = random.choice(np.flatnonzero(seen), len(misled))
    given = matrix(np.concatenate([rows[shown], misled]), np.concatenate([labels.indices[shown], wrong]), labels.shape)
    return given.minimum(1).tocsr()
