"""Who may call: the token, the page's origin, and the name that the server was reached by."""

import hmac
from urllib.parse import urlsplit

from fastapi import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tagstream_services.api.bodies import Problem
from tagstream_services.api.refusals import refusal
from tagstream_services.api.settings import ApiSettings

# They hold nothing of the site's, and the playground must load before it can ask for the token.
OPEN_PATHS = {"/", "/openapi.json", "/healthz", "/readyz"}
OPEN_FOLDER = "/static/"


class Access:
    def __init__(self, app: ASGIApp, settings: ApiSettings) -> None:
        self._app = app
        self._token = settings.token.encode() if settings.token else None
        self._origins = {origin.encode() for origin in settings.origins}
        # Being on this machine is then the only credential. A page that points its own name at loopback is on this
        # machine and of the same origin, and only the Host header gives it away.
        self._checks_host = not (settings.token or settings.allow_anonymous)
        listed = (urlsplit(origin).hostname or "" for origin in settings.origins)
        self._hosts = {name.encode() for name in ("localhost", "127.0.0.1", "::1", settings.host.lower(), *listed)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope["path"], dict(scope["headers"])) or self._app)(scope, receive, send)

    def _refusal(self, path: str, headers: dict[bytes, bytes]) -> Response | None:
        host, origin = headers.get(b"host", b"").lower(), headers.get(b"origin")
        if self._checks_host and host and _without_port(host) not in self._hosts:
            return refusal(403, Problem(detail="this host name is not the server's: list it with --allow-origin"))
        if origin and origin.partition(b"://")[2] != host and self._origins.isdisjoint((origin, b"*")):
            return refusal(403, Problem(detail="this origin is not listed: see --allow-origin"))
        if self._token and path not in OPEN_PATHS and not path.startswith(OPEN_FOLDER):
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if not (hmac.compare_digest(token.strip(), self._token) and scheme.lower() == b"bearer"):
                problem = Problem(detail="send the token in a header: Authorization: Bearer TOKEN")
                return refusal(401, problem, {"WWW-Authenticate": "Bearer"})
        return None


def _without_port(host: bytes) -> bytes:
    return host[1:].partition(b"]")[0] if host.startswith(b"[") else host.partition(b":")[0]
