"""Working out the review queue. Every score is from a model that had not learnt from that question."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from tagstream.tags.catalogue import Catalogue
from tagstream.text.cleaning import clean, has_content
from tagstream_services.history.catalogue import overlay
from tagstream_services.history.decisions import History
from tagstream_services.store.dataset import read_ids, trained_catalogue
from tagstream_services.store.queue import Queue, read_queue, write_queue
from tagstream_services.store.state import Version, now
from tagstream_services.trainer.candidate import RunContext
from tagstream_services.trainer.trained_on import not_trained_on
from tagstream_training.data.corpus import oldest_first
from tagstream_training.evaluation.findings import Finding, judge, review_queue
from tagstream_training.garden.proposal import Example, Proposal

log = logging.getLogger(__name__)

# In one run, the newest so many of the untagged questions are scored, and of the tagged ones.
MOST_SCORED = 2000
KEPT_OF_A_KIND = 1000
PROPOSALS = 30
# A proposal that scores less is mostly chance, and is not worth a moderator's time.
LEAST_SCORE = {"merge": 0.35, "new": 0.4}


class Review:
    """One run's work on the queue. A fault in it is logged, and holds up no model."""

    def __init__(self, context: RunContext, history: History) -> None:
        self._context, self._history = context, history
        self._findings: list[Finding] = []
        self._is_due = False
        self._has_judged = False

    def before_training(self) -> None:
        """The live model judges what has arrived, before its successor learns from it."""
        with _logged():
            earlier, live = read_queue(self._context.store), self._context.state.live_version()
            self._is_due = earlier.digest != self._digest(live)
            self._findings = list(earlier.findings)
            if self._is_due and live:
                self._judge(self._context, live)

    def after_training(self) -> None:
        with _logged():
            context = replace(self._context, state=self._context.store.state())
            live = context.state.live_version()
            if live is None or not (self._is_due or live.name != self._context.state.live):
                return
            self._findings += context.held_out_findings.get(live.name, [])
            if not self._has_judged:
                self._judge(context, live)
            entries, _ = overlay(trained_catalogue(context.store, live), self._history.catalogue)
            decisions = self._history.decisions.entries
            findings = review_queue(self._findings, decisions, Catalogue(entries), KEPT_OF_A_KIND)

            from tagstream_training.garden.proposing import garden

            proposals = garden(decisions.values(), entries, PROPOSALS)
            queue = Queue(
                updated_at=now(),
                digest=self._digest(live),
                findings=[found.model_copy(update={"title": ""}) for found in findings],
                proposals=[_without_titles(one) for one in proposals if one.score >= LEAST_SCORE[one.kind]],
            )
            write_queue(context.store, queue)

    def _judge(self, context: RunContext, live: Version) -> None:
        trained = read_ids(context.store, live).trained
        new = oldest_first([d for d in self._history.decisions.entries.values() if d.id not in trained or not d.tags])
        if new:
            entries, _ = overlay(trained_catalogue(context.store, live), self._history.catalogue)
            tagger = context.load_live(live, entries)
            tagged = not_trained_on(tagger, [decision for decision in new if decision.tags][-MOST_SCORED:])
            untagged = [decision for decision in new if not decision.tags][-MOST_SCORED:]
            questions = [question for question in map(clean, tagged + untagged) if has_content(question)]
            vectors = context.cache.embed(tagger.encoder, questions).astype(np.float16)
            scored = {question.id for question in questions}
            self._findings = [found for found in self._findings if found.id not in scored]
            self._findings += judge(tagger.scorer, questions, vectors)
        self._has_judged = True

    def _digest(self, live: Version | None) -> str:
        return repr((live and live.name, self._history.decisions.positions, self._history.catalogue.positions))


def _without_titles(proposal: Proposal) -> Proposal:
    return proposal.model_copy(update={"examples": [Example(id=example.id) for example in proposal.examples]})


@contextmanager
def _logged() -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("cannot work out the review queue")
