"""From a site's decisions to the arrays that training learns from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagstream.compute.arrays import GRID, Array, row_blocks, unit
from tagstream.compute.sparse import Sparse, indicator
from tagstream.events import Decision, Question
from tagstream.retrieval.copies import copy_groups
from tagstream.retrieval.training_set import TrainingSet, author_hashes, count_terms, inverse_frequencies
from tagstream.tags.catalogue import Catalogue, tag_key
from tagstream.tags.vocabulary import Tag
from tagstream.text.cleaning import clean, has_content
from tagstream.text.words import Words

POINT_WIDTH = 256
# Two views have more to tell.
POINT_WIDTH_OF_TWO_VIEWS = 448


@dataclass(frozen=True)
class Corpus:
    """A site's usable decisions, with their text, their vectors and their tags."""

    questions: Sequence[Question]  # cleaned, oldest first
    vectors: Array
    training_set: TrainingSet
    copy_groups: Array  # a number for each question, which its copies share
    removed: Sparse  # the tags that were applied, and that a person then took off
    tags: Sequence[Tag]
    tag_vectors: Array
    catalogue: Catalogue
    language: str
    history_size: int  # a part that is taken keeps that of the whole

    def __len__(self) -> int:
        return len(self.questions)

    def take(self, rows: Array) -> "Corpus":
        questions = [self.questions[row] for row in rows]
        return replace(
            self,
            questions=questions,
            vectors=self.vectors[rows],
            training_set=self.training_set.take(rows),
            copy_groups=self.copy_groups[rows],
            removed=self.removed[rows],
        )


def usable_decisions(decisions: Iterable[Decision]) -> list[Decision]:
    """The last decision for each id, cleaned, oldest first. Those with no tags or no text teach nothing."""
    latest = {decision.id: decision for decision in decisions}
    cleaned = (clean(decision) for decision in latest.values() if decision.tags)
    return oldest_first([decision for decision in cleaned if has_content(decision)])


def oldest_first(decisions: Sequence[Decision]) -> list[Decision]:
    """An undated question stays behind the one that came before it."""
    dates, date = [], float("-inf")
    for decision in decisions:
        date = decision.created_at.timestamp() if decision.created_at else date
        dates.append(date)
    return [decisions[row] for row in np.argsort(dates, kind="stable")]


def site_tags(decisions: Sequence[Decision], catalogue: Catalogue) -> list[Tag]:
    """The history's tags, the catalogue's, and the parents that it names, in order of key."""
    spelled = {catalogue.resolve(name): name for decision in decisions for name in decision.tags}
    spelled |= {parent: parent for parents in catalogue.parents.values() for parent in parents if parent not in spelled}
    tags = {key: Tag(name=name) for key, name in spelled.items()}
    for key, parents in catalogue.parents.items():
        entry = catalogue.entries[key]
        tags[key] = Tag(name=entry.name, description=entry.description, parents=parents)
    return [tags[key] for key in sorted(tags)]


def build_corpus(
    decisions: Sequence[Decision],
    vectors: Array,
    tags: Sequence[Tag],
    tag_vectors: Array,
    catalogue: Catalogue,
    language: str,
    point_width: int = POINT_WIDTH,
) -> Corpus:
    columns = {tag_key(tag.name): column for column, tag in enumerate(tags)}

    def marked(names: Iterable[Iterable[str]]) -> Sparse:
        return indicator(
            [[columns[k] for k in map(catalogue.resolve, row) if k in columns] for row in names], len(tags)
        )

    final = marked(d.tags for d in decisions)
    # An applied tag that a person then took off has been reviewed.
    applied = marked(d.auto_tags for d in decisions)
    unreviewed = applied.multiply(final).tocsr()
    rejected = marked(d.rejected_tags for d in decisions)
    words = Words.of([(d.title, d.body) for d in decisions], language)
    terms, idf = frequent_terms(words)
    titles, bodies = count_terms(terms, words.with_pairs())
    axes, centre = _principal_axes(vectors, tag_vectors, point_width)
    training_set = TrainingSet(
        ids=np.array([decision.id.encode() for decision in decisions], bytes),
        authors=author_hashes([decision.author for decision in decisions]),
        points=np.zeros(0),
        titles=titles,
        bodies=bodies,
        labels=(final - unreviewed).tocsr(),
        rejected=(rejected - rejected.multiply(final)).tocsr(),
        unreviewed=unreviewed,
        terms=terms,
        idf=idf,
        axes=axes,
        centre=centre,
    )
    points = np.concatenate([training_set.reduce(vectors[rows]) for rows in row_blocks(len(vectors))])
    return Corpus(
        questions=decisions,
        vectors=vectors,
        training_set=replace(training_set, points=points),
        copy_groups=copy_groups(titles, bodies),
        removed=(applied - unreviewed).tocsr(),
        tags=tags,
        tag_vectors=tag_vectors,
        catalogue=catalogue,
        language=language,
        history_size=len(decisions),
    )


def frequent_terms(words: Words) -> tuple[Array, Array]:
    """Every word, and the pairs that occur twice, with their inverse document frequencies."""
    pairs, counts = np.unique(words.pairs().hashes, return_counts=True)
    terms = np.union1d(words.hashes, pairs[counts > 1])
    titles, bodies = count_terms(terms, words.with_pairs())
    frequency = np.bincount((titles + bodies).indices, minlength=len(terms))
    return terms, inverse_frequencies(frequency, words.texts)


def _principal_axes(vectors: Array, tag_vectors: Array, count: int) -> tuple[Array, Array]:
    """The tags take part, so that a history of few questions or none still has axes."""
    sample = np.concatenate([part[:: len(part) // 20_000 + 1] for part in (vectors, tag_vectors)]).astype(np.float64)
    mean = (vectors.sum(0) / (len(vectors) + 10)).astype(np.float64)
    axes = unit(np.linalg.eigh((sample - mean).T @ (sample - mean))[1].T[::-1][:count])
    return axes, (np.round(axes @ mean * GRID) / GRID).astype(np.float32)
