"""Every way in which a request is refused, in one shape."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from tagstream import limits
from tagstream_services.api.bodies import Problem

MEANINGS = {
    401: "The token is missing or wrong.",
    403: "The origin or host is not listed, or the token may not write.",
    404: "No such tag, or a blocked one.",
    409: "The question or the catalogue has changed since the item was shown.",
    413: f"The body is larger than {limits.MAX_REQUEST_BYTES} bytes.",
    422: "A field is invalid, or the body is not JSON.",
    429: "The queue is full. Try again after `Retry-After` seconds.",
    503: "No model is loaded yet, or the history cannot be written. Try again after `Retry-After` seconds.",
}
FIELDS_NAMED = 5


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": MEANINGS[status]} for status in statuses}


def retry_later(status: int, detail: str, seconds: int = 1) -> HTTPException:
    return HTTPException(status, detail, {"Retry-After": str(seconds)})


def refusal(status: int, problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    return Response(problem.model_dump_json(exclude_defaults=True), status, headers, "application/json")


async def refuse(_: Request, error: HTTPException) -> Response:
    return refusal(error.status_code, Problem(detail=error.detail), error.headers)


async def refuse_invalid(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer would quote the input, which a proxy may log."""
    messages = {_field(problem["loc"]): problem["msg"] for problem in error.errors()[:FIELDS_NAMED]}
    detail = "; ".join(f"{field or 'request'}: {message}" for field, message in messages.items())
    return refusal(422, Problem(detail=detail, fields=[field for field in messages if field]))


def _field(location: tuple[int | str, ...]) -> str:
    parts = location[1:] if location[:1] == ("query",) else location
    # Below an event's own field, the path holds the caller's keys.
    return ".".join(map(str, parts[: 3 if parts[:1] in (("questions",), ("decisions",), ("entries",)) else 1]))
