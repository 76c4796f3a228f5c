"""The routes and what stands before them."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

import tagstream
from tagstream.tagger import Tagger
from tagstream_services.api.access import Access
from tagstream_services.api.batcher import Batcher
from tagstream_services.api.lookups import add_lookups
from tagstream_services.api.refusals import refuse, refuse_invalid
from tagstream_services.api.settings import ApiSettings
from tagstream_services.api.suggesting import add_suggesting, request_schemas
from tagstream_services.api.watching import Measured, add_monitoring
from tagstream_services.live.model import LiveModel
from tagstream_services.monitoring.health import Health

PLAYGROUND = Path(__file__).with_name("playground")
THEME = Path(tagstream.__file__).with_name("theme.css")
PAGE_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


def create_app(live: LiveModel[Tagger], batcher: Batcher, health: Health, settings: ApiSettings) -> FastAPI:
    app = FastAPI(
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
    add_suggesting(app, batcher)
    add_lookups(app, live)
    # On a port that is open to all, metrics stay behind --metrics-host.
    add_monitoring(app, health, with_metrics=not settings.allow_anonymous)
    _add_playground(app)

    # FastAPI keeps this one document, and serves it as amended.
    openapi = app.openapi()
    openapi["components"]["schemas"] |= request_schemas()
    if settings.token:
        openapi["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        openapi["security"] = [{"token": []}]

    # The last one added is the first to see a request. A preflight carries no token, so CORS comes before Access.
    app.add_middleware(Access, settings)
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


def _add_playground(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def playground() -> Response:
        return FileResponse(PLAYGROUND / "index.html", headers={"Content-Security-Policy": PAGE_POLICY})

    @app.get("/static/theme.css", include_in_schema=False)
    async def theme() -> Response:
        return FileResponse(THEME)

    app.mount("/static", StaticFiles(directory=PLAYGROUND / "static"))
