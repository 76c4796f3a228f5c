"""One site's reviewing: it follows the history, and writes each verdict to it."""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice

from pydantic import BaseModel, Field

from tagstream.errors import CatalogueError, InputError, TagstreamError
from tagstream.events import CatalogueEntry, Decision
from tagstream.tags.catalogue import Catalogue, superseded, tag_key
from tagstream_services.history.catalogue import overlay
from tagstream_services.history.decisions import read_topic
from tagstream_services.history.disk_map import DiskMap
from tagstream_services.history.ledger import DecisionLedger, catalogue_ledger
from tagstream_services.history.sending import as_record
from tagstream_services.history.topics import Topics
from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.keys import read_key
from tagstream_services.kafka.sending import Outgoing
from tagstream_services.kafka.specs import VERDICTS_TOPIC
from tagstream_services.review.items import Item, Shown, open_items, with_texts
from tagstream_services.review.verdicts import Decided, Verdict, carries, decided, entry_after, fingerprint
from tagstream_services.store.queue import Queue, read_queue
from tagstream_services.store.state import now
from tagstream_services.store.store import Store

CHANGED = "the question has changed since it was shown, so nothing was written"


class Conflict(TagstreamError):
    """The verdict is on something that no longer stands."""


class Page(BaseModel):
    updated_at: datetime | None = Field(description="When the trainer last worked the queue out; null if it never has.")
    counts: dict[str, int] = Field(description="How many of each kind are open.")
    items: list[Item]


class Feed(BaseModel):
    verdicts: list[Decided]
    next: int = Field(description="Send it as `after`, for those that follow.")


class Desk:
    """Its methods block, and take turns. `trained` gives the catalogue that the live model was trained with."""

    def __init__(self, topics: Topics, store: str | None, trained: Callable[[], Sequence[CatalogueEntry]]) -> None:
        self._topics, self._store, self._trained = topics, store, trained
        self._turn = threading.Lock()
        self._decisions, self._catalogue = DecisionLedger(DiskMap(Decision)), catalogue_ledger()
        # The last verdict on each subject, with the position after it, oldest first.
        self._verdicts: dict[str, tuple[int, Decided]] = {}
        self._verdict_positions: dict[int, int] = {}

    def page(self, kind: str | None, limit: int) -> Page:
        # Opened only here, so that one site's mistaken store does not keep the others from starting.
        queue = read_queue(Store(self._store)) if self._store else Queue()
        with self._turn:
            asyncio.run(self._catch_up())
            answered = {key for key, (_, verdict) in self._verdicts.items() if verdict.answer != "undo"}
            items = list(open_items(queue, self._decisions.entries, self._live_catalogue(), answered))
            wanted = islice((item for item in items if kind in (None, item.kind)), limit)
            shown = [with_texts(item, self._decisions.entries) for item in wanted]
        return Page(updated_at=queue.updated_at, counts=dict(Counter(item.kind for item in items)), items=shown)

    def feed(self, after: int, limit: int) -> Feed:
        with self._turn:
            asyncio.run(self._read_verdicts())
            later = list(islice((entry for entry in self._verdicts.values() if entry[0] > after), limit))
        return Feed(verdicts=[verdict for _, verdict in later], next=later[-1][0] if later else after)

    def decide(self, verdict: Verdict) -> Shown | None:
        """Returns the question as it then stands. Raises `Conflict`."""
        with self._turn:
            return asyncio.run(self._decide(verdict))

    async def _decide(self, verdict: Verdict) -> Shown | None:
        await self._catch_up()
        _, last = self._verdicts.get(verdict.key(), (0, None))
        if verdict.answer == "undo" and (not last or last.answer == "undo" or last.kind != verdict.kind):
            raise Conflict("there is no such verdict to undo")
        shown = None
        if verdict.id:
            shown = await self._retag(verdict.id, verdict)
        elif verdict.answer == "accept" or (verdict.answer == "undo" and last and last.answer == "accept"):
            await self._write("catalogue", self._catalogue_record(verdict))
        # Last, so that the site is never told of a verdict that was refused.
        told = Decided.parse(dict(verdict) | {"carries": carries(verdict), "decided_at": now()})
        await self._write(
            VERDICTS_TOPIC, Outgoing(self._topics.topic(VERDICTS_TOPIC), told.key().encode(), told.to_json())
        )
        return shown

    async def _retag(self, question_id: str, verdict: Verdict) -> Shown:
        known = self._decisions.entries.get(question_id)
        if known is None or fingerprint(known) != verdict.seen:
            raise Conflict(CHANGED)
        try:
            decision = decided(known, verdict, self._live_catalogue())
            ours = as_record(self._topics.topic("decisions"), decision)
        except InputError as error:
            raise Conflict(f"the question cannot take it: {error}") from None
        if dict(decision) != dict(known):
            await self._write("decisions", ours)
            await self._give_way(question_id, ours)
        return Shown.of(decision)

    async def _give_way(self, question_id: str, ours: Outgoing) -> None:
        """A log takes no conditional write. If the site wrote just before us, its record is put last again."""
        async with self._topics.reader("decisions") as reader:
            reader.skip_to(self._decisions.positions)
            since = [record async for record in reader.to_end() if _is_about(record, question_id)]
        if len(since) > 1 and since[-1].value == ours.value != since[-2].value:
            theirs = since[-2]
            await self._write("decisions", Outgoing(theirs.topic, theirs.key, theirs.value, theirs.headers))
            raise Conflict(CHANGED)

    def _catalogue_record(self, verdict: Verdict) -> Outgoing:
        catalogue, topic = self._live_catalogue(), self._topics.topic("catalogue")
        try:
            name, entry = entry_after(verdict, catalogue)
            if verdict.answer == "accept" and catalogue.resolve(name) != tag_key(name):
                raise Conflict("that tag has since been merged into another")
            if entry is None:
                return Outgoing(topic, name.encode(), None)
            Catalogue(superseded(catalogue.entries.values(), [entry]))
            return as_record(topic, entry)
        except (CatalogueError, InputError):
            raise Conflict("the catalogue cannot take it: it would make a cycle, or too many synonyms") from None

    def _live_catalogue(self) -> Catalogue:
        return Catalogue(overlay(self._trained(), self._catalogue)[0])

    async def _write(self, name: str, record: Outgoing) -> None:
        async with self._topics.writer(name) as writer:
            await writer.deliver([record])

    async def _catch_up(self) -> None:
        await asyncio.gather(
            read_topic(self._topics, "decisions", self._decisions),
            read_topic(self._topics, "catalogue", self._catalogue),
            self._read_verdicts(),
        )

    async def _read_verdicts(self) -> None:
        async with self._topics.reader(VERDICTS_TOPIC) as reader:
            reader.skip_to(self._verdict_positions)
            async for record in reader.to_end():
                self._verdict_positions[record.partition] = record.offset + 1
                with suppress(InputError):
                    verdict = Decided.parse(record.value or b"")
                    self._verdicts.pop(verdict.key(), None)
                    self._verdicts[verdict.key()] = record.offset + 1, verdict


def _is_about(record: Record, question_id: str) -> bool:
    with suppress(InputError):
        return record.key == question_id.encode() or read_key(record.key or b"", "id") == question_id
    return False
