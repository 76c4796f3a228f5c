"""/metrics, /healthz and /readyz, on threads of their own, so that they answer while the service is stuck."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import ThreadingHTTPServer
from typing import Any

from prometheus_client import MetricsHandler

from tagstream.errors import TagstreamError
from tagstream_services.monitoring import metrics
from tagstream_services.monitoring.health import PROBE_PATHS, Health
from tagstream_services.monitoring.logs import set_up_logs
from tagstream_services.monitoring.settings import Monitoring
from tagstream_services.monitoring.site import working_for

__all__ = ["Monitoring", "monitored"]

log = logging.getLogger(__name__)

# Each connection holds a thread, for one request.
MAX_CONNECTIONS, REQUEST_SECONDS = 64, 10


class _Handler(MetricsHandler):
    server: "_Server"

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            super().do_GET()
        elif path in PROBE_PATHS:
            status, body = self.server.health.probe(path)
            self.send_response(status)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(body.encode())
        else:
            self.send_error(404)


class _Server(ThreadingHTTPServer):
    def __init__(self, settings: Monitoring, health: Health) -> None:
        self.health = health
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        # The connections, oldest first. Only the accepting thread uses it.
        self._opened_at: dict[socket.socket, float] = {}
        super().__init__((settings.host, settings.port), _Handler)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._opened_at[request] = time.monotonic()
        super().process_request(request, client_address)

    def service_actions(self) -> None:
        """Runs after each new connection, and twice a second. A socket's timeout would start again at every byte."""
        self._opened_at = {caller: since for caller, since in self._opened_at.items() if caller.fileno() != -1}
        for caller, since in list(self._opened_at.items()):
            if len(self._opened_at) > MAX_CONNECTIONS or time.monotonic() - since > REQUEST_SECONDS:
                del self._opened_at[caller]
                with suppress(OSError):
                    caller.shutdown(socket.SHUT_RDWR)

    def handle_error(self, *_: Any) -> None:
        log.debug("a monitoring request failed", exc_info=True)


def _passes(health: Health, readiness: bool) -> bool:
    return not health.failing(readiness)


@contextmanager
def monitored(service: str, settings: Monitoring, health: Health) -> Iterator[int]:
    """Set up the logs and serve the three paths. Yields the port."""
    set_up_logs(service, settings.log_format, settings.log_level)
    for site, own in (health.sites or {"": health}).items():
        with working_for(site):
            metrics.HEALTHY.labels(service).set_function(partial(_passes, own, readiness=False))
            metrics.READY.labels(service).set_function(partial(_passes, own, readiness=True))
    try:
        server = _Server(settings, health)
    except OSError as error:
        where = f"{settings.host}:{settings.port}"
        raise TagstreamError(f"cannot serve metrics on {where} ({error.strerror}): see --metrics-port") from None
    with server:
        threading.Thread(target=server.serve_forever, name="monitoring", daemon=True).start()
        log.info("monitoring", extra={"host": settings.host, "port": server.server_port})
        try:
            yield server.server_port
        finally:
            server.shutdown()
