"""One run of the trainer, from the topics to the report in the store."""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from tagstream import limits
from tagstream.errors import ModelError
from tagstream_services.history.decisions import BadRecord, History, read_history
from tagstream_services.history.ledger import Ledger
from tagstream_services.history.restating import restate
from tagstream_services.history.stored_texts import lend_stored_texts
from tagstream_services.history.topics import Topics
from tagstream_services.kafka.cluster import BrokerError
from tagstream_services.kafka.dead_letters import dead_letter
from tagstream_services.monitoring.logs import describe_error
from tagstream_services.scratch import scratch
from tagstream_services.store.objects import StoreError
from tagstream_services.store.state import Run, State
from tagstream_services.store.store import Store
from tagstream_services.trainer.candidate import RunContext, SupersededError
from tagstream_services.trainer.erasure import erase
from tagstream_services.trainer.quality import report_quality
from tagstream_services.trainer.rebuild import rebuild_without_erased
from tagstream_services.trainer.recipe import Request
from tagstream_services.trainer.retrain import retrain
from tagstream_services.trainer.review import Review

log = logging.getLogger(__name__)

LOGGED_LETTERS = 100


def run_once(topics: Topics, store: Store, request: Request) -> Run:
    """A failure is recorded in the store too, if that can be reached, and then raised."""
    started = time.monotonic()
    store.state()
    try:
        history = asyncio.run(read_history(topics))
        lend_stored_texts(store, history.decisions)
        refusal = _restate(topics, history)
        _dead_letter_once(topics, store, history.unusable())
        erase(topics, store, history, request)
        # Erasure waits for no guard. A fresh candidate may make it needless, though, or be the only way to it.
        if not request.fresh:
            with suppress(ModelError) if request.force else _explaining_damage(store):
                rebuild_without_erased(store, history, request)
        if not request.accept_expiry:
            asyncio.run(topics.check_retention())
        with _explaining_damage(store):
            run = _learn(store, history, request, started)
        rebuild_without_erased(store, history, request)
        if refusal:
            raise refusal
        _mark_learnt(topics, history)
        return run
    except Exception as error:
        with suppress(StoreError):
            _record(store, Run(outcome="failed", message=describe_error(error), seconds=time.monotonic() - started))
        raise


def _mark_learnt(topics: Topics, history: History) -> None:
    ledgers: dict[str, Ledger[Any]] = {"decisions": history.decisions, "catalogue": history.catalogue}
    positions = {name: ledger.positions for name, ledger in ledgers.items()}
    topics.mark_learnt(positions, [name for name, ledger in ledgers.items() if not ledger.unsettled])


def _restate(topics: Topics, history: History) -> BrokerError | None:
    """A refusal fails the run, but only at its end: deletions and erasures must reach the model all the same."""
    try:
        history.bad += asyncio.run(restate(topics, "decisions", history.decisions))
        history.bad += asyncio.run(restate(topics, "catalogue", history.catalogue))
    except BrokerError as error:
        return BrokerError(f"{error}. The trainer writes there so that retags and deletions outlast compaction")
    return None


@contextmanager
def _explaining_damage(store: Store) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        if (live := store.state().live) and live in str(error):
            raise ModelError(f"{error}. Use `tagstream models rollback`, or `trainer --once --force`") from None
        raise


def _learn(store: Store, history: History, request: Request, started: float) -> Run:
    with scratch() as folder:
        context = RunContext(store, store.state(), request, folder)
        review = Review(context, history)
        try:
            report_quality(context, history)
            review.before_training()
            run = retrain(context, history)
        except SupersededError as error:
            run = Run(outcome="superseded", message=str(error))
        review.after_training()
    run.seconds, run.decisions = time.monotonic() - started, len(history.decisions.entries)
    _record(store, run)
    return run


def _record(store: Store, run: Run) -> None:
    store.update(lambda state: state.record(run))


def _dead_letter_once(topics: Topics, store: Store, bad: Sequence[BadRecord]) -> None:
    """The store remembers how far this has got: `dead-letters` itself expires, and the history does not."""
    marks = store.state().dead_lettered
    letters = []
    for record, cause in bad:
        offset, timestamp = marks.get(f"{record.topic}/{record.partition}", (-1, -1))
        # A topic that was made anew has low offsets again, and only the time tells.
        if record.offset > offset or record.timestamp > timestamp:
            letters.append(dead_letter(topics.topic, record, reason="invalid", detail=cause, service="trainer"))
            if len(letters) <= LOGGED_LETTERS:
                key = (record.key or b"")[: limits.MAX_ID_CHARS].decode(errors="replace")
                log.warning("a record of %s is left out: %s", record.topic, cause, extra={"key": key})
    if not letters:
        return

    async def send() -> None:
        async with topics.writer("dead-letters") as sender:
            await sender.deliver(letters)

    def remember(state: State) -> None:
        state.dead_lettered = {}
        for record, _ in bad:
            _, timestamp = state.dead_lettered.get(key := f"{record.topic}/{record.partition}", (-1, -1))
            state.dead_lettered[key] = record.offset, max(timestamp, record.timestamp)

    asyncio.run(send())
    store.update(remember)
    log.warning("%d bad records went to %s", len(letters), topics.topic("dead-letters"))
