"""Hot swap: load each version that the store makes live, beside the one that is serving."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from tagstream_services.live.background import Background
from tagstream_services.live.memory import release_memory
from tagstream_services.monitoring import metrics
from tagstream_services.scratch import scratch
from tagstream_services.store.export import export
from tagstream_services.store.objects import StoreError
from tagstream_services.store.state import MODEL, State, Version
from tagstream_services.store.store import Store

log = logging.getLogger(__name__)

POLL_SECONDS = 2.0
# A model that will not load is costly to try, and seldom mends itself.
RETRY_SECONDS = 30.0

Load = Callable[[Path], None]
# Is told what a state of the store forbids: suspended tags and erased questions.
Restrict = Callable[[State], None]


class StoreFollower(Background):
    def __init__(self, url: str, version: str | None, load: Load, restrict: Restrict, files: tuple[str, ...]) -> None:
        super().__init__()
        self._store = Store(url)
        self._chosen = version
        self._load = load
        self._restrict = restrict
        self._files = files
        self._generation: int | None = None
        self._wanted: Version | None = None
        self._loaded: Version | None = None
        self._retry_at = 0.0
        self._problem = ""
        self._releases_due = 0
        for cause in ("store", "model"):
            metrics.MODEL_LOAD_FAILURES.labels(cause)

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                with scratch() as folder:
                    self._follow(folder)
            except OSError as error:
                self._failed("model", error)
                self.stopping.wait(RETRY_SECONDS)

    def _follow(self, folder: Path) -> None:
        while not self.stopping.is_set():
            try:
                self._read_state()
                self._catch_up(folder)
            except StoreError as error:
                self._failed("store", error)
            except Exception as error:  # Whatever is wrong with the new model, the old one goes on serving.
                self._retry_at = time.monotonic() + RETRY_SECONDS
                self._failed("model", error)
            self.stopping.wait(POLL_SECONDS)
            if self._releases_due:
                self._releases_due -= 1
                release_memory()

    def _read_state(self) -> None:
        generation = self._store.generation()
        if generation == self._generation:
            return
        state = self._store.state(generation)
        if self._loaded and not state.live and not self._chosen:
            raise StoreError(f"the store {self._store.url} no longer has a live model")
        self._restrict(state)
        export(state)
        if not self._chosen:
            self._wanted = state.live_version()
        elif not self._loaded:
            self._wanted = state.named(self._chosen)
        if self._wanted is None:
            log.info("waiting for the store's first model", extra={"store": self._store.url})
        self._generation = generation
        self._retry_at = 0

    def _catch_up(self, folder: Path) -> None:
        wanted = self._wanted
        if wanted and (self._loaded is None or wanted.under(MODEL) != self._loaded.under(MODEL)):
            if time.monotonic() < self._retry_at:
                return
            self._load(self._store.fetch(wanted, folder, self._files))
            self._loaded = wanted
            # Twice, since a long batch may hold the old model beyond the first.
            self._releases_due = 2
        self._problem = ""
        metrics.MODEL_STALE.set(0)

    def _failed(self, cause: str, error: Exception) -> None:
        metrics.MODEL_LOAD_FAILURES.labels(cause).inc()
        metrics.MODEL_STALE.set(1)
        if self._problem != (problem := f"{cause} {self._wanted.name if self._wanted else ''}"):
            self._problem = problem
            log.error("cannot follow the store", exc_info=error)
