"""A consumer group in which one member has every partition, and the others stand by."""

import time
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment, ConsumerProtocolMemberMetadata

# The same in each of this process's groups, so that they all choose one process.
_SENIORITY = f"{time.time_ns():020} {uuid.uuid4()}".encode()


class FailoverAssignor(RoundRobinPartitionAssignor):  # type: ignore[misc]
    """It chooses the oldest process, so that one which joins takes nothing over."""

    name = "tagstream-failover"

    @classmethod
    def metadata(cls, topics: Iterable[str]) -> Any:
        return ConsumerProtocolMemberMetadata(cls.version, list(topics), _SENIORITY)

    @classmethod
    def assign(cls, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        oldest = min(members, key=lambda member: members[member].user_data)
        idle = {member: ConsumerProtocolMemberAssignment(cls.version, [], b"") for member in members}
        return idle | dict(super().assign(cluster, {oldest: members[oldest]}))
