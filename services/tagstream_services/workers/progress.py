"""A worker's health, readiness and lag, from what it is seen to do."""

import logging

from tagstream_services.monitoring import metrics
from tagstream_services.monitoring.health import Health, Pulse

log = logging.getLogger(__name__)


class Progress:
    """Healthy while batches are delivered, or the topic is idle, or what it waits for is beyond a restart's help."""

    def __init__(self, service: str, topic: str, stall_seconds: float) -> None:
        self._labels = service, topic
        self.pulse = Pulse(stall_seconds)
        self.has_model = self.has_broker = self.in_group = self.stopping = False
        self._lag: dict[int, int] = {}
        self._expired = metrics.EXPIRED.labels(service, topic)
        self.health = Health()
        # Loading a pinned model holds the main thread, so the pulse counts only from then on.
        self.health.alive("progress", lambda: not self.has_model or self.pulse())
        self.health.ready("model", lambda: self.has_model)
        self.health.ready("broker", lambda: self.has_broker)
        self.health.ready("group", lambda: self.in_group and not self.stopping)

    def assigned(self, partitions: list[int]) -> None:
        log.info("assigned partitions", extra={"partitions": partitions})
        for partition in self._lag:
            metrics.LAG.remove(*self._labels, partition)
        self._lag = {}
        self.in_group = True

    def fetched(self, lag: dict[int, int], idle: bool) -> None:
        for partition, records in lag.items() - self._lag.items():
            metrics.LAG.labels(*self._labels, partition).set(records)
        self._lag |= lag
        if idle:
            self.pulse.beat()

    def jumped(self, partition: int, wanted: int, oldest: int) -> None:
        where = {"topic": self._labels[1], "partition": partition, "offset": wanted, "resumed_at": oldest}
        if oldest > wanted:
            self._expired.inc(oldest - wanted)
            log.error("records expired unread", extra=where | {"records": oldest - wanted})
        else:
            log.warning("the partition was made again or cut short: reading it from its start", extra=where)

    def probed(self, reached: bool) -> None:
        """Whether the broker answered."""
        if not reached:
            self.pulse.beat()
            metrics.ERRORS.labels(self._labels[0], "broker").inc()
        if reached != self.has_broker:
            log.log(logging.INFO if reached else logging.WARNING, "Kafka is %s", "up" if reached else "unreachable")
        self.has_broker = reached
