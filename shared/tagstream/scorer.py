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
from tagstream.rivalry import Rivalry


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
        self._unseen_columns = [list(panel.features).index(key) for key in panel.unseen_features]
        self._rivalry = Rivalry(panel.site.history)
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
            support = expit(self.logits(findings, rows, tags))
            # Nothing is known well enough of a tag with no example to doubt the person who gave it.
            doubt = (support < self._doubt_threshold) & panel.seen[tags]
            doubtful = matrix(rows[doubt], tags[doubt], given.shape)
            findings = panel.weigh_again(batch, findings, matrix(rows[~doubt], tags[~doubt], given.shape))

        allowed = indicator([vocabulary.columns(q.allowed_tags or []) for q in questions], len(vocabulary))
        usual = self._candidates(findings, 0)
        asked = row_of_cells(allowed) * len(vocabulary) + allowed.indices
        cells = np.union1d(np.union1d(usual, self._candidates(findings, at_least)) if at_least else usual, asked)
        rows, tags = np.divmod(cells, len(vocabulary))
        logits = self.logits(findings, rows, tags)
        # Only the usual candidates count, so that asking for more tags changes no score.
        logits -= self._rivalry.shifts(rows, logits, panel.seen[tags], np.isin(cells, usual), given @ panel.seen > 0)
        return Scored(rows, tags, expit(logits), support, doubtful, batch, findings)

    def _candidates(self, findings: Findings, at_least: int) -> Array:
        kinds = [unseen for unseen in (False, True) if self.panel.site.kinds[unseen].any()]
        return np.concatenate([np.zeros(0, int), *(self.panel.propose(findings, unseen, at_least) for unseen in kinds)])

    def logits(self, findings: Findings, rows: Array, tags: Array) -> Array:
        table, seen = self.panel.describe(findings, rows, tags, list(self.panel.features)), self.panel.seen[tags]
        logits = np.empty(len(rows))
        logits[seen] = self._seen.logits(table[seen])
        logits[~seen] = self._unseen.logits(table[~seen][:, self._unseen_columns])
        return logits
