"""The live catalogue: the newest model, with the catalogue topic as it is now."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterable

from tagstream.errors import InputError
from tagstream.events import CatalogueEntry
from tagstream.model.model import Model
from tagstream_services.history.catalogue import overlay
from tagstream_services.history.ledger import catalogue_ledger
from tagstream_services.history.topics import Reader, Topics
from tagstream_services.kafka.clients import Record
from tagstream_services.live.background import Background
from tagstream_services.monitoring import metrics

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
RETRY_SECONDS = 3.0
CHECK_SECONDS = 5.0


class LiveCatalogue(Background):
    """Calls `serve` whenever the model or the catalogue changes, once it has both."""

    def __init__(self, topics: Topics, serve: Callable[[Model, list[CatalogueEntry]], None]) -> None:
        super().__init__()
        self._topics = topics
        self._serve = serve
        self._lock = threading.Lock()
        self._model: Model | None = None
        self._ledger = catalogue_ledger()
        self._caught_up = False

    def use(self, model: Model) -> None:
        with self._lock:
            self._combine(model)
            self._model = model

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                asyncio.run(self._follow())
            except Exception:  # The catalogue last read goes on serving.
                log.exception("cannot follow the catalogue")
                metrics.CATALOGUE_STALE.set(1)
                self.stopping.wait(RETRY_SECONDS)

    async def _follow(self) -> None:
        async with self._topics.reader("catalogue") as reader:
            records = [record async for record in reader.to_end()]
            self._apply(records, whole=True)
            metrics.CATALOGUE_STALE.set(0)
            # An offset does not tell a new topic from the old one, so a record read before serves as the landmark.
            landmark = records[-1] if records else None
            while not self.stopping.is_set():
                newest = await self._apply_arrivals(reader)
                if self.stopping.is_set():
                    return
                holds = await reader.still_holds(landmark) if landmark else bool(await reader.ends())
                if not holds:
                    log.warning("the catalogue topic was deleted or rewritten: reading it again")
                    metrics.CATALOGUE_STALE.set(1)
                    return
                landmark = newest or landmark

    async def _apply_arrivals(self, reader: Reader) -> "Record | None":
        """Until the next check is due. Returns the last record, if any came."""
        newest, due = None, time.monotonic() + CHECK_SECONDS
        while time.monotonic() < due and not self.stopping.is_set():
            if records := await reader.poll(POLL_SECONDS):
                self._apply(records)
                newest = records[-1]
        return newest

    def _apply(self, records: Iterable[Record], whole: bool = False) -> None:
        with self._lock:
            if whole:
                self._ledger = catalogue_ledger()
            for record in records:
                try:
                    self._ledger.apply(record)
                except InputError as error:
                    # The trainer dead-letters it: here every worker would.
                    log.warning("ignoring a catalogue record: %s", error, extra={"offset": record.offset})
            self._caught_up = True
            if self._model:
                self._combine(self._model)

    def _combine(self, model: Model) -> None:
        if not self._caught_up:
            return
        entries, conflicts = overlay(model.catalogue, self._ledger)
        self._serve(model, entries)
        metrics.CATALOGUE_ENTRIES.set(len(entries))
        metrics.CATALOGUE_CONFLICTS.set(conflicts)
