"""Where one site's topics are."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

from tagstream.errors import InputError, TagstreamError
from tagstream_services.kafka.security import Security

_ADDRESS = re.compile(r"(?P<host>[\w.-]+|\[[\da-fA-F:.]+\]):(?P<port>\d{1,5})", re.ASCII)
_NAME = re.compile(r"[\w.-]{1,249}", re.ASCII)


class BrokerError(TagstreamError):
    """Kafka refused something."""


class BrokerUnavailable(BrokerError):
    """Kafka did not answer, or not in time. The same request may succeed later."""


@dataclass(frozen=True)
class Cluster:
    brokers: str
    prefix: str = "tagstream."
    security: Security = field(default_factory=Security)

    def __post_init__(self) -> None:
        self.addresses()
        self.topic("dead-letters")

    def addresses(self) -> list[tuple[str, int]]:
        found = [_ADDRESS.fullmatch(address.strip()) for address in self.brokers.split(",")]
        if not all(match and 0 < int(match["port"]) < 65536 for match in found):
            # Not quoted: a URL given by mistake may hold a password.
            raise InputError("--brokers takes HOST:PORT, or several with commas between")
        return [(match["host"].strip("[]"), int(match["port"])) for match in found if match]

    @cached_property
    def on_event_hubs(self) -> bool:
        return any(".servicebus." in host for host, _ in self.addresses())

    def topic(self, name: str) -> str:
        if not _NAME.fullmatch(full := self.prefix + name):
            raise InputError(f"{full!r} is no name for Kafka: use up to 249 letters, digits, '.', '_' and '-'")
        return full

    group = topic

    def unprefixed(self) -> "Cluster":
        """For the site's own topics."""
        return replace(self, prefix="")
