"""A worker's health, readiness and lag, from what it is seen to do."""

import asyncio
import logging

from tagstream_services.kafka.sending import Sender
from tagstream_services.monitoring import metrics
from tagstream_services.monitoring.health import Health, Pulse

log = logging.getLogger(__name__)

PROBE_SECONDS = 2


class Progress:
    """Healthy while batches are delivered, or the topic is idle, or what it waits for is beyond a restart's help."""

    def __init__(self, service: str, topic: str, stall_seconds: float) -> None:
        self._labels = service, topic
        self.pulse = Pulse(stall_seconds)
        self.has_model = self.has_broker = self.in_group = self.stopping = False
        self._lag: dict[int, int] = {}
        self.health = Health()
        # Loading a pinned model holds the main thread, so the pulse counts only from then on.
        self.health.alive("progress", lambda: not self.has_model or self.pulse())
        self.health.ready("model", lambda: self.has_model)
        self.health.ready("broker", lambda: self.has_broker)
        self.health.ready("group", lambda: self.in_group and not self.stopping)

    def assigned(self, partitions: list[int]) -> None:
        log.info("assigned partitions", extra={"partitions": partitions})
        metrics.LAG.clear()
        self._lag = {}
        self.in_group = True

    def fetched(self, lag: dict[int, int], idle: bool) -> None:
        for partition, records in lag.items() - self._lag.items():
            metrics.LAG.labels(*self._labels, partition).set(records)
        self._lag = lag
        if idle:
            self.pulse.beat()

    async def watch_broker(self, sender: Sender) -> None:
        """Asks over another client than the consumer, to tell a stalled consumer from an absent broker."""
        while True:
            reached = await sender.reaches_broker()
            if not reached:
                self.pulse.beat()
                metrics.ERRORS.labels(self._labels[0], "broker").inc()
            if reached != self.has_broker:
                log.log(logging.INFO if reached else logging.WARNING, "Kafka is %s", "up" if reached else "unreachable")
            self.has_broker = reached
            await asyncio.sleep(PROBE_SECONDS)
