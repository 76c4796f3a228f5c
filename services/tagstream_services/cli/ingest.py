"""`tagstream ingest`."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tagstream_services.cli.options import mapping, option
from tagstream_services.cli.service_options import kafka, service
from tagstream_services.cli.workers import consuming
from tagstream_services.ingest.settings import SOURCES, IngestRoute, IngestSettings
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.monitoring.settings import Monitoring

if TYPE_CHECKING:
    from tagstream.readers import Columns


@click.command()
@option("--source", type=click.Choice(SOURCES), required=True, help="What wrote the site's records.")
@option("--topic", "topics", multiple=True, required=True, metavar="NAME", help="The site's, by its whole name.")
@option("--join-topic", metavar="NAME", help="That of a table with a row for each tag of each question.")
@option("--tags-topic", metavar="NAME", help="That of the tags' own table, if the join table has only their ids.")
@mapping
@option("--schema-registry", metavar="URL", help="For Avro and JSON Schema. It may hold USER:PASSWORD@.")
@option("--schema-registry-ca", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Its authority.")
@option(
    "--write-back/--no-write-back",
    default=True,
    help="Whether the site applies the tags marked auto_apply. If not, every tag counts as a person's.",
)
@option("--dry-run", is_flag=True, help="Print what the first records would become, and write nothing.")
@option("--group", "own_group", metavar="NAME", help="Each topic is read in the group NAME.TOPIC.  [default: ingest]")
@consuming
@kafka
@service
def ingest(
    cluster: Cluster, monitoring: Monitoring, columns: "Columns", dry_run: bool, own_group: str | None, **options: Any
) -> None:
    """Turn a site's own topic into questions and decisions."""
    settings = IngestSettings(**{field.name: options.pop(field.name) for field in fields(IngestSettings)})
    settings.check_topics(cluster)
    has_links = bool(settings.join_topic)
    routes = [
        IngestRoute("ingest", topic, "questions", own_group, has_links=has_links, **options)
        for topic in settings.tables
    ]
    for route in routes:
        cluster.group(route.group)
    from tagstream_services.ingest.stage import IngestStage

    stage = IngestStage(cluster, settings, columns)
    if dry_run:
        import asyncio
        import json

        from tagstream_services.ingest.dry_run import dry_run as outcomes

        async def show() -> None:
            async for outcome in outcomes(cluster, settings, stage):
                click.echo(json.dumps(outcome, ensure_ascii=False))

        asyncio.run(show())
        return
    from tagstream_services.ingest.process import run_ingest

    run_ingest(cluster, routes, stage, monitoring)
