"""Metrics of each request, and the monitoring paths on the API's own port."""

import time
from collections.abc import Awaitable

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagstream_services.monitoring import metrics
from tagstream_services.monitoring.health import PROBE_PATHS, Health


class Measured:
    """A path that is not one of `routes` counts as `other`: it is the caller's text, and there is no end to them."""

    def __init__(self, app: ASGIApp, routes: list[str]) -> None:
        self._app = app
        self._with_parameter = {route.partition("/{")[0]: route for route in routes if "{" in route}
        self._seconds = {route: metrics.HTTP_SECONDS.labels(route) for route in [*routes, "other"]}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        route = path if path in self._seconds else self._with_parameter.get("/".join(path.split("/")[:3]), "other")
        started, status = time.monotonic(), 500

        def noting_status(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            self._seconds[route].observe(time.monotonic() - started)
            metrics.HTTP_REQUESTS.labels(route, status).inc()


def add_monitoring(app: FastAPI, health: Health, with_metrics: bool) -> None:
    async def probe(request: Request) -> Response:
        status, body = health.probe(request.scope["path"])
        return PlainTextResponse(body, status)

    for path in PROBE_PATHS:
        app.get(path, include_in_schema=False)(probe)
    if with_metrics:
        app.get("/metrics", include_in_schema=False)(_scrape)


def _scrape() -> Response:
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
