"""What a model will do on new questions, foretold from those that were held out."""

from collections.abc import Iterator

import numpy as np

from tagstream.compute.arrays import Array
from tagstream.scoring.auto_apply import AutoApply, RankedTags
from tagstream_training.data.corpus import Corpus
from tagstream_training.evaluation.evaluation import (
    PLACES,
    Evaluation,
    outcome_of,
    tag_examples,
    targets_around,
)
from tagstream_training.evaluation.findings import LIKELY, UNLIKELY, Finding, finding
from tagstream_training.ranker.folds import Examples
from tagstream_training.ranker.thresholds import SCORES, fit_thresholds

# Thresholds are fitted too, so each part is judged by those of the other parts.
PARTS = 10


def validate(
    corpus: Corpus, examples: Examples, probabilities: Array, caution: Array, rules: AutoApply, target: float
) -> Evaluation:
    """The held-out questions, asked with no tags. `caution` has an entry for each question of the corpus."""
    vocabulary, targets = rules.vocabulary, targets_around(target)
    thresholds = []
    for part in range(PARTS):
        others = (examples.question % PARTS != part) & (probabilities >= SCORES[0])
        fitted = fit_thresholds(examples.take(others), probabilities[others], corpus.training_set.examples)
        thresholds.append([rules.permitted(fitted.at(precision)) for precision in targets])

    outcomes = []
    for row, tags, scores in _best_first(examples, probabilities, vocabulary.active):
        decision = corpus.questions[row]
        ranked = RankedTags(decision.model_copy(update={"tags": []}), tags, scores, float(caution[row]))
        outcomes.append(outcome_of(decision, ranked, rules, thresholds[row % PARTS]))
    return Evaluation(outcomes, tag_examples(vocabulary), targets, target)


def held_out_findings(corpus: Corpus, examples: Examples, probabilities: Array) -> Iterator[Finding]:
    """As `judge` gives them, of those that could be queued."""
    is_given = (examples.right == 1) | examples.unreviewed
    is_notable = np.where(is_given, (probabilities < UNLIKELY) | examples.unreviewed, probabilities >= LIKELY)
    for cell in np.flatnonzero(is_notable & ~examples.with_given):
        question, tag = corpus.questions[examples.question[cell]], corpus.tags[examples.tag[cell]]
        yield finding("mistake" if is_given[cell] else "omission", question, tag.name, probabilities[cell])


def _best_first(
    examples: Examples, probabilities: Array, active: Array
) -> Iterator[tuple[int, list[int], list[float]]]:
    """Each question's row, with its first tags and their scores."""
    asked = np.flatnonzero(examples.proposed & ~examples.with_given & active[examples.tag])
    asked = asked[np.lexsort((-probabilities[asked], examples.question[asked]))]
    rows, starts = np.unique(examples.question[asked], return_index=True)
    for row, own in zip(rows.tolist(), np.split(asked, starts[1:]), strict=False):
        first = own[: 2 * PLACES]
        yield row, examples.tag[first].tolist(), probabilities[first].round(4).tolist()
