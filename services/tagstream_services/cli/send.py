"""`tagstream send`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tagstream_services.cli import options, site_options
from tagstream_services.cli.options import option
from tagstream_services.kafka.specs import TOPICS

if TYPE_CHECKING:
    from tagstream.readers import Columns
    from tagstream_services.history.topics import Topics


@click.command()
@options.files
@option("--to", type=click.Choice(["questions", "decisions", "catalogue"]), required=True)
@option("--overwrite", is_flag=True, help="Decisions: replace those already there. Erased ones stay erased.")
@option("--keep-untagged", is_flag=True, help="Decisions: send questions that have no tags too, for the review queue.")
@option("--without-tags", is_flag=True, help="Questions: leave out their tags, which would count as already given.")
@option("--output-topic", metavar="NAME", help="Questions: a topic of your own, for a backfill; without the prefix.")
@options.columns
@site_options.history(creates=True, with_store=False)
def send(
    files: tuple[Path, ...],
    to: str,
    overwrite: bool,
    keep_untagged: bool,
    without_tags: bool,
    output_topic: str | None,
    columns: "Columns",
    topics: "Topics",
) -> None:
    """Send FILES into a topic.

    A decision whose id is already in the topic is left out, so that an old export cannot undo newer retags.
    """
    if to != "questions" and (without_tags or output_topic):
        raise click.UsageError("--without-tags and --output-topic are for --to questions")
    name = output_topic or to
    if name != to and name in TOPICS:
        raise click.UsageError(f"{name!r} holds other records than questions")

    import asyncio

    from tagstream_services.history.in_kafka import KafkaTopics
    from tagstream_services.history.sending import read_for, send_events

    if to == "questions" and not isinstance(topics, KafkaTopics):
        raise click.UsageError("a site's folder has no topic of questions: use `tagstream tag --site DIR`")

    events = read_for(to, files, columns, without_tags=without_tags, keep_untagged=keep_untagged)
    sent = asyncio.run(send_events(topics, name, events, overwrite))
    click.echo(f"sent {sent.count:,} to {topics.topic(name)}")
    if sent.left_alone:
        why = "were erased" if overwrite else "are already there; --overwrite replaces them"
        click.echo(f"left out {sent.left_alone:,} whose ids {why}")
    if sent.without_text:
        fate = "the trainer takes it from the store, or else dead-letters them"
        click.echo(f"{sent.without_text:,} have no text, here or in the topic: {fate}")
    if sent.error:
        raise sent.error
