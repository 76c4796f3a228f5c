"""Whether a service is making progress, and whether it can take work."""

import time
from collections.abc import Callable

Check = Callable[[], bool]
PROBE_PATHS = ("/healthz", "/readyz")


class Pulse:
    """A check that passes while `beat` is called at least every `limit` seconds."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.beat()

    def beat(self) -> None:
        self._last = time.monotonic()

    def __call__(self) -> bool:
        return time.monotonic() - self._last < self.limit


class Health:
    """Checks run on the monitoring server's threads, so they must be quick and only read."""

    def __init__(self) -> None:
        self._alive: dict[str, Check] = {}
        self._ready: dict[str, Check] = {}
        # The process passes while any site does, so that one site's fault takes no other out of service.
        self.sites: dict[str, Health] = {}
        # Each of these must pass.
        self.parts: list[Health] = []

    def alive(self, name: str, check: Check) -> None:
        """Add a check whose failure a restart could mend."""
        self._alive[name] = check

    def ready(self, name: str, check: Check) -> None:
        """Add a check for something that the service waits for."""
        self._ready[name] = check

    def failing(self, readiness: bool = False) -> list[str]:
        checks = [*self._alive.items(), *(self._ready.items() if readiness else ())]
        own = [name for name, check in checks if not check()]
        own += [name for part in self.parts for name in part.failing(readiness)]
        by_site = [site.failing(readiness) for site in list(self.sites.values())]
        of_sites = [name for failing in by_site for name in failing] if all(by_site) else []
        return list(dict.fromkeys(own + of_sites))

    def probe(self, path: str) -> tuple[int, str]:
        """The HTTP status and body for one of `PROBE_PATHS`."""
        failing = self.failing(readiness=path == "/readyz")
        return (503, f"failing: {', '.join(failing)}\n") if failing else (200, "ok\n")
