"""`tagstream embedder` and `tagstream tagger`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from tagstream_services.cli.model_source import policy, served_sites
from tagstream_services.cli.options import option
from tagstream_services.cli.service_options import AnyCommand, decorated, kafka, service
from tagstream_services.monitoring.settings import Monitoring
from tagstream_services.sites.site import Site
from tagstream_services.workers.route import LIVE_TOPICS, Route


def consuming(command: AnyCommand) -> AnyCommand:
    """Passes `start`, `batch_size`, `stall_seconds` and `fetch_wait_ms`."""
    start, positive = click.Choice(["earliest", "latest"]), click.IntRange(min=1)
    options = [
        option("--from", "start", type=start, default=Route.start, help="Where a new group starts."),
        option("--batch-size", type=positive, default=Route.batch_size, help="At most; it never waits to fill one."),
        option(
            "--stall-seconds",
            type=click.IntRange(min=3),
            default=Route.stall_seconds,
            help="/healthz fails after this long without progress.",
        ),
        option(
            "--fetch-wait-ms",
            type=click.IntRange(1, 5000),
            default=Route.fetch_wait_ms,
            help="Lower it only for a broker that, unlike Kafka, holds an idle fetch after a record has arrived.",
        ),
    ]
    return decorated(command, options)


def routed(name: str) -> Callable[[AnyCommand], AnyCommand]:
    """Passes `route`."""
    reads, writes = LIVE_TOPICS[name]

    def decorate(command: AnyCommand) -> AnyCommand:
        @option("--input-topic", default=reads, metavar="NAME", help="Without the prefix.")
        @option("--output-topic", default=writes, metavar="NAME", help="Without the prefix.")
        @option("--group", metavar="NAME", help=f"[default: {name}; with other topics, {name}.INPUT.OUTPUT]")
        @consuming
        @wraps(command)
        def run(**arguments: Any) -> Any:
            own = ("input_topic", "output_topic", "group", "start", "batch_size", "stall_seconds", "fetch_wait_ms")
            route = Route(name, *map(arguments.pop, own))
            # A name that Kafka would refuse is reported now, not once a model has loaded.
            for checked in (route.input_topic, route.output_topic, route.group):
                for site in arguments["sites"]:
                    site.cluster.topic(checked)
            return command(route=route, **arguments)

        return run

    return decorate


@click.command()
@kafka
@served_sites
@service
@routed("embedder")
def embedder(sites: list[Site], monitoring: Monitoring, route: Route) -> None:
    """Turn the questions topic into vectors."""
    from tagstream_services.live.model import live_encoder
    from tagstream_services.workers.embedding import EMBEDDING
    from tagstream_services.workers.process import run_worker

    run_worker(sites, route, monitoring, lambda site: live_encoder(site.source), EMBEDDING)


@click.command()
@policy
@kafka
@served_sites
@service
@routed("tagger")
def tagger(sites: list[Site], monitoring: Monitoring, route: Route) -> None:
    """Turn the vectors topic into suggestions."""
    from tagstream_services.sites.models import site_tagger
    from tagstream_services.workers.process import run_worker
    from tagstream_services.workers.tagging import TAGGING

    run_worker(sites, route, monitoring, site_tagger, TAGGING)
