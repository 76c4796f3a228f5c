"""Creating the topics that are missing."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from tagstream_services.kafka.clients import client_options, connected, explained
from tagstream_services.kafka.cluster import BrokerError, BrokerUnavailable, Cluster
from tagstream_services.kafka.specs import MAX_REPLICAS, PARTITIONS, spec_of

log = logging.getLogger(__name__)


def administering(cluster: Cluster) -> AbstractAsyncContextManager[AIOKafkaAdminClient]:
    return connected(cluster, AIOKafkaAdminClient(**client_options(cluster)))


async def existing_topics(admin: AIOKafkaAdminClient) -> dict[str, list[dict[str, Any]]]:
    """Each topic's partitions. Asking for a topic by name could make the broker create it with its own defaults."""
    return {topic["topic"]: topic["partitions"] for topic in await admin.describe_topics()}


async def missing_topics(cluster: Cluster, whole_names: Iterable[str]) -> list[str]:
    async with administering(cluster) as admin:
        with explained("list the topics"):
            return sorted(set(whole_names) - (await existing_topics(admin)).keys())


async def possible_replicas(admin: AIOKafkaAdminClient) -> int:
    return min(MAX_REPLICAS, len((await admin.describe_cluster())["brokers"]))


async def ensure_topics(cluster: Cluster, names: Iterable[str], partitions: int = PARTITIONS) -> list[str]:
    """Create the topics that are missing, and return their full names once they have leaders."""
    wanted = {cluster.topic(name): spec_of(name) for name in names}
    async with administering(cluster) as admin:
        with explained("list the topics"):
            missing = sorted(wanted.keys() - (await existing_topics(admin)).keys())
        if not missing:
            return []
        with explained(f"create {', '.join(missing)}"):
            replicas = await possible_replicas(admin)
            response = await admin.create_topics(
                [
                    NewTopic(name, spec.partitions(partitions), replicas, topic_configs=spec.settings(replicas))
                    for name, spec in wanted.items()
                    if name in missing
                ]
            )
            created = _created(response.topic_errors)
            async with asyncio.timeout(30):
                while not _have_leaders(await existing_topics(admin), missing):  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
    for name in created:
        log.info("created the topic %s", name)
    return created


def _created(outcomes: list[tuple[Any, ...]]) -> list[str]:
    # The admin client returns error codes without raising. Another process may have won the race, which is as good.
    harmless = (errors.NoError.errno, errors.TopicAlreadyExistsError.errno)
    if refused := [(name, errors.for_code(code), why) for name, code, *why in outcomes if code not in harmless]:
        causes = "; ".join(f"{name} ({next(filter(None, why), error.__name__)})" for name, error, why in refused)
        if all(error.retriable for _, error, _ in refused):
            raise BrokerUnavailable(f"cannot create {causes}")
        raise BrokerError(f"not allowed to create {causes}: have it created as `tagstream topics print` shows")
    return sorted(name for name, code, *_ in outcomes if code == errors.NoError.errno)


def _have_leaders(topics: Mapping[str, list[dict[str, Any]]], names: list[str]) -> bool:
    return all(topics.get(name) and all(part["leader"] >= 0 for part in topics[name]) for name in names)
