"""`tagstream topics`."""

import json
import shlex

import click

from tagstream_services.cli.options import option
from tagstream_services.cli.service_options import kafka
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.specs import MAX_REPLICAS, PARTITIONS, TOPICS

partitions = option(
    "--partitions",
    type=click.IntRange(min=1),
    default=PARTITIONS,
    help="Of questions, vectors and suggestions: the most workers of a kind that can share the load.",
)


@click.group()
def topics() -> None:
    """Create, check or print the topics and their settings."""


@topics.command()
@partitions
@kafka
def create(cluster: Cluster, partitions: int) -> None:
    """Create the missing topics, then check them all."""
    import asyncio

    from tagstream_services.kafka.topics import ensure_topics

    asyncio.run(ensure_topics(cluster, TOPICS, partitions))
    _report(cluster)


@topics.command()
@kafka
def check(cluster: Cluster) -> None:
    """Name each setting that would lose data, and exit 1 if there is one."""
    _report(cluster)


def _report(cluster: Cluster) -> None:
    import asyncio

    from tagstream_services.kafka.topic_checks import check_topics

    problems = asyncio.run(check_topics(cluster))
    for problem in problems:
        click.echo(f"{'error' if problem.loses_data else 'warning'}: {problem}")
    if any(problem.loses_data for problem in problems):
        raise click.exceptions.Exit(1)
    if not problems:
        click.echo(f"The {len(TOPICS)} topics under {cluster.prefix!r} are sound.")


@topics.command("print")
@partitions
@option("--replicas", type=click.IntRange(min=1), default=MAX_REPLICAS)
@option("--json", "as_json", is_flag=True, help="As JSON Lines, not as kafka-topics.sh commands.")
@kafka
def print_topics(cluster: Cluster, partitions: int, replicas: int, as_json: bool) -> None:
    """Print the topics for whoever may create them. Needs no broker."""
    for name, spec in TOPICS.items():
        topic, count, settings = cluster.topic(name), spec.partitions(partitions), spec.settings(replicas)
        if as_json:
            click.echo(json.dumps({"name": topic, "partitions": count, "replicas": replicas, "settings": settings}))
        else:
            words = ["kafka-topics.sh", "--bootstrap-server", cluster.brokers, "--create", "--topic", topic]
            words += ["--partitions", str(count), "--replication-factor", str(replicas)]
            click.echo(shlex.join([*words, *(w for pair in settings.items() for w in ("--config", "=".join(pair)))]))
