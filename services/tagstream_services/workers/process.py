"""A worker's life: serving each of its sites until a signal comes."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import NoReturn

import uvloop

from tagstream.errors import TagstreamError
from tagstream_services.live.model import LiveModel, Served
from tagstream_services.monitoring.health import Health
from tagstream_services.monitoring.server import Monitoring, monitored
from tagstream_services.monitoring.site import working_for
from tagstream_services.sites.models import live_models
from tagstream_services.sites.site import Site
from tagstream_services.workers.consumer import SiteConsumer
from tagstream_services.workers.route import Route
from tagstream_services.workers.worker import Stage

log = logging.getLogger(__name__)

SIGNALS = (signal.SIGTERM, signal.SIGINT)


def run_worker(
    sites: Sequence[Site],
    route: Route,
    monitoring: Monitoring,
    follow: Callable[[Site], AbstractContextManager[LiveModel[Served]]],
    stage: Stage[Served],
) -> NoReturn:
    for number in SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))
    health, consumers = Health(), []
    # Sites take turns, so a flood delays another site by one batch, and a record that kills the process is known.
    turn = asyncio.Lock()
    for site in sites:
        with working_for(site.name):
            consumers.append(SiteConsumer(site, route, stage, turn, alone=len(sites) == 1))
        health.sites[site.name] = consumers[-1].progress.health

    async def until_signalled(models: list[LiveModel[Served]]) -> None:
        tasks = [asyncio.create_task(consumer.run(live)) for consumer, live in zip(consumers, models, strict=True)]

        def stop() -> None:
            for consumer, task in zip(consumers, tasks, strict=True):
                consumer.stop(task)

        for number in SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, stop)
        for task in tasks:
            with suppress(asyncio.CancelledError):
                await task

    with suppress(SystemExit), monitored(route.service, monitoring, health), live_models(sites, follow) as models:
        try:
            uvloop.run(until_signalled(models))
        except TagstreamError as error:
            log.critical("exiting", exc_info=error.__cause__ or error)
            raise
    log.info("stopped")
    # A thread may still be loading a model, and inside ONNX Runtime it would abort an ordinary exit.
    os._exit(0)
