"""Hands each request to the app of the site that its path names."""

import re
from collections.abc import Mapping

from starlette.types import ASGIApp, Receive, Scope, Send

from tagstream_services.monitoring.site import working_for

# The second form is for the site's page, whose links are relative.
_SITE_PATH = re.compile(r"(?P<api>/v1)?/sites/(?P<site>[^/]+)(?P<rest>/.*)", re.DOTALL)


class SiteRouter:
    def __init__(self, apps: Mapping[str, ASGIApp], default_site: str, default_app: ASGIApp) -> None:
        """The default app takes every path that names no known site."""
        self._apps, self._default = apps, (default_site, default_app)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        site, app = self._default
        if (match := _SITE_PATH.fullmatch(scope["path"])) and match["site"] in self._apps:
            site, app = match["site"], self._apps[match["site"]]
            scope = {**scope, "path": (match["api"] or "") + match["rest"]}
        with working_for(site):
            await app(scope, receive, send)
