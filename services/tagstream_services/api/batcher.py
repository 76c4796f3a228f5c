"""Concurrent requests share batches, and a lone request waits for nobody."""

import asyncio
import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue

from tagstream.encoding.encoder import Embedded
from tagstream.events import Question, Suggestion
from tagstream.scoring.holdout import apply_holdout
from tagstream.tagger import Tagger
from tagstream_services.api.refusals import retry_later
from tagstream_services.api.settings import ApiSettings
from tagstream_services.live.model import LiveModel
from tagstream_services.monitoring import metrics
from tagstream_services.workers.isolation import KNOWN_GOOD, isolated

log = logging.getLogger(__name__)

# A batch admits latecomers for so long, which bounds what they cost its first request.
GATHER_SECONDS = 0.1


@dataclass
class Job:
    questions: Sequence[Question]
    explain: bool
    done: asyncio.Future[list[Suggestion] | None]
    queued_at: float = field(default_factory=time.monotonic)


def loaded(live: LiveModel[Tagger]) -> Tagger:
    if (tagger := live.current) is None:
        raise retry_later(503, live.awaiting)
    return tagger


class Batcher:
    """The event loop owns the count of queued questions, and one thread owns the model."""

    def __init__(self, live: LiveModel[Tagger], settings: ApiSettings) -> None:
        self.queued = 0
        self._queued_singly = 0
        # Set while the fault is the process's and not a question's.
        self.broken: Exception | None = None
        self._live = live
        self._settings = settings
        self._jobs = SimpleQueue[Job]()
        self._busy_since: float | None = None
        self._seconds_a_question = 0.0
        metrics.HTTP_QUEUED.set_function(lambda: self.queued)
        threading.Thread(target=copy_context().run, args=[self._run], name="inference", daemon=True).start()

    def is_progressing(self) -> bool:
        since = self._busy_since
        return not self.broken and (since is None or time.monotonic() - since < self._settings.stall_seconds)

    def check_room(self, count: int, single: bool) -> None:
        """Batch requests take no room from single questions, behind which someone is typing."""
        loaded(self._live)
        ahead = self._queued_singly if single else self.queued
        # An empty queue takes any request, or one larger than the queue could never succeed.
        if ahead and ahead + count > self._settings.queue_size:
            raise retry_later(429, "the queue is full", max(1, math.ceil(self.queued * self._seconds_a_question)))

    async def suggest(self, questions: Sequence[Question], explain: bool, single: bool) -> list[Suggestion]:
        """Once cancelled, it costs no more than the part that has already begun."""
        self.check_room(len(questions), single)
        if not self._settings.reveal_history:
            questions = [q.model_copy(update={"related": None}) if q.related else q for q in questions]
        suggestions: list[Suggestion] = []
        self.queued += len(questions)
        self._queued_singly += single
        try:
            # One part at a time, so that someone who is typing does not wait for all of another's batch.
            for start in range(0, len(questions), self._settings.batch_size):
                part = questions[start : start + self._settings.batch_size]
                self._jobs.put(job := Job(part, explain, asyncio.get_running_loop().create_future()))
                if (answers := await job.done) is None:
                    raise retry_later(503, "inference is broken: the server's log has the cause")
                suggestions += answers
        finally:
            self.queued -= len(questions)
            self._queued_singly -= single
        return suggestions

    def _run(self) -> None:
        while True:
            jobs = [self._jobs.get()]
            if jobs[0].done.cancelled():
                continue
            started = self._busy_since = time.monotonic()
            suggestions = None
            try:
                suggestions = self._answer(loaded(self._live), jobs, started)
                self.broken = None
            except Exception as error:
                if not self.broken:
                    log.error("inference is broken", exc_info=error.__cause__ or error)
                self.broken = error
            self._busy_since = None
            if suggestions:
                self._record(suggestions, started - jobs[0].queued_at, time.monotonic() - started)
            jobs[0].done.get_loop().call_soon_threadsafe(_deliver, jobs, suggestions)

    def _answer(self, tagger: Tagger, jobs: list[Job], started: float) -> list[Suggestion]:
        """Answer the one job in `jobs` and those that arrive meanwhile, which are added to it.

        Embedding costs as much a question in any batch, while a call to score has a large fixed cost. So the embedding
        starts at once, and whatever arrives during it is scored in the same call.
        """
        control = partial(tagger.tag_many, [KNOWN_GOOD])
        questions = list(jobs[0].questions)
        embedded: list[Embedded | Exception] = []
        while True:
            while len(questions) < self._settings.batch_size and not self._jobs.empty():
                job = self._jobs.get()
                if not job.done.cancelled():
                    jobs.append(job)
                    questions += job.questions
            if len(embedded) < len(questions):
                embedded += isolated(tagger.encoder.embed, questions[len(embedded) :], control)
                if time.monotonic() - started < GATHER_SECONDS:
                    continue
            break
        results = _score(tagger, embedded, [job.explain for job in jobs for _ in job.questions], control)
        return [self._shown(tagger, question, result) for question, result in zip(questions, results, strict=True)]

    def _shown(self, tagger: Tagger, question: Question, result: Suggestion | Exception) -> Suggestion:
        if isinstance(result, Exception):
            log.warning("inference failed", extra={"question_id": question.id}, exc_info=result)
            return Suggestion.answering(question, tagger.version, reason="failed")
        if self._settings.holdout:
            result = apply_holdout(result)
        if self._settings.reveal_history or not any(tag.reasons for tag in result.tags):
            return result
        tags = [tag.model_copy(update={"reasons": tag.reasons and tag.reasons.own()}) for tag in result.tags]
        return result.model_copy(update={"tags": tags})

    def _record(self, suggestions: list[Suggestion], waited: float, computed: float) -> None:
        self._seconds_a_question = computed / len(suggestions)
        metrics.BATCH_SIZE.labels("api").observe(len(suggestions))
        metrics.STAGE_SECONDS.labels("api", "wait").observe(waited)
        metrics.STAGE_SECONDS.labels("api", "compute").observe(computed)
        for outcome, count in Counter(suggestion.reason or "ok" for suggestion in suggestions).items():
            metrics.RECORDS.labels("api", outcome).inc(count)
        for suggestion in suggestions if log.isEnabledFor(logging.DEBUG) else ():
            log.debug("handled", extra={"question_id": suggestion.id, "outcome": suggestion.reason or "ok"})


def _score(
    tagger: Tagger, embedded: list[Embedded | Exception], explains: list[bool], control: Callable[[], object]
) -> list[Suggestion | Exception]:
    pairs = list(zip(embedded, explains, strict=True))
    scored = {}
    for explain in set(explains):
        alike = [item for item, wanted in pairs if wanted == explain and isinstance(item, Embedded)]
        scored[explain] = iter(isolated(partial(tagger.tag_embedded, explain=explain), alike, control))
    return [next(scored[explain]) if isinstance(item, Embedded) else item for item, explain in pairs]


def _deliver(jobs: list[Job], suggestions: list[Suggestion] | None) -> None:
    end = 0
    for job in jobs:
        start, end = end, end + len(job.questions)
        if not job.done.cancelled():
            job.done.set_result(suggestions and suggestions[start:end])
