"""`history`: a backup of the decisions or the catalogue."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tagstream_services.cli import site_options
from tagstream_services.cli.options import option

if TYPE_CHECKING:
    from tagstream_services.history.topics import Topics


@click.command()
@option("--of", "topic", type=click.Choice(["decisions", "catalogue"]), default="decisions", help="Which topic.")
@option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Written whole or not at all.  [default: stdout]"
)
@site_options.history()
def history(topic: str, out: Path | None, store: str | None, topics: "Topics") -> None:
    """Write the topic's present records as JSON Lines, which `send` restores.

    The store lends the text of a retag whose topic no longer holds it.
    """
    from tagstream_services.history.backup import back_up
    from tagstream_services.store.store import Store

    back_up(topics, topic, out, Store(store) if store else None)
