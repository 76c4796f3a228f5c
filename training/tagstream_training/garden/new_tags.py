"""Topics that have no tag. The site's own tag names show what a tag looks like.

Each frequent phrase of the titles is described. One that names a tag is described as if that tag did not exist, so a
classifier that tells those phrases from the rest also finds the others of their kind.
"""

import re

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from tagstream.compute.arrays import Array, find_hashes
from tagstream.compute.sparse import Sparse, matrix
from tagstream.tags.vocabulary import as_words
from tagstream.text.words import UNSPACED_SCRIPT, Words, spellings
from tagstream_training.garden.proposal import EXAMPLES, Example, Proposal
from tagstream_training.garden.usage import Usage, commonest, rows_with

LEAST_TITLES = 3
MOST_PHRASES = 4000
# With fewer, there is too little to learn from, and phrases go by how focused their questions are.
LEAST_KNOWN = 5
SPELLING_SAMPLE = 30
# A word that more of the questions have is grammar, or is the subject of the whole site.
COMMON_SHARE = 0.2


def propose_new_tags(usage: Usage, limit: int) -> list[Proposal]:
    in_titles = np.bincount(usage.titles.indices, minlength=len(usage.terms))
    frequent = np.argsort(-in_titles, kind="stable")[:MOST_PHRASES]
    phrases = np.sort(frequent[in_titles[frequent] >= LEAST_TITLES])
    if not len(phrases):
        return []
    titled = usage.titles[:, phrases].astype(bool).astype(np.float32)
    own_tags = _tags_named(usage, phrases, usage.names)
    examples = own_tags @ np.bincount(usage.labels.indices, minlength=len(usage.names))
    taken = [*usage.names, *usage.catalogue.entries, *(n for ns in usage.catalogue.synonyms().values() for n in ns)]
    is_taken = _tags_named(usage, phrases, taken).sum(axis=1) > 0
    features = _describe(usage, phrases, titled, own_tags)
    scores = _scores(features, examples)

    in_questions = np.bincount((usage.titles + usage.bodies).indices, minlength=len(usage.terms))
    common = usage.terms[in_questions > COMMON_SHARE * len(usage.questions)]

    proposals: list[Proposal] = []
    for phrase in np.argsort(-scores, kind="stable"):
        if len(proposals) == limit:
            break
        if not is_taken[phrase]:
            rows = rows_with(titled, phrase)
            proposal = _proposal(usage, int(usage.terms[phrases[phrase]]), rows, float(scores[phrase]))
            words = Words.of([(as_words(proposal.name), "")], usage.language).hashes
            if not np.isin(words, common).any():
                proposals.append(proposal)
    return proposals


def _tags_named(usage: Usage, phrases: Array, names: list[str]) -> Sparse:
    """Phrases x names, with a 1 where the phrase is the whole name."""
    words = Words.of([(as_words(name), "") for name in names], usage.language)
    lengths, terms = np.bincount(words.rows, minlength=len(names)), words.with_pairs()
    is_pair = np.arange(len(terms.hashes)) >= len(words.hashes)
    whole = np.flatnonzero(lengths[terms.rows] == 1 + is_pair)
    known, places = find_hashes(usage.terms[phrases], terms.hashes[whole])
    return matrix(places, terms.rows[whole][known], (len(phrases), len(names)))


def _describe(usage: Usage, phrases: Array, titled: Sparse, own_tags: Sparse) -> dict[str, Array]:
    titles = titled.sum(axis=0)
    in_body = usage.bodies[:, phrases].astype(np.float32)
    bodies = in_body.astype(bool).sum(axis=0)

    # How each question with the phrase in its title is tagged, apart from the phrase's own tag.
    cells = titled.tocoo()
    has_own = (usage.labels @ own_tags.T).tocsr()[cells.row, cells.col]
    other_tags = usage.labels.sum(axis=1)[cells.row] - has_own
    together = sparse.csr_array(titled.T @ usage.labels)
    together = together - together.multiply(own_tags)
    tag_sizes = np.maximum(usage.labels.sum(axis=0), 1)
    usual = _tags_beside(usage, together)

    def mean(values: Array) -> Array:
        return np.asarray(np.bincount(cells.col, values, len(phrases)) / titles)

    sums = titled.T @ usage.tfidf
    own_weight = sums[np.arange(len(phrases)), phrases]
    return {
        "titles": np.log(titles),
        "titles to bodies": np.log((titles + 1) / (bodies + 1)),
        "repeated in the body": titled.multiply(in_body.minimum(4)).sum(axis=0) / titles,
        "focus": (sums.multiply(sums).sum(axis=1) - own_weight**2 - titles) / (titles * (titles - 1)),
        "other tags": mean(other_tags),
        "against their usual": mean(other_tags) - usual,
        "with no other tag": mean(other_tags == 0),
        "with one at most": mean(other_tags <= 1),
        "under one tag": _row_max(together) / titles,
        "of one tag's questions": _row_max(together.multiply(1 / (tag_sizes + 5)).tocsr()),
        **_surroundings(usage, phrases, np.asarray(own_tags.sum(axis=1) > 0)),
    }


