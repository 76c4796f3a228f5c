"""`tagstream demo`."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tagstream_services.cli import options
from tagstream_services.cli.service_options import optional_kafka
from tagstream_services.kafka.cluster import Cluster
from tagstream_training.settings import Settings

if TYPE_CHECKING:
    from tagstream.readers import Columns


@click.command()
@click.argument("files", nargs=-1, type=options.FILE)
@options.catalogue_files
@options.columns
@options.training
@optional_kafka
def demo(
    files: tuple[Path, ...],
    catalogue_files: tuple[Path, ...],
    columns: "Columns",
    settings: Settings,
    cluster: Cluster | None,
) -> None:
    """Start the workers, train a model, tag questions through Kafka, and swap in a retrained model.

    FILES are a site's history; the default is a small made-up sample. Without --brokers it embeds a broker.
    With one, it makes topics of its own there, and deletes them afterwards.
    """
    if catalogue_files and not files:
        raise click.UsageError("--tags describes the tags of your own FILES: give those too")
    # Before any worker is started.
    options.require_training()

    from tagstream_services.demo.script import run_demo
    from tagstream_services.demo.site import own_site, sample_site

    # As Ctrl-C does, so that the workers are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run_demo(own_site(files, catalogue_files, columns) if files else sample_site(), cluster, settings)
