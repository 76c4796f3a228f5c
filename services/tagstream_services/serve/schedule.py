"""When each site's trainer runs: once enough has changed, or on request. One runs at a time."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal

from tagstream.errors import TagstreamError
from tagstream_services.api.bodies import LastRun, Training
from tagstream_services.history.in_sqlite import SqliteTopics
from tagstream_services.live.background import Background
from tagstream_services.live.model import LiveModel
from tagstream_services.monitoring.site import working_for
from tagstream_services.store.state import Version
from tagstream_services.store.store import Store
from tagstream_services.trainer.child import Job, run_in_child

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
# Enough is this share of the live model's questions, and at least so many.
CHANGED_SHARE, LEAST_CHANGED = 0.02, 20
# An import that is still arriving is waited for.
QUIET_SECONDS = 5.0
RETRY_SECONDS = 30.0

NO_HISTORY = (
    "this site has no model yet, because it has no questions to learn from. "
    "Run `tagstream send --site FOLDER --to decisions EXPORT`, or post to /v1/decisions, and training starts by itself"
)
NOT_PUBLISHED = "the last training gave no model. `tagstream models list --site FOLDER` says why"


class SiteTraining:
    """One site's trainings. `every` is the longest that a change waits, however small."""

    def __init__(self, name: str, topics: SqliteTopics, job: Job, every: float, live: LiveModel[Any]) -> None:
        self.name, self._topics, self._job, self._every, self._live = name, topics, job, every, live
        self._store = Store(job.store)
        self._state: Literal["idle", "waiting", "training"] = "idle"
        self._progress = ""
        self._requested = False
        self._has_run = False
        self._retry_at, self._pause = 0.0, RETRY_SECONDS
        self.last_turn = -math.inf

    def request(self) -> None:
        self._requested = True

    def status(self) -> Training:
        # The state first: once that is idle, the store has the run.
        state = "waiting" if self._requested and self._state == "idle" else self._state
        last = None
        with suppress(TagstreamError, IndexError):
            last = LastRun.model_validate(self._store.state().runs[-1].model_dump())
        return Training(state=state, progress=self._progress, last_run=last)

    def is_due(self) -> bool:
        """It also tells those who ask for tags why there is no model yet."""
        if self._state == "idle" and (self._requested or (time.monotonic() >= self._retry_at and self._has_changed())):
            self._state = "waiting"
            self._live.awaiting = "the first training is waiting for its turn"
        return self._state == "waiting"

    def _has_changed(self) -> bool:
        state = self._store.state()
        live = state.live_version()
        # Such a run read the history and could not publish.
        if state.runs and state.runs[-1].outcome in ("pinned", "superseded") and not state.pinned:
            return True
        changes = [self._topics.changes(name) for name in ("decisions", "catalogue")]
        changed = [own for own in changes if own.records]
        if not changed:
            self._explain("the model is loading" if live else NOT_PUBLISHED if state.runs else NO_HISTORY)
            return self._has_other_recipe(live)
        if time.time() - min(own.first_at for own in changed) >= self._every:
            return True
        enough = max(LEAST_CHANGED, CHANGED_SHARE * live.questions) if live else 1
        is_quiet = time.time() - max(own.last_at for own in changed) >= QUIET_SECONDS
        if not live:
            self._live.awaiting = "the first training is about to start"
        return self._has_other_recipe(live) or (is_quiet and sum(own.records for own in changed) >= enough)

    def _explain(self, awaiting: str) -> None:
        # A mistyped folder is a new site, and should not look like the old one starting.
        if awaiting == NO_HISTORY != self._live.awaiting:
            log.warning(awaiting)
        self._live.awaiting = awaiting

    def _has_other_recipe(self, live: Version | None) -> bool:
        """Options that are new since the last start get one try."""
        return live is not None and not self._has_run and self._job.request.recipe(live) != live.recipe

    def run(self) -> None:
        self._state = "training"
        # A request that comes from here on is for decisions that this run may not read.
        self._requested, self._has_run = False, True
        self._report("reading the history")
        failed = True
        try:
            failed = run_in_child(self._job, self._report).outcome == "failed"
        finally:
            self._retry_at = time.monotonic() + self._pause if failed else 0
            self._pause = min(self._every, 2 * self._pause) if failed else RETRY_SECONDS
            self._live.awaiting = NOT_PUBLISHED if failed else "the model is loading"
            self._state, self._progress, self.last_turn = "idle", "", time.monotonic()

    def put_off(self) -> None:
        self._retry_at = time.monotonic() + RETRY_SECONDS

    def _report(self, progress: str) -> None:
        self._progress = progress
        self._live.awaiting = f"the first model is in training ({progress})"


class Schedule(Background):
    def __init__(self, sites: Sequence[SiteTraining]) -> None:
        super().__init__()
        self._sites = sites

    def run(self) -> None:
        while not self.stopping.is_set():
            due = [site for site in self._sites if self._attempt(site, site.is_due)]
            if due:
                longest_ago = min(due, key=lambda site: site.last_turn)
                self._attempt(longest_ago, longest_ago.run)
            self.stopping.wait(POLL_SECONDS)

    def _attempt(self, site: SiteTraining, step: Callable[[], bool | None]) -> bool:
        with working_for(site.name):
            try:
                return bool(step())
            except Exception:  # One site's damaged folder must not stop the others' trainings.
                log.exception("cannot train the site")
                site.put_off()
                return False

    def __exit__(self, *_: object) -> None:
        """It waits for no training. The child ends with this process, which is safe at any point."""
        self.stopping.set()
