"""A worker's life: serving each of its sites until a signal comes."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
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
from tagstream_services.workers.stage import Inference, ModelStage, Stage

log = logging.getLogger(__name__)

SIGNALS = (signal.SIGTERM, signal.SIGINT)


def run_worker(
    sites: Sequence[Site],
    route: Route,
    monitoring: Monitoring,
    follow: Callable[[Site], AbstractContextManager[LiveModel[Served]]],
    inference: Inference[Served],
) -> NoReturn:
    health, consumers = Health(), []
    # Sites take turns, so a flood delays another site by one batch, and a record that kills the process is known.
    turn = asyncio.Lock()
    for site in sites:
        assert site.cluster
        with working_for(site.name):
            consumers.append(SiteConsumer(site.name, site.cluster, route, turn, alone=len(sites) == 1))
        health.sites[site.name] = consumers[-1].progress.health

    @contextmanager
    def stages() -> Iterator[Sequence[Stage]]:
        with live_models(sites, follow) as models:
            yield [ModelStage(live, inference) for live in models]

    run_consumers(route.service, consumers, monitoring, health, stages())


def run_consumers(
    service: str,
    consumers: Sequence[SiteConsumer],
    monitoring: Monitoring,
    health: Health,
    opening: AbstractContextManager[Sequence[Stage]],
) -> NoReturn:
    """`opening` gives each consumer's stage, and is entered once the process can be probed."""
    for number in SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))

    async def until_signalled(stages: Sequence[Stage]) -> None:
        tasks = [asyncio.create_task(consumer.run(stage)) for consumer, stage in zip(consumers, stages, strict=True)]

        def stop() -> None:
            for consumer, task in zip(consumers, tasks, strict=True):
                consumer.stop(task)

        for number in SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, stop)
        for task in asyncio.as_completed(tasks):
            with suppress(asyncio.CancelledError):
                await task

    with suppress(SystemExit), monitored(service, monitoring, health), opening as stages:
        try:
            uvloop.run(until_signalled(stages))
        except TagstreamError as error:
            log.critical("exiting", exc_info=error.__cause__ or error)
            raise
    log.info("stopped")
    # A thread may still be loading a model, and inside ONNX Runtime it would abort an ordinary exit.
    os._exit(0)
