"""The history in a cluster's compacted topics."""

import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from tagstream_services.history.guards import HistoryError
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.reading import TopicReader
from tagstream_services.kafka.sending import Sender
from tagstream_services.kafka.topic_checks import check_topics
from tagstream_services.kafka.topics import ensure_topics

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class KafkaTopics:
    """Implements `Topics`."""

    cluster: Cluster

    def topic(self, name: str) -> str:
        return self.cluster.topic(name)

    def reader(self, name: str) -> TopicReader:
        return TopicReader(self.cluster, name)

    @asynccontextmanager
    async def writer(self, *names: str) -> AsyncIterator[Sender]:
        if names:
            await ensure_topics(self.cluster, names)
        async with Sender(self.cluster) as sender:
            yield sender

    def mark_learnt(self, positions: Mapping[str, Mapping[int, int]], settled: Sequence[str]) -> None:
        """The broker compacts by itself, and the trainer runs by the clock."""

    async def check_retention(self) -> None:
        problems = await check_topics(self.cluster, ["decisions", "catalogue"])
        expiring = [problem for problem in problems if problem.setting == "cleanup.policy" and problem.loses_data]
        for problem in problems:
            if problem not in expiring:
                log.warning("%s", problem)
        if expiring:
            mends = "; ".join(
                f"kafka-configs.sh --alter --topic {problem.topic} --add-config cleanup.policy=compact"
                for problem in expiring
            )
            raise HistoryError(
                f"the broker will expire the records of {' and '.join(problem.topic for problem in expiring)}, "
                f"and the model would forget them. Mend it with `{mends}`, or accept it with --accept-expiry"
            )