def _row_max(cells: Sparse) -> Array:
    return np.asarray(cells.max(axis=1).toarray().ravel() if cells.shape[1] else np.zeros(cells.shape[0]))


def _tags_beside(usage: Usage, together: Sparse) -> Array:
    """How many tags a question usually has, when it carries those that each phrase goes with."""
    by_tag = usage.labels.T @ usage.labels.sum(axis=1) / np.maximum(usage.labels.sum(axis=0), 1)
    return np.asarray(together @ by_tag / np.maximum(together.sum(axis=1), 1))


def _surroundings(usage: Usage, phrases: Array, is_tag: Array) -> dict[str, Array]:
    """How often the words before and after a phrase stand so beside a tag's name. It is grammar, in any language."""
    words = usage.words
    hashes, rows = words.hashes[words.in_title], words.rows[words.in_title]
    in_titles = Words(hashes, rows, np.ones(len(rows), bool), words.texts)
    pair_starts = np.flatnonzero(rows[1:] == rows[:-1])
    starts = np.concatenate([np.arange(len(rows)), pair_starts])
    ends = np.concatenate([np.arange(len(rows)), pair_starts + 1])
    known, phrase = find_hashes(usage.terms[phrases], in_titles.with_pairs().hashes)
    starts, ends = starts[known], ends[known]
    places = np.bincount(phrase, minlength=len(phrases))

    _, spelling, uses = np.unique(hashes, return_inverse=True, return_counts=True)
    commoner = np.maximum(uses[spelling[starts]], uses[spelling[ends]])
    found = {
        "words": np.bincount(phrase, ends - starts, len(phrases)) / places,
        # Low for `in ruby`, and high for `black hole`.
        "of its commoner word's uses": places**2 / np.bincount(phrase, commoner, len(phrases)),
    }
    for side, edge, step in (("before", starts, -1), ("after", ends, 1)):
        beside = np.clip(edge + step, 0, len(rows) - 1)
        is_inside = (rows[beside] == rows[edge]) & (beside != edge)
        _, word = np.unique(np.where(is_inside, hashes[beside], 0), return_inverse=True)
        _, pairing, repeats = np.unique(word * len(phrases) + phrase, return_inverse=True, return_counts=True)
        # Without the phrase's own places, which would give away whether it is a tag.
        others = np.bincount(word)[word] - repeats[pairing]
        of_tags = np.bincount(word, is_tag[phrase])[word] - repeats[pairing] * is_tag[phrase]
        share = (of_tags + is_tag[phrase].mean()) / (others + 1)
        found[f"words {side}"] = np.bincount(phrase, share, len(phrases)) / places
        found[f"nothing {side}"] = np.bincount(phrase, ~is_inside, len(phrases)) / places
        found[f"one word {side}"] = np.bincount(phrase, repeats[pairing] * is_inside, len(phrases)) / places**2
    return found


def _scores(features: dict[str, Array], examples: Array) -> Array:
    """`examples` has the number of questions of each phrase's own tag. A much used tag is the better model."""
    is_tag = examples > 0
    if min(is_tag.sum(), (~is_tag).sum()) < LEAST_KNOWN:
        return np.asarray(np.clip(features["focus"] * features["titles"], 0, 1))
    table = np.column_stack(list(features.values()))
    weights = np.where(is_tag, examples / examples[is_tag].mean(), 1).clip(max=5)
    forest = ExtraTreesClassifier(60, min_samples_leaf=3, max_features=0.5, bootstrap=True, random_state=0)
    # Each phrase is scored by trees that were not told that it is no tag.
    scores = cross_val_predict(
        forest,
        table,
        is_tag,
        cv=StratifiedKFold(LEAST_KNOWN),
        method="predict_proba",
        params={"sample_weight": weights},
    )
    return np.asarray(scores[:, 1])


def _proposal(usage: Usage, term: int, rows: Array, score: float) -> Proposal:
    questions = [usage.questions[row] for row in rows]
    spelt = (spellings(question.title, "", usage.language)[term] for question in questions[-SPELLING_SAMPLE:])
    (phrase,) = commonest(spelt, 1)
    (joiner,) = commonest(re.findall(r"[-_ ]", "".join(usage.names)) or "-", 1)
    name = phrase.replace(" ", "" if UNSPACED_SCRIPT.search(phrase) else joiner)
    evidence = (
        f"It is in {len(rows):,} titles, of which {sum(len(q.tags) < 2 for q in questions):,} have one tag or none."
    )
    if usual := commonest((tag for question in questions for tag in question.tags), 3):
        evidence += f" Their commonest tags are {', '.join(usual)}."
    least_tagged = sorted(questions, key=lambda question: -len(question.tags))[-2 * EXAMPLES :]
    examples = [Example.of(question) for question in least_tagged]
    return Proposal(kind="new", name=name, score=round(score, 4), evidence=evidence, examples=examples)
