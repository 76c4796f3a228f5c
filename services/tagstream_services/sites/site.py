"""One site, as a service needs it. The CLI loads this, so it imports nothing heavy."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tagstream.errors import InputError
from tagstream.scoring.policy import Policy
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.live.source import ModelSource
from tagstream_services.sites.folder import SiteFolder

if TYPE_CHECKING:
    from tagstream_services.history.topics import Topics

# It is part of a URL, of a topic's name and of a metric.
_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)


@dataclass(frozen=True)
class Site:
    name: str  # empty for a process's only site, unless a folder or a file names it
    source: ModelSource
    policy: Policy = field(default_factory=Policy)
    cluster: Cluster | None = None
    folder: SiteFolder | None = None
    # Its own, which open no other site.
    token_file: Path | None = None
    admin_token_file: Path | None = None

    def topics(self) -> "Topics | None":
        return topics_of(self.cluster, self.folder) if self.cluster or self.folder else None


def topics_of(cluster: Cluster | None, folder: SiteFolder | None) -> "Topics":
    from tagstream_services.history.in_kafka import KafkaTopics

    if folder:
        return folder.topics()
    assert cluster
    return KafkaTopics(cluster)


def check_names(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if not _NAME.fullmatch(name):
            raise InputError(f"{name!r} is no name for a site: use up to 100 letters, digits, '.', '_' and '-'")
        if count > 1:
            raise InputError(f"two sites are named {name!r}")
