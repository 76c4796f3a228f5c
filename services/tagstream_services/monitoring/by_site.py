"""A Prometheus metric of which each site has its own series."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from prometheus_client import REGISTRY, Metric
from prometheus_client.registry import Collector

from tagstream_services.monitoring.site import current_site


class BySite(Collector):
    """It stands for the current site's metric, so `clear` leaves the other sites' series alone.

    A site with no name gets no label, and not an empty one, which would stop Prometheus from adding the target's.
    """

    def __init__(self, kind: Any, name: str, meaning: str, labels: Sequence[str] = (), **options: Any) -> None:
        self._new = partial(kind, name, meaning, labels, registry=None, **options)
        self._by_site: dict[str, Any] = {}
        REGISTRY.register(self)

    def __getattr__(self, method: str) -> Any:
        site = current_site.get()
        return getattr(self._by_site.get(site) or self._by_site.setdefault(site, self._new()), method)

    def describe(self) -> list[Metric]:
        return list(self._new().describe())

    def collect(self) -> Iterator[Metric]:
        (family,) = self.describe()
        for site, own in list(self._by_site.items()):
            label = {"site": site} if site else {}
            family.samples += [s._replace(labels=label | s.labels) for part in own.collect() for s in part.samples]
        yield family
