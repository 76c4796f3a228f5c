"""`tagstream garden`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tagstream_services.cli import options

if TYPE_CHECKING:
    from tagstream.readers import Columns


@click.command()
@options.files
@options.catalogue_files
@options.option("--limit", type=click.IntRange(min=1), default=50, help="So many merges, and so many new tags.")
@options.columns
def garden(files: tuple[Path, ...], catalogue_files: tuple[Path, ...], limit: int, columns: "Columns") -> None:
    """Propose tags to merge, and new tags, for the history in FILES. It prints JSON Lines, and needs no model."""
    from tagstream.readers import read_catalogue, read_decisions
    from tagstream_training.garden.proposing import garden

    decisions = list(read_decisions(files, columns=columns, untagged=True))
    catalogue = read_catalogue(catalogue_files, history_files=files, columns=columns)
    proposals = garden(decisions, catalogue, limit)
    if not proposals:
        click.echo("nothing to propose: a tag needs two questions to be merged, and a new one three titles", err=True)
    for proposal in proposals:
        sys.stdout.buffer.write(proposal.to_json() + b"\n")
