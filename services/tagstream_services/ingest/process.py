"""`ingest` as a service: a consumer for each of the site's topics."""

import asyncio
from contextlib import nullcontext
from typing import NoReturn

from tagstream_services.ingest.settings import IngestRoute
from tagstream_services.ingest.stage import IngestStage
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.monitoring.health import Health
from tagstream_services.monitoring.settings import Monitoring
from tagstream_services.workers.consumer import SiteConsumer
from tagstream_services.workers.process import run_consumers


def run_ingest(cluster: Cluster, routes: list[IngestRoute], stage: IngestStage, monitoring: Monitoring) -> NoReturn:
    health, turn = Health(), asyncio.Lock()
    consumers = [SiteConsumer("", cluster, route, turn, alone=True) for route in routes]
    health.parts += [consumer.progress.health for consumer in consumers]
    run_consumers("ingest", consumers, monitoring, health, nullcontext([stage] * len(consumers)))
