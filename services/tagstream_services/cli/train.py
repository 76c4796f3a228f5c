"""`tagstream train`."""

import logging
from pathlib import Path
from typing import Any

import click

from tagstream_services.cli import options
from tagstream_training.settings import Settings

log = logging.getLogger(__name__)


@click.command()
@click.argument("files", nargs=-1, type=options.FILE)
@options.catalogue_files
@options.option("--out", type=options.FOLDER, required=True, help="The model folder to write.")
@options.columns
@options.training
def train(files: tuple[Path], catalogue_files: tuple[Path], out: Path, columns: Any, settings: Settings) -> None:
    """Learn a model from FILES of tagged questions, or from a catalogue alone."""
    from tagstream.readers import read_catalogue, read_decisions

    if not files and not catalogue_files:
        raise click.UsageError("name a file of tagged questions, or a catalogue with --tags")
    decisions = list(read_decisions(files, columns=columns)) if files else []
    catalogue = read_catalogue(catalogue_files, history_files=files, columns=columns)

    from tagstream_training.train import train

    log.info("model %s is in %s", train(decisions, catalogue, out, settings).version, out)
