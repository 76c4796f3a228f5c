"""Pairs of tags that mean the same: their questions read alike, and few questions carry both."""

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import Sparse
from tagstream.tags.catalogue import tag_key
from tagstream.tags.vocabulary import as_words
from tagstream.text.words import Words
from tagstream_training.garden.proposal import EXAMPLES, Example, Proposal
from tagstream_training.garden.usage import Usage, rows_with

LEAST_QUESTIONS = 2
MOST_TAGS = 3000
# A tag with so many questions counts half: the likeness of few questions is mostly chance.
HALF_TRUST_QUESTIONS = 5
# Of the rarer tag's questions, this share carrying both halves the score. People seldom give two names for one thing.
HALVING_OVERLAP = 0.05
# What two names score that differ only in a plural or a hyphen.
SAME_NAME_SCORE = 0.9
SAME_STEM_SCORE = 0.7
FEW_QUESTIONS = 20


def propose_merges(usage: Usage, limit: int) -> list[Proposal]:
    counts = np.bincount(usage.labels.indices, minlength=len(usage.names))
    usable = [tag for tag in np.argsort(-counts, kind="stable") if not usage.catalogue.is_blocked(usage.names[tag])]
    # The most used first, so that in each pair the first stays.
    tags = np.array([tag for tag in usable if counts[tag] >= LEAST_QUESTIONS][:MOST_TAGS], int)
    if len(tags) < 2:
        return []
    labels, sizes = usage.labels[:, tags].astype(np.float32), counts[tags]
    both = (labels.T @ labels).toarray()
    likeness = _likeness(labels, usage.tfidf, sizes, both)
    trust = sizes / (sizes + HALF_TRUST_QUESTIONS)
    apart = HALVING_OVERLAP / (HALVING_OVERLAP + both / np.minimum.outer(sizes, sizes))
    scores = likeness * np.outer(trust, trust) * apart
    _, spellings = np.unique([_spelling(usage.names[tag]) for tag in tags], return_inverse=True)
    same_name = spellings[:, None] == spellings
    _, stems = np.unique([_stems(usage.names[tag], usage.language) for tag in tags], return_inverse=True)
    # `home-brew` and `home-brewing` need few questions to be believed, but `observers` and `observables` do differ.
    scores = np.maximum(scores, (stems[:, None] == stems) * likeness * SAME_STEM_SCORE)
    scores = np.triu(np.maximum(scores, same_name * SAME_NAME_SCORE) + 1e-9, 1)

    proposals = []
    for cell in np.argsort(-scores, axis=None, kind="stable")[: min(limit, np.count_nonzero(scores))]:
        stays, goes = pair = divmod(int(cell), len(tags))
        name, into = usage.names[tags[goes]], usage.names[tags[stays]]
        evidence = (
            f"{'The names are nearly the same. ' * bool(same_name[pair])}"
            f"The {sizes[goes]:,} questions with {name} read {likeness[pair]:.0%} like "
            f"the {sizes[stays]:,} with {into}, and {both[pair]:,.0f} carry both."
            f"{' So few questions may be alike by chance.' * bool(sizes[goes] < FEW_QUESTIONS)}"
        )
        rows = [row for tag in (goes, stays) for row in rows_with(labels, tag)[-EXAMPLES:]]
        examples = [Example.of(usage.questions[row]) for row in dict.fromkeys(rows)]
        score = round(float(scores[pair]), 4)
        proposals.append(
            Proposal(kind="merge", name=name, into=into, score=score, evidence=evidence, examples=examples)
        )
    return proposals


def _likeness(labels: Sparse, tfidf: Sparse, sizes: Array, both: Array) -> Array:
    """How alike a question of one tag is to one of the other, against two of the same tag. It is 1 for one topic.

    No question is compared with itself, which would make each tag look unlike all others by its own few questions.
    """
    sums, mean = labels.T @ tfidf, np.asarray(tfidf.mean(axis=0))
    pairs = np.maximum(np.outer(sizes, sizes) - both, 1)
    # Each question has length 1.
    cosines = ((sums @ sums.T).toarray() - both) / pairs
    to_mean = sums @ mean / sizes
    centred = cosines - to_mean[:, None] - to_mean + mean @ mean
    own = np.maximum(np.diag(centred), 0)
    # Against the more focused of the two, so that a narrow tag is not taken for a broad one that contains it.
    return np.asarray(np.clip(centred / (np.maximum.outer(own, own) + 1e-3), 0, 1))


def _stems(name: str, language: str) -> str:
    return repr(Words.of([(as_words(name), "")], language).hashes.tolist())


def _spelling(name: str) -> str:
    """The same for `web-app` and `webapps`. In a short name, such as `css` or `https`, an s is no plural."""
    joined = as_words(tag_key(name)).replace(" ", "")
    return joined.removesuffix("s") if len(joined) > 5 else joined
