"""The routes that change a site. Each answers only once its records would outlast a crash."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from typing import Annotated, Any, Protocol

from fastapi import FastAPI, Path, Request
from starlette.exceptions import HTTPException

from tagstream import limits
from tagstream.errors import CatalogueError, InputError, TagstreamError
from tagstream.events import CatalogueEntry, Decision, Event
from tagstream.tags.catalogue import Catalogue
from tagstream_services.api.bodies import Accepted, Decisions, Entries, Training
from tagstream_services.api.reading import described_body, read_body, refusing_invalid
from tagstream_services.api.refusals import documented, retry_later
from tagstream_services.history.sending import as_record
from tagstream_services.history.topics import Topics, Writer
from tagstream_services.kafka.sending import Outgoing
from tagstream_services.monitoring import metrics

log = logging.getLogger(__name__)

RETRY_SECONDS = 5


class Retraining(Protocol):
    def request(self) -> None: ...
    def status(self) -> Training: ...


class _Shape(Event):
    """Enough of a body to tell one record from a list of them."""

    decisions: Any = None
    entries: Any = None


class HistoryWriter:
    """Keeps its connection from one request to the next, and makes a new one after a failure."""

    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._connecting = asyncio.Lock()
        self._stack = AsyncExitStack()
        self._writer: Writer | None = None

    async def write(self, records: Sequence[Outgoing]) -> Accepted:
        writer = None
        try:
            writer = await self._connected()
            return Accepted(accepted=await writer.deliver(records))
        except TagstreamError as error:
            log.error("cannot write to the history", exc_info=error)
            metrics.ERRORS.labels("api", "write").inc()
            if writer is self._writer:
                self._writer = None
            raise retry_later(503, "the history cannot be written now: send it again", RETRY_SECONDS) from None

    async def _connected(self) -> Writer:
        async with self._connecting:
            if self._writer is None:
                await self._stack.aclose()
                self._writer = await self._stack.enter_async_context(self._topics.writer("decisions", "catalogue"))
            return self._writer


def add_writing(app: FastAPI, topics: Topics) -> None:
    writer, refusals = HistoryWriter(topics), documented(401, 403, 413, 422, 503)

    async def write(
        request: Request, name: str, parse: Callable[[bytes], Sequence[Decision | CatalogueEntry]]
    ) -> Accepted:
        body = await read_body(request)
        # A large body takes long enough to hold up other callers.
        return await writer.write(await asyncio.to_thread(lambda: _records(topics.topic(name), parse(body))))

    @app.post("/v1/decisions", status_code=202, responses=refusals, openapi_extra=described_body(Decision, Decisions))
    async def send_decisions(request: Request) -> Accepted:
        """The last decision for an id holds. If one of a list is invalid, none is kept."""
        return await write(request, "decisions", _decisions)

    @app.delete("/v1/decisions/{id:path}", status_code=202, responses=refusals)
    async def delete_decision(id: Annotated[str, Path(min_length=1, max_length=limits.MAX_ID_CHARS)]) -> Accepted:
        """The next model does not learn from it."""
        return await writer.write([Outgoing(topics.topic("decisions"), id.encode(), None)])

    @app.post(
        "/v1/catalogue", status_code=202, responses=refusals, openapi_extra=described_body(CatalogueEntry, Entries)
    )
    async def send_entries(request: Request) -> Accepted:
        """An entry replaces the whole of the tag's earlier one, and needs no training."""
        return await write(request, "catalogue", _entries)

    @app.delete("/v1/catalogue/{name:path}", status_code=202, responses=refusals)
    async def delete_entry(name: Annotated[str, Path(min_length=1, max_length=limits.MAX_TAG_CHARS)]) -> Accepted:
        """A tag that questions carry is still suggested: to stop that, send an entry that blocks it."""
        return await writer.write([Outgoing(topics.topic("catalogue"), name.encode(), None)])


def add_retraining(app: FastAPI, retraining: Retraining) -> None:
    @app.post("/v1/retrain", status_code=202, responses=documented(401, 403))
    def retrain() -> Training:
        """Run the trainer as soon as it is this site's turn. The gate still decides what is published."""
        retraining.request()
        return retraining.status()

    @app.get("/v1/retrain", responses=documented(401, 403))
    def describe_training() -> Training:
        return retraining.status()


def _is_list(body: bytes, field: str) -> bool:
    if body.lstrip().startswith(b"["):
        raise HTTPException(422, f'send one object, or several as {{"{field}": [...]}}')
    return getattr(_Shape.from_json(body), field) is not None


def _decisions(body: bytes) -> list[Decision]:
    with refusing_invalid():
        is_list = _is_list(body, "decisions")
        return Decisions.from_json(body).decisions if is_list else [Decision.from_json(body)]


def _entries(body: bytes) -> list[CatalogueEntry]:
    with refusing_invalid():
        is_list = _is_list(body, "entries")
        entries = Entries.from_json(body).entries if is_list else [CatalogueEntry.from_json(body)]
    try:
        Catalogue(entries)
    except CatalogueError:
        raise HTTPException(422, "the entries' parents or synonyms form a cycle, or two claim one synonym") from None
    return entries


def _records(topic: str, events: Sequence[Decision | CatalogueEntry]) -> list[Outgoing]:
    try:
        return [as_record(topic, event) for event in events]
    except InputError:
        raise HTTPException(413, f"one record takes over {limits.MAX_OUTPUT_BYTES} bytes") from None
