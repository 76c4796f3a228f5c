"""One site in a worker: waiting for a broker and a model, consuming, and draining."""

import asyncio
import logging
import os
import threading
from contextlib import AsyncExitStack, suppress

from tagstream_services.kafka.agent import BatchApp
from tagstream_services.kafka.cluster import BrokerError, BrokerUnavailable, Cluster
from tagstream_services.kafka.intake import Intake
from tagstream_services.kafka.sending import Sender
from tagstream_services.kafka.topics import ensure_topics, missing_topics
from tagstream_services.monitoring import metrics
from tagstream_services.monitoring.site import working_for
from tagstream_services.workers.progress import Progress
from tagstream_services.workers.route import Route
from tagstream_services.workers.stage import Stage
from tagstream_services.workers.worker import Worker

log = logging.getLogger(__name__)

# Within the 30 seconds that Kubernetes allows.
DRAIN_SECONDS = 25
PROBE_SECONDS = 2
RESTART_SECONDS = 10


class SiteConsumer:
    """A fault ends the process if the site is `alone` in it. Beside others, only the site starts again."""

    def __init__(self, name: str, cluster: Cluster, route: Route, turn: asyncio.Lock, alone: bool) -> None:
        self._name, self._cluster, self._route = name, cluster, route
        self._turn, self._alone = turn, alone
        self._stop_wanted = False
        self.progress = Progress(route.service, route.reads(cluster), route.stall_seconds)

    async def run(self, stage: Stage) -> None:
        with working_for(self._name):
            while not self._stop_wanted:
                try:
                    await self._consume(stage)
                except Exception as error:
                    if self._alone:
                        raise
                    log.error("the site failed, and starts again", exc_info=error.__cause__ or error)
                    metrics.ERRORS.labels(self._route.service, "site").inc()
                    self.progress.in_group = self.progress.stopping = False
                    await asyncio.sleep(0 if self._stop_wanted else RESTART_SECONDS)

    def stop(self, running: "asyncio.Task[None]") -> None:
        self._stop_wanted = True
        # A second cancellation would break off the draining.
        if not self.progress.stopping:
            running.cancel()

    async def _consume(self, stage: Stage) -> None:
        cluster, route, progress = self._cluster, self._route, self.progress
        async with AsyncExitStack() as stack:
            sender = await _connect(cluster, route, stack)
            stack.callback(asyncio.create_task(_watch_broker(cluster, route, sender, progress)).cancel)
            await stage.wait_ready()
            if absent := await _absent(cluster, route):
                log.warning("the topic does not exist yet, and is read once it does", extra={"topic": absent[0]})
            progress.pulse.beat()
            progress.has_model = True
            is_live = route.group == route.service
            pace = route.start, route.batch_size, route.fetch_wait_ms
            intake = Intake(route.reads(cluster), route.group, *pace, is_live, route.is_shared)
            worker = Worker(cluster, route, stage, sender, progress, self._turn)
            await BatchApp(cluster, intake, worker.handle, progress).serve(self._begin_draining)

    def _begin_draining(self) -> None:
        def give_up() -> None:
            log.error("could not drain in %d s: the next worker repeats what was not committed", DRAIN_SECONDS)
            # A thread stuck in inference would hold up an ordinary exit.
            os._exit(1)

        self.progress.stopping = True
        log.info("draining")
        if self._alone or self._stop_wanted:
            deadline = threading.Timer(DRAIN_SECONDS, give_up)
            deadline.daemon = True
            deadline.start()


async def _connect(cluster: Cluster, route: Route, stack: AsyncExitStack) -> Sender:
    pause = 0.25
    while True:
        try:
            await ensure_topics(cluster, route.topics)
            return await stack.enter_async_context(Sender(cluster))
        except BrokerUnavailable as error:
            metrics.ERRORS.labels(route.service, "broker").inc()
            log.warning("waiting for Kafka", extra={"error": str(error)})
        await asyncio.sleep(pause := min(2 * pause, 5))


async def _absent(cluster: Cluster, route: Route) -> list[str]:
    """A site's own topic is not ours to create, and Debezium makes one only for a table's first row."""
    if route.reads(cluster) not in map(cluster.topic, route.topics):
        with suppress(BrokerError):
            return await missing_topics(cluster, [route.reads(cluster)])
    return []


async def _watch_broker(cluster: Cluster, route: Route, sender: Sender, progress: Progress) -> None:
    """Asks over another client than the consumer, to tell a stalled consumer from an absent broker."""
    topics = [cluster.topic(name) for name in route.topics]
    while True:
        progress.probed(await sender.reaches_broker(topics))
        if progress.has_broker and sender.lacks(topics):
            try:
                await ensure_topics(cluster, route.topics)
            except BrokerError as error:
                log.error("a topic is missing", extra={"error": str(error)})
        await asyncio.sleep(PROBE_SECONDS)
