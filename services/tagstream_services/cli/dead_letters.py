"""`tagstream dead-letters`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from tagstream_services.cli.options import option
from tagstream_services.cli.service_options import AnyCommand, kafka
from tagstream_services.kafka.cluster import Cluster


def selecting(command: AnyCommand) -> AnyCommand:
    """Passes `wanted`, a test of a dead letter."""

    @option("--topic", metavar="NAME", help="Only those from this topic, named without the prefix.")
    @option("--reason", type=click.Choice(["invalid", "failed"]), help="Only those with this reason.")
    @option("--key", "keys", multiple=True, metavar="ID", help="Only those with this key; may repeat.")
    @wraps(command)
    def run(cluster: Cluster, topic: str | None, reason: str | None, keys: tuple[str, ...], **rest: Any) -> Any:
        chosen = {key.encode(errors="surrogateescape") for key in keys}
        origins = topic and (cluster.topic(topic), topic)

        def wanted(letter: Any) -> bool:
            by_key = not chosen or letter.record.key in chosen
            return by_key and (not origins or letter.topic in origins) and reason in (None, letter.reason)

        return command(cluster=cluster, wanted=wanted, **rest)

    return run


@click.group("dead-letters")
def dead_letters() -> None:
    """List the records that could not be handled, or bring them back."""


@dead_letters.command("list")
@option("--values", is_flag=True, help="Add each record's bytes, in base64. They hold users' text.")
@kafka
@selecting
def list_letters(cluster: Cluster, wanted: Callable[[Any], bool], values: bool) -> None:
    """Print each one's origin and reason, as JSON Lines, oldest first."""
    import asyncio
    import json

    from tagstream_services.kafka.replay import list_dead_letters

    async def show() -> None:
        async for line in list_dead_letters(cluster, wanted, values):
            click.echo(json.dumps(line))

    asyncio.run(show())


@dead_letters.command()
@kafka
@selecting
def replay(cluster: Cluster, wanted: Callable[[Any], bool]) -> None:
    """Send them back to their topics, byte for byte.

    One whose key has a later record there is left, so a replay undoes no edit or deletion, and can be run again.
    """
    import asyncio

    from tagstream_services.kafka.replay import replay_dead_letters

    for outcome, count in asyncio.run(replay_dead_letters(cluster, wanted)).items():
        click.echo(f"{outcome}: {count}")
