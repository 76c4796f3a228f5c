"""The topics and their settings."""

from collections.abc import Mapping
from dataclasses import dataclass

DAY_MS = 86_400_000
PARTITIONS = 6
MAX_REPLICAS = 3
# A tombstone is what stops an old export from bringing a deleted question back. This is the longest that Confluent
# Cloud will keep one, and the trainer writes it again before then.
TOMBSTONE_MS = 701 * DAY_MS


@dataclass(frozen=True)
class TopicSpec:
    own_settings: Mapping[str, str | int]
    # Java-style and librdkafka clients hash one key to different partitions, which would break "the last one wins".
    single_partition: bool = False

    @property
    def compacted(self) -> bool:
        return self.own_settings["cleanup.policy"] == "compact"

    def partitions(self, wanted: int = PARTITIONS) -> int:
        return 1 if self.single_partition else wanted

    def settings(self, replicas: int) -> dict[str, str]:
        durable = {"min.insync.replicas": max(1, replicas - 1), "retention.bytes": -1}
        return {name: str(value) for name, value in sorted((durable | dict(self.own_settings)).items())}


# With a producer's own timestamps, an old question could expire the moment it arrives.
_EXPIRING: dict[str, str | int] = {"cleanup.policy": "delete", "message.timestamp.type": "LogAppendTime"}
STREAM = TopicSpec(_EXPIRING | {"retention.ms": 7 * DAY_MS})
# Without a bound on the lag, a deleted question's text could stay in a quiet topic for ever.
_COMPACTED: dict[str, str | int] = {
    "cleanup.policy": "compact",
    "retention.ms": -1,
    "max.compaction.lag.ms": 7 * DAY_MS,
}
TABLE = TopicSpec(_COMPACTED | {"delete.retention.ms": TOMBSTONE_MS}, single_partition=True)
TOPICS = {
    "questions": STREAM,
    "vectors": STREAM,
    "suggestions": STREAM,
    "decisions": TABLE,
    "catalogue": TABLE,
    # The largest record of another topic must fit here with its new headers.
    "dead-letters": TopicSpec(_EXPIRING | {"retention.ms": 30 * DAY_MS, "max.message.bytes": 8 << 20}, True),
}

# `ingest` makes it, for a site whose tags are in a join table.
LINKS_TOPIC = "tag-links"
# The API makes it, once someone reviews.
VERDICTS_TOPIC = "verdicts"


def spec_of(name: str) -> TopicSpec:
    """A topic of the operator's own naming, for a backfill or a shadow, is a stream."""
    return TOPICS.get(name, TABLE if name in (LINKS_TOPIC, VERDICTS_TOPIC) else STREAM)
