"""Requests' bodies, read by the stream's own parser.

FastAPI would parse into Python objects first, which is slower and differs in what it accepts.
"""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tagstream import limits
from tagstream.events import Event

SCHEMAS = "#/components/schemas/{model}"


class BareRoute(APIRoute):
    """Hands the request straight to its endpoint. FastAPI's search for parameters is a third of its cost."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


async def read_body(request: Request) -> bytes:
    size, chunks = 0, []
    _check_size(int(request.headers.get("content-length", 0)))
    try:
        async for chunk in request.stream():
            _check_size(size := size + len(chunk))
            chunks.append(chunk)
    except ClientDisconnect:
        raise HTTPException(400, "the request ended before its body did") from None
    return b"".join(chunks)


def _check_size(size: int) -> None:
    if size > limits.MAX_REQUEST_BYTES:
        raise HTTPException(413, f"the body is larger than {limits.MAX_REQUEST_BYTES} bytes")


@contextmanager
def refusing_invalid() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise RequestValidationError(error.errors(include_input=False, include_url=False)) from None


def described_body(*kinds: type[Event]) -> dict[str, Any]:
    """For OpenAPI: any one of these."""
    choices = [{"$ref": SCHEMAS.format(model=kind.__name__)} for kind in kinds]
    schema = choices[0] if len(choices) == 1 else {"anyOf": choices}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def body_schemas(*kinds: type[Event]) -> dict[str, Any]:
    """What `described_body` refers to, for OpenAPI's components."""
    _, schema = models_json_schema([(kind, "validation") for kind in kinds], ref_template=SCHEMAS)
    return dict(schema["$defs"])
