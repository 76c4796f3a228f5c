"""How the API is served. The CLI loads this, so it imports nothing heavy."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from tagstream.errors import InputError

_ORIGIN = re.compile(r"(https?)://([a-z0-9_.-]+|\[[0-9a-f:]+\])(?::(\d+))?/?")
_DEFAULT_PORTS = {"http": "80", "https": "443"}


def as_origin(text: str) -> str:
    """An origin as a browser would send it."""
    if text == "*":
        return text
    if not (match := _ORIGIN.fullmatch(text.lower())):
        raise InputError(f"an origin is a scheme and a host, such as https://example.org, not {text!r}")
    scheme, host, port = match.groups()
    return f"{scheme}://{host}" if port in (None, _DEFAULT_PORTS[scheme]) else f"{scheme}://{host}:{port}"


def checked_token(token: str, origin: str = "") -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"the token{origin} must be printable ASCII with no spaces, and not empty")
    return token


def read_token(path: Path | None) -> str | None:
    try:
        return checked_token(path.read_text("utf-8-sig", "replace").strip(), f" in {path}") if path else None
    except OSError as error:
        raise InputError(f"cannot read the token file {path}: {error.strerror}") from None


@dataclass(frozen=True)
class ApiSettings:
    host: str = "127.0.0.1"
    port: int = 8000
    # The operator's, which open every site: to ask, and also to write.
    token: str | None = field(default=None, repr=False)
    admin_token: str | None = field(default=None, repr=False)
    allow_anonymous: bool = False
    origins: tuple[str, ...] = ()
    reveal_history: bool = False
    # Whether to apply no tag on the holdout's ids, as the stream does.
    holdout: bool = False
    queue_size: int = 512
    batch_size: int = 64
    stall_seconds: float = 60
    request_seconds: float = 30
    # Within the 1,024 open files that a process is often allowed.
    max_connections: int = 900

    def __post_init__(self) -> None:
        if self.token is not None:
            checked_token(self.token)
        if self.token and self.allow_anonymous:
            raise InputError("give a token or --allow-anonymous, not both")
