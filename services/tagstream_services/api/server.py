"""The API's life: taking a port, loading a model, serving, and draining on a signal."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from ipaddress import ip_address
from typing import Any, NoReturn

import uvicorn

from tagstream.errors import InputError
from tagstream.tagger import Tagger
from tagstream_services.api.access import site_tokens
from tagstream_services.api.app import ServedSite, create_app
from tagstream_services.api.batcher import Batcher
from tagstream_services.api.connections import Connection, drop_overdue
from tagstream_services.api.settings import ApiSettings
from tagstream_services.api.writing import Retraining
from tagstream_services.live.model import LiveModel
from tagstream_services.monitoring.health import Health
from tagstream_services.monitoring.server import Monitoring, monitored
from tagstream_services.monitoring.site import working_for
from tagstream_services.sites.models import live_models, site_tagger
from tagstream_services.sites.site import Site

log = logging.getLogger(__name__)

# Within the 30 seconds that Kubernetes allows.
DRAIN_SECONDS = 25
# Longer than the minute for which load balancers keep a connection, so that they never reuse one as it closes.
KEEP_ALIVE_SECONDS = 75
HEADERS = [("x-content-type-options", "nosniff"), ("cache-control", "no-cache")]


class Server(uvicorn.Server):
    def __init__(self, sites: Sequence[ServedSite], health: Health, settings: ApiSettings) -> None:
        self.sites = sites
        for site in sites:
            own = health.sites.setdefault(site.name, Health())
            own.alive("inference", site.batcher.is_progressing)
            own.ready("model", partial(_has_model, site))
            own.ready("listening", lambda: self.started and not self.should_exit)
        protocol: Any = partial(Connection, settings=settings)
        config = uvicorn.Config(
            create_app(sites, health, settings),
            http=protocol,
            ws="none",
            lifespan="off",
            log_config=None,
            # It would hold what people search for.
            access_log=False,
            proxy_headers=False,
            server_header=False,
            headers=HEADERS,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        super().__init__(config)

    async def on_tick(self, counter: int) -> bool:
        drop_overdue(self.server_state.connections)
        return await super().on_tick(counter) or self.fault() is not None

    def fault(self) -> Exception | None:
        """Inference that is broken for every site is the process's fault, and a restart may mend it."""
        faults = [site.batcher.broken for site in self.sites]
        return faults[0] if all(faults) else None


def _has_model(site: ServedSite) -> bool:
    return site.live.current is not None


def _no_training(models: Sequence[LiveModel[Tagger]]) -> AbstractContextManager[Sequence[Retraining | None]]:
    return nullcontext([None] * len(models))


def serve(
    service: str,
    sites: Sequence[Site],
    settings: ApiSettings,
    monitoring: Monitoring,
    training: Callable[
        [Sequence[LiveModel[Tagger]]], AbstractContextManager[Sequence[Retraining | None]]
    ] = _no_training,
) -> NoReturn:
    """`training` runs beside the server, and gives each site's way to ask for a retrain."""
    # uvicorn raises the signal again once it has drained.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    tokens, health = site_tokens(sites, settings), Health()
    for site in sites:
        health.sites[site.name] = Health()
        health.sites[site.name].ready("model", lambda: False)
    with (
        suppress(SystemExit),
        listen(settings, closed=all(own.asking for own in tokens)) as listener,
        monitored(service, monitoring, health),
        live_models(sites, site_tagger) as models,
        training(models) as retrainings,
    ):
        served = []
        for site, live, own, retraining in zip(sites, models, tokens, retrainings, strict=True):
            with working_for(site.name):
                batcher = Batcher(live, settings)
                served.append(ServedSite(site.name, live, batcher, own, site.topics(), retraining, site.source.store))
        server = Server(served, health, settings)
        host, port = listener.getsockname()[:2]
        log.info("listening", extra={"url": f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"})
        server.run([listener])
        if error := server.fault():
            log.critical("exiting", exc_info=error.__cause__ or error)
            raise error
    log.info("stopped")
    # A thread may still be loading a model, and inside ONNX Runtime it would abort an ordinary exit.
    os._exit(0)


def listen(settings: ApiSettings, closed: bool) -> socket.socket:
    """`closed`: whether every site needs a token."""
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda candidate: candidate[0] != socket.AF_INET)
        if not (ip_address(address[0]).is_loopback or closed or settings.allow_anonymous):
            raise InputError(
                f"other machines can reach {settings.host}: set TAGSTREAM_TOKEN or --token-file, "
                "or give --allow-anonymous to serve anyone"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {settings.host}:{settings.port} ({error}): see --host and --port") from None
    # Headers and body are two writes, and the second must not wait for the first's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
