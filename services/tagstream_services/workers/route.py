"""What a worker reads and writes. The CLI loads this, so it imports nothing heavy."""

from dataclasses import dataclass
from typing import ClassVar

from tagstream.errors import InputError
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.specs import TOPICS

LIVE_TOPICS = {"embedder": ("questions", "vectors"), "tagger": ("vectors", "suggestions")}


@dataclass(frozen=True)
class Route:
    service: str
    input_topic: str
    output_topic: str
    own_group: str | None = None
    start: str = "earliest"
    batch_size: int = 256
    stall_seconds: float = 60
    fetch_wait_ms: int = 1000
    # Otherwise one member of the group has every partition.
    is_shared: ClassVar[bool] = True
    reads_null_values: ClassVar[bool] = False

    def __post_init__(self) -> None:
        chosen = self.input_topic, self.output_topic
        for name, live, verb in zip(chosen, LIVE_TOPICS[self.service], ("read", "write"), strict=True):
            if name != live and name in TOPICS:
                raise InputError(f"the {self.service} cannot {verb} {name!r}, which holds other records")
        if self.input_topic == self.output_topic:
            raise InputError("the input and output topics must differ")
        if self.own_group == self.service and chosen != LIVE_TOPICS[self.service]:
            raise InputError(f"in the group {self.service!r}, other topics would disturb the live workers")

    def reads(self, cluster: Cluster) -> str:
        """The input topic's whole name."""
        return cluster.topic(self.input_topic)

    @property
    def topics(self) -> list[str]:
        return [self.input_topic, self.output_topic, "dead-letters"]

    @property
    def group(self) -> str:
        """A worker with other topics gets another group, so that it takes no record from the live ones."""
        live = (self.input_topic, self.output_topic) == LIVE_TOPICS[self.service]
        return self.own_group or (self.service if live else f"{self.service}.{self.input_topic}.{self.output_topic}")
