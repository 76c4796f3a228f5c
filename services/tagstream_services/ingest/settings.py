"""What `ingest` reads. The CLI loads this, so it imports nothing heavy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tagstream.errors import InputError
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.specs import LINKS_TOPIC, TOPICS
from tagstream_services.workers.route import Route

SOURCES = ("debezium", "github", "discourse", "json")
Table = Literal["tags", "links", "questions"]


@dataclass(frozen=True)
class IngestSettings:
    source: str
    topics: tuple[str, ...]
    join_topic: str | None = None
    tags_topic: str | None = None
    schema_registry: str | None = None
    schema_registry_ca: Path | None = None
    write_back: bool = True

    def __post_init__(self) -> None:
        if self.join_topic and self.source not in ("debezium", "json"):
            raise InputError(f"--source {self.source} has its tags in each payload, and takes no --join-topic")
        if self.tags_topic and not self.join_topic:
            raise InputError("--tags-topic names the tags of a join table, and needs --join-topic")
        if len(self.tables) < len(self.topics) + bool(self.join_topic) + bool(self.tags_topic):
            raise InputError("a topic is named twice")

    @property
    def tables(self) -> dict[str, Table]:
        """What each of the site's topics holds, in the order in which they are best read."""
        beside: dict[str | None, Table] = {self.tags_topic: "tags", self.join_topic: "links"}
        questions: dict[str, Table] = dict.fromkeys(self.topics, "questions")
        return {topic: table for topic, table in beside.items() if topic} | questions

    def check_topics(self, cluster: Cluster) -> None:
        own = {cluster.topic(name) for name in (*TOPICS, LINKS_TOPIC)}
        for topic in self.tables:
            cluster.unprefixed().topic(topic)
            if topic in own:
                raise InputError(f"{topic} is one of tagstream's own topics, and ingest reads only the site's")


@dataclass(frozen=True)
class IngestRoute(Route):
    """`input_topic` is the site's, and has no prefix."""

    has_links: bool = False
    is_shared = False
    reads_null_values = True

    def __post_init__(self) -> None:
        """Its topics are checked by `IngestSettings`."""

    def reads(self, cluster: Cluster) -> str:
        return self.input_topic

    @property
    def topics(self) -> list[str]:
        return ["questions", "decisions", "suggestions", "dead-letters", *[LINKS_TOPIC] * self.has_links]

    @property
    def group(self) -> str:
        return f"{self.own_group or self.service}.{self.input_topic}"
