"""The routes and what stands before them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

import tagstream
from tagstream.events import CatalogueEntry, Event
from tagstream.tagger import Tagger
from tagstream_services.api.access import ADMIN_PATHS, Access, Tokens, operator_tokens
from tagstream_services.api.batcher import Batcher
from tagstream_services.api.bodies import Decisions, Entries, Questions
from tagstream_services.api.lookups import add_lookups
from tagstream_services.api.reading import body_schemas
from tagstream_services.api.refusals import refuse, refuse_invalid
from tagstream_services.api.reviewing import add_reviewing
from tagstream_services.api.routing import SiteRouter, monitoring_only
from tagstream_services.api.settings import ApiSettings
from tagstream_services.api.suggesting import add_suggesting
from tagstream_services.api.watching import Measured, add_monitoring
from tagstream_services.api.writing import Retraining, add_retraining, add_writing
from tagstream_services.history.topics import Topics
from tagstream_services.live.model import LiveModel
from tagstream_services.monitoring.health import Health
from tagstream_services.review.desk import Desk
from tagstream_services.review.verdicts import Verdict

PAGES = Path(__file__).with_name("pages")
THEME = Path(tagstream.__file__).with_name("theme.css")
PAGE_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


@dataclass(frozen=True)
class ServedSite:
    name: str
    live: LiveModel[Tagger]
    batcher: Batcher
    tokens: Tokens
    topics: Topics | None = None
    retraining: Retraining | None = None
    store: str | None = None


def create_app(sites: Sequence[ServedSite], health: Health, settings: ApiSettings) -> ASGIApp:
    """Each site has an app of its own, so no route can reach another site's model, history or tokens."""
    alone = len(sites) == 1
    apps = {site.name: _site_app(site, settings, health if alone else None) for site in sites}
    if alone:
        return SiteRouter(apps, sites[0].name, apps[sites[0].name])
    front = _bare_app()
    _add_monitoring(front, health, settings)

    front.add_middleware(Access, settings, operator_tokens([site.tokens for site in sites], settings))
    return SiteRouter(apps, "", monitoring_only(front))


def _add_monitoring(app: FastAPI, health: Health, settings: ApiSettings) -> None:
    # On a port that is open to all, metrics stay behind --metrics-host.
    add_monitoring(app, health, with_metrics=not settings.allow_anonymous)


def _bare_app(openapi_url: str | None = None) -> FastAPI:
    return FastAPI(
        openapi_url=openapi_url,
        title="tagstream",
        summary="Tags for a Q&A site's questions, each with a probability.",
        version=version("tagstream"),
        # These two pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # Its logs would quote invalid input, and looking for an exporter costs every request.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: refuse, RequestValidationError: refuse_invalid},
    )


def _site_app(site: ServedSite, settings: ApiSettings, health: Health | None) -> FastAPI:
    """`health` is given to a process's only site, which then has the monitoring paths too."""
    app, bodies = _bare_app("/openapi.json"), list[type[Event]]([Questions])
    add_suggesting(app, site.batcher)
    add_lookups(app, site.live)
    if site.tokens.admin and site.topics:
        add_writing(app, site.topics)
        add_reviewing(app, Desk(site.topics, site.store, partial(_trained_entries, site)))
        bodies += [Decisions, Entries, Verdict]
    if site.tokens.admin and site.retraining:
        add_retraining(app, site.retraining)
    if health:
        _add_monitoring(app, health, settings)
    _add_pages(app, with_review=bool(site.tokens.admin and site.topics))

    # FastAPI keeps this one document, and serves it as amended.
    openapi = app.openapi()
    if not health:
        openapi["servers"] = [{"url": f"/sites/{site.name}"}]
    openapi["components"]["schemas"] |= body_schemas(*bodies)
    if site.tokens.asking or site.tokens.admin:
        openapi["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    if site.tokens.asking:
        openapi["security"] = [{"token": []}]
    for path, operations in openapi["paths"].items():
        for operation in operations.values() if path.startswith(ADMIN_PATHS) else ():
            operation["security"] = [{"token": []}]

    # The last one added is the first to see a request. A preflight carries no token, so CORS comes before Access.
    app.add_middleware(Access, settings, site.tokens)
    if settings.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After"],
        )
    app.add_middleware(Measured, list(openapi["paths"]))
    return app


def _trained_entries(site: ServedSite) -> list[CatalogueEntry]:
    return site.live.current.model.catalogue if site.live.current else []


def _add_pages(app: FastAPI, with_review: bool) -> None:
    @app.get("/", include_in_schema=False)
    async def playground() -> Response:
        return FileResponse(PAGES / "playground.html", headers={"Content-Security-Policy": PAGE_POLICY})

    @app.get("/review", include_in_schema=False)
    async def review_page() -> Response:
        if not with_review:
            raise HTTPException(404, "reviewing needs `serve`, or `api` with --brokers and --admin-token-file")
        return FileResponse(PAGES / "review.html", headers={"Content-Security-Policy": PAGE_POLICY})

    @app.get("/static/theme.css", include_in_schema=False)
    async def theme() -> Response:
        return FileResponse(THEME)

    app.mount("/static", StaticFiles(directory=PAGES / "static"))
