"""Who may call: the token, the page's origin, and the name that the server was reached by."""

import hmac
import secrets
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from fastapi import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tagstream.errors import InputError
from tagstream_services.api.bodies import Problem
from tagstream_services.api.refusals import refusal
from tagstream_services.api.settings import ApiSettings, read_token
from tagstream_services.sites.site import Site

# They hold nothing of the site's, and a page must load before it can ask for the token.
OPEN_PATHS = {"/", "/review", "/openapi.json", "/healthz", "/readyz"}
OPEN_FOLDER = "/static/"
# They change the site, and need an admin token whoever else may ask.
ADMIN_PATHS = ("/v1/decisions", "/v1/catalogue", "/v1/retrain", "/v1/review", "/v1/verdicts")


class Tokens(NamedTuple):
    """Those that open one site. With none to ask, asking needs none. An admin's also asks."""

    asking: tuple[str, ...] = ()
    admin: tuple[str, ...] = ()


def site_tokens(sites: Sequence[Site], settings: ApiSettings) -> list[Tokens]:
    """For each site, the operator's and its own. Raises `InputError` if one token would have two meanings."""
    own = [(read_token(site.token_file), read_token(site.admin_token_file)) for site in sites]
    holders = ["the operator", *(f"the site {site.name}" for site in sites)]
    meanings: dict[str, str] = {}
    for holder, pair in zip(holders, [(settings.token, settings.admin_token), *own], strict=True):
        for kind, token in zip(("token", "admin token"), pair, strict=True):
            meaning = f"the {kind} of {holder}"
            if token and meanings.setdefault(token, meaning) != meaning:
                raise InputError(f"{meanings[token]} is also {meaning}: each must be different")
    return [Tokens(_given(settings.token, asking), _given(settings.admin_token, admin)) for asking, admin in own]


def operator_tokens(of_sites: Sequence[Tokens], settings: ApiSettings) -> Tokens:
    """For what tells of every site. If any site is closed, so is this, even where the operator has no token."""
    unknowable = secrets.token_hex() if any(tokens.asking for tokens in of_sites) else None
    return Tokens(_given(settings.token or unknowable), _given(settings.admin_token))


def _given(*tokens: str | None) -> tuple[str, ...]:
    return tuple(filter(None, tokens))


class Access:
    def __init__(self, app: ASGIApp, settings: ApiSettings, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens
        self._origins = {origin.encode() for origin in settings.origins}
        # Being on this machine is then the only credential. A page that points its own name at loopback is on this
        # machine and of the same origin, and only the Host header gives it away.
        self._checks_host = not (tokens.asking or settings.allow_anonymous)
        listed = (urlsplit(origin).hostname or "" for origin in settings.origins)
        self._hosts = {name.encode() for name in ("localhost", "127.0.0.1", "::1", settings.host.lower(), *listed)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope["path"], dict(scope["headers"])) or self._app)(scope, receive, send)

    def _refusal(self, path: str, headers: dict[bytes, bytes]) -> Response | None:
        host, origin = headers.get(b"host", b"").lower(), headers.get(b"origin")
        is_admin = _presents(headers, self._tokens.admin)
        if self._checks_host and not is_admin and host and _without_port(host) not in self._hosts:
            return refusal(403, Problem(detail="this host name is not the server's: list it with --allow-origin"))
        if origin and origin.partition(b"://")[2] != host and self._origins.isdisjoint((origin, b"*")):
            return refusal(403, Problem(detail="this origin is not listed: see --allow-origin"))
        if is_admin or path in OPEN_PATHS or path.startswith(OPEN_FOLDER):
            return None
        may_ask = _presents(headers, self._tokens.asking)
        if self._tokens.admin and path.startswith(ADMIN_PATHS):
            if may_ask:
                return refusal(
                    403, Problem(detail="this token may only ask: writing and reviewing need the admin token")
                )
            return _unauthorised("admin token", headers)
        return _unauthorised("token", headers) if self._tokens.asking and not may_ask else None


def _presents(headers: dict[bytes, bytes], tokens: Sequence[str]) -> bool:
    scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
    return scheme.lower() == b"bearer" and any(hmac.compare_digest(given.strip(), token.encode()) for token in tokens)


def _unauthorised(kind: str, headers: dict[bytes, bytes]) -> Response:
    is_wrong = headers.get(b"authorization", b"").lower().startswith(b"bearer ")
    detail = f"that is not the {kind} for this path" if is_wrong else f"send the {kind} in a header"
    problem = Problem(detail=f"{detail}: Authorization: Bearer TOKEN")
    return refusal(401, problem, {"WWW-Authenticate": "Bearer"})


def _without_port(host: bytes) -> bytes:
    return host[1:].partition(b"]")[0] if host.startswith(b"[") else host.partition(b":")[0]
