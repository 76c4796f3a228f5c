"""The routes of the review page. They run on threads, since each reads the history."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import FastAPI, Query, Request
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from tagstream.errors import TagstreamError
from tagstream_services.api.reading import described_body, read_body, refusing_invalid
from tagstream_services.api.refusals import documented, retry_later
from tagstream_services.api.writing import RETRY_SECONDS
from tagstream_services.monitoring import metrics
from tagstream_services.review.desk import Conflict, Desk, Feed, Page
from tagstream_services.review.items import Shown
from tagstream_services.review.verdicts import Kind, Verdict

log = logging.getLogger(__name__)

Limit = Annotated[int, Query(ge=1, le=1000)]


class Written(BaseModel):
    question: Shown | None = Field(description="As it now stands, for a further verdict on it.")


def add_reviewing(app: FastAPI, desk: Desk) -> None:
    refusals = documented(401, 403, 422, 503)

    @app.get("/v1/review", summary="What most needs a person", responses=refusals)
    def review(kind: Kind | None = None, limit: Limit = 50) -> Page:
        with _answering():
            return desk.page(kind, limit)

    @app.post(
        "/v1/verdicts",
        summary="Answer an item of the queue",
        responses=refusals | documented(409, 413),
        openapi_extra=described_body(Verdict),
    )
    async def send_verdict(request: Request) -> Written:
        body = await read_body(request)
        with refusing_invalid():
            verdict = Verdict.from_json(body)
        with _answering():
            return Written(question=await asyncio.to_thread(desk.decide, verdict))

    @app.get("/v1/verdicts", summary="The verdicts for the site to apply, oldest first", responses=refusals)
    def list_verdicts(after: Annotated[int, Query(ge=0)] = 0, limit: Limit = 100) -> Feed:
        with _answering():
            return desk.feed(after, limit)


@contextmanager
def _answering() -> Iterator[None]:
    try:
        yield
    except Conflict as conflict:
        raise HTTPException(409, str(conflict)) from None
    except TagstreamError as error:
        log.error("cannot review", exc_info=error)
        metrics.ERRORS.labels("api", "review").inc()
        raise retry_later(503, "the history or the store cannot be reached now", RETRY_SECONDS) from None
