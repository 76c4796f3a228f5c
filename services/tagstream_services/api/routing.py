"""Hands each request to the app of the site that its path names."""

import re
from collections.abc import Mapping
from urllib.parse import quote

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tagstream_services.api.bodies import Problem
from tagstream_services.api.refusals import refusal
from tagstream_services.monitoring.health import PROBE_PATHS
from tagstream_services.monitoring.site import working_for

# The second form is for the site's page, whose links are relative.
_SITE_PATH = re.compile(r"(?P<api>/v1)?/sites/(?P<site>[^/]+)(?P<rest>/.*)?", re.DOTALL)


class SiteRouter:
    def __init__(self, apps: Mapping[str, ASGIApp], default_site: str, default_app: ASGIApp) -> None:
        """The default app takes every path that names no known site."""
        self._apps, self._default = apps, (default_site, default_app)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        site, app = self._default
        if (match := _SITE_PATH.fullmatch(scope["path"])) and match["site"] in self._apps:
            site, app = match["site"], self._apps[match["site"]]
            scope = {**scope, "path": (match["api"] or "") + (match["rest"] or "")}
            if not scope["path"]:
                app = RedirectResponse(f"./{quote(site)}/")
        with working_for(site):
            await app(scope, receive, send)


def monitoring_only(app: ASGIApp) -> ASGIApp:
    """Any other path is a mistake, and its caller needs no token to be told so."""
    advice = "name a site that is served here: its routes are under /v1/sites/SITE/, and its page is /sites/SITE/"

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        is_monitoring = scope["path"] in (*PROBE_PATHS, "/metrics")
        await (app if is_monitoring else refusal(404, Problem(detail=advice)))(scope, receive, send)

    return answer
