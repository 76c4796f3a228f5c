"""The routes that take questions."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from tagstream.events import Event, Question, Suggestion
from tagstream_services.api.batcher import Batcher
from tagstream_services.api.bodies import Questions, Suggestions
from tagstream_services.api.reading import BareRoute, described_body, read_body, refusing_invalid
from tagstream_services.api.refusals import documented

Body = TypeVar("Body", bound=Event)
# Nobody receives it, but the metrics count it. The number is nginx's.
CALLER_GONE = 499


class Options(BaseModel):
    explain: bool = False


def add_suggesting(app: FastAPI, batcher: Batcher) -> None:
    async def suggest(request: Request) -> Response:
        batcher.check_room(1, single=True)
        question, explain = await _read(request, Question)
        (suggestion,) = await _while_wanted(request, batcher.suggest([question], explain, single=True))
        return Response(suggestion.to_json(), media_type="application/json")

    async def suggest_batch(request: Request) -> Response:
        batcher.check_room(1, single=False)
        batch, explain = await _read(request, Questions)
        suggestions = await _while_wanted(request, batcher.suggest(batch.questions, explain, single=False))
        return Response(Suggestions(suggestions=suggestions).to_json(), media_type="application/json")

    add = partial(app.router.add_api_route, methods=["POST"], route_class_override=BareRoute)
    add("/v1/suggest", suggest, summary="Suggest tags for a question", **_described(Question, Suggestion))
    add("/v1/suggest/batch", suggest_batch, summary="Suggest tags for several", **_described(Questions, Suggestions))


async def _while_wanted(request: Request, suggesting: Coroutine[Any, Any, list[Suggestion]]) -> list[Suggestion]:
    """Cancels the work if the caller goes, as a page does at the next keystroke."""
    answer = asyncio.create_task(suggesting)
    # After the body, the only message left is that of a closed connection.
    gone = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answer, gone], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise HTTPException(CALLER_GONE, "the caller has gone")
        return answer.result()
    finally:
        answer.cancel()
        gone.cancel()


async def _read(request: Request, kind: type[Body]) -> tuple[Body, bool]:
    """The body, and whether reasons are wanted."""
    body = await read_body(request)
    with refusing_invalid():
        explain = bool(request.scope["query_string"]) and Options.model_validate(dict(request.query_params)).explain
        return kind.from_json(body), explain


def _described(takes: type[Event], gives: type[Event]) -> dict[str, Any]:
    explain = {"name": "explain", "in": "query", "description": "Add each tag's reasons."}
    parameters = [explain | {"schema": {"type": "boolean", "default": False}}]
    return {
        "response_model": gives,
        "responses": documented(401, 403, 413, 422, 429, 503),
        "openapi_extra": {"parameters": parameters} | described_body(takes),
    }
