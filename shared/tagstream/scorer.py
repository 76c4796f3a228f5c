"""Probabilities for a batch's candidate tags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tagstream.arrays import Array, Sparse, indicator, matrix, row_of_cells
from tagstream.batch import Batch
from tagstream.events import Question
from tagstream.panel import Findings, Panel
from tagstream.ranker import Ranker


@dataclass(frozen=True)
class Scored:
    """Candidates in order of question, and what they were scored from."""

    rows: Array
    tags: Array
    probabilities: Array
    support: Array  # for each given tag, its probability from the text alone
    doubtful: Sparse
    batch: Batch
    findings: Findings


class Scorer:
    def __init__(self, panel: Panel, seen: Ranker, unseen: Ranker, doubt_threshold: float) -> None:
        self.panel = panel
        self._seen, self._unseen = seen, unseen
        self._doubt_threshold = doubt_threshold

    def score(self, questions: Sequence[Question], vectors: Array, at_least: int = 0) -> Scored:
        """Score the proposed tags and the allowed ones; `at_least` asks for so many proposals."""
        panel, vocabulary = self.panel, self.panel.site.vocabulary
        batch = panel.batch(questions, vectors)
        findings = panel.weigh(batch)
        doubtful = given = indicator([vocabulary.columns(q.tags) for q in questions], len(vocabulary))
        support = np.zeros(0)
        if given.nnz:
            rows, tags = row_of_cells(given), given.indices
            support = self.probabilities(findings, rows, tags)
            # Nothing is known well enough of a tag with no example to doubt the person who gave it.
            doubt = (support < self._doubt_threshold) & panel.seen[tags]
            doubtful = matrix(rows[doubt], tags[doubt], given.shape)
            findings = panel.weigh_again(batch, findings, matrix(rows[~doubt], tags[~doubt], given.shape))

        allowed = indicator([vocabulary.columns(q.allowed_tags or []) for q in questions], len(vocabulary))
        cells = [
            panel.propose(findings, len(batch), vocabulary.active & panel.seen, False, at_least),
            panel.propose(findings, len(batch), vocabulary.active & ~panel.seen, True, at_least),
            row_of_cells(allowed) * len(vocabulary) + allowed.indices,
        ]
        rows, tags = np.divmod(np.unique(np.concatenate(cells)), len(vocabulary))
        return Scored(rows, tags, self.probabilities(findings, rows, tags), support, doubtful, batch, findings)

    def probabilities(self, findings: Findings, rows: Array, tags: Array) -> Array:
        panel, seen = self.panel, self.panel.seen[tags]
        logits = np.empty(len(rows))
        for ranker, features, part in (
            (self._seen, list(panel.features), seen),
            (self._unseen, panel.unseen_features, ~seen),
        ):
            if part.any():
                logits[part] = ranker.logits(panel.describe(findings, rows[part], tags[part], features))
        return np.asarray(expit(logits))
