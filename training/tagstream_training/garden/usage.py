"""Which words and which tags a history's questions have."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import Sparse, indicator
from tagstream.events import Decision
from tagstream.retrieval.training_set import TITLE_WEIGHT, count_terms, weigh_terms
from tagstream.tags.catalogue import Catalogue
from tagstream.text.cleaning import clean, has_content
from tagstream.text.words import Words
from tagstream_training.data.corpus import frequent_terms, oldest_first
from tagstream_training.data.language import detect_language

# The newest so many show how a site's tags are used today, and bound the time and the memory.
MOST_QUESTIONS = 40_000


@dataclass(frozen=True)
class Usage:
    questions: list[Decision]  # cleaned, oldest first
    catalogue: Catalogue
    language: str
    names: list[str]  # of the tags in use
    labels: Sparse  # questions x tags, less the tags that nobody has reviewed
    terms: Array  # sorted hashes of words and pairs of words
    titles: Sparse  # questions x terms, as counts
    bodies: Sparse
    tfidf: Sparse
    words: Words


def usage_of(decisions: Iterable[Decision], catalogue: Catalogue) -> Usage:
    latest = oldest_first(list({decision.id: decision for decision in decisions}.values()))
    questions = [question for question in map(clean, latest[-MOST_QUESTIONS:]) if has_content(question)]
    language = detect_language([f"{q.title} {q.body}" for q in questions]).code if questions else "en"
    spelled = {catalogue.resolve(name): name for decision in latest for name in decision.tags}
    spelled |= {key: entry.name for key, entry in catalogue.entries.items() if key in spelled}
    columns = {key: column for column, key in enumerate(sorted(spelled))}
    reviewed = [set(map(catalogue.resolve, q.tags)) - set(map(catalogue.resolve, q.auto_tags)) for q in questions]
    labels = indicator([[columns[key] for key in keys] for keys in reviewed], len(columns))
    words = Words.of([(question.title, question.body) for question in questions], language)
    terms, idf = frequent_terms(words)
    titles, bodies = count_terms(terms, words.with_pairs())
    tfidf = weigh_terms(sparse.csr_array(TITLE_WEIGHT * titles + bodies), idf)
    names = [spelled[key] for key in columns]
    return Usage(questions, catalogue, language, names, labels, terms, titles, bodies, tfidf, words)


def rows_with(cells: Sparse, column: int) -> Array:
    return np.flatnonzero(cells[:, [column]].toarray())


def commonest(items: Iterable[str], count: int) -> list[str]:
    return [item for item, _ in Counter(items).most_common(count)]
