"""The settings of existing topics that would lose data."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from tagstream import limits
from tagstream_services.kafka.clients import explained
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.specs import DAY_MS, TOPICS, spec_of
from tagstream_services.kafka.topics import administering, existing_topics, possible_replicas


class Problem(NamedTuple):
    topic: str
    setting: str
    message: str
    loses_data: bool = True

    def __str__(self) -> str:
        return f"{self.topic}: {self.message}"


async def check_topics(cluster: Cluster, names: Iterable[str] = TOPICS) -> list[Problem]:
    """What the broker shows to be wrong. Settings that it will not show are a problem that loses no data."""
    problems: list[Problem] = []
    async with administering(cluster) as admin:
        with explained("describe the topics"):
            existing, possible = await existing_topics(admin), await possible_replicas(admin)
            for name in names:
                topic = cluster.topic(name)
                if topic not in existing:
                    problems.append(Problem(topic, "missing", "is missing: run `tagstream topics create`"))
                elif (settings := await _settings(admin, topic)) is None:
                    problems.append(Problem(topic, "hidden", "the broker does not show its settings", False))
                else:
                    replicas = min(len(partition["replicas"]) for partition in existing[topic])
                    shape = {"partitions": str(len(existing[topic])), "replication.factor": str(replicas)}
                    problems += _problems(topic, name, settings | shape, possible)
    return problems


async def _settings(admin: AIOKafkaAdminClient, topic: str) -> dict[str, str] | None:
    try:
        (response,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    except errors.IncompatibleBrokerVersion:
        return None
    code, _, _, _, entries = response.resources[0]
    return None if code else {name: value for name, value, *_ in entries if value is not None}


def _problems(topic: str, name: str, settings: Mapping[str, str], possible_replicas: int) -> Iterator[Problem]:
    def problem(setting: str, harm: str, remedy: object, loses_data: bool = True) -> Problem:
        return Problem(topic, setting, f"{setting}={settings[setting]} {harm}: it should be {remedy}", loses_data)

    def number(setting: str) -> int:
        return int(settings.get(setting, -1))

    spec, policy, replicas = spec_of(name), settings.get("cleanup.policy", ""), number("replication.factor")
    wanted = spec.settings(replicas)
    if spec.compacted:
        if "delete" in policy:
            expires = number("retention.ms") >= 0 or number("retention.bytes") >= 0
            harm = "lets the records expire" if expires else "is not just compaction"
            yield problem("cleanup.policy", harm, "compact", expires)
        if name == "decisions" and 0 <= number("delete.retention.ms") < int(wanted["delete.retention.ms"]):
            harm = "forgets a deletion, so that an old export can undo it"
            yield problem("delete.retention.ms", harm, wanted["delete.retention.ms"], False)
        if number("partitions") > 1:
            yield problem("partitions", "can put one key's records out of order", 1)
    else:
        if "compact" in policy:
            yield problem("cleanup.policy", "drops earlier records of a key, and refuses those with none", "delete")
        if 0 <= number("retention.ms") < DAY_MS:
            yield problem("retention.ms", "drops unread records within a day's outage", wanted["retention.ms"])
        if number("retention.bytes") >= 0:
            yield problem("retention.bytes", "drops unread records under a backlog", -1)
    if name == "dead-letters" and 0 <= number("max.message.bytes") < 2 * limits.MAX_OUTPUT_BYTES:
        yield problem("max.message.bytes", "leaves out the largest records' bytes", wanted["max.message.bytes"])
    elif 0 <= number("max.message.bytes") < limits.MAX_OUTPUT_BYTES:
        yield problem("max.message.bytes", "refuses the largest records", f"{limits.MAX_OUTPUT_BYTES} or more", False)
    if replicas < possible_replicas:
        yield problem(
            "replication.factor", "keeps fewer copies than the cluster could", possible_replicas, replicas < 2
        )
    if replicas >= 3 and number("min.insync.replicas") == 1:
        yield problem("min.insync.replicas", "confirms a record that only one broker has", 2)
    if settings.get("unclean.leader.election.enable") == "true":
        yield problem("unclean.leader.election.enable", "lets a replica lead that lacks confirmed records", "false")
