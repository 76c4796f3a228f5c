"""The options that say where a site's store and history are."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tagstream_services.cli import options
from tagstream_services.cli.service_options import AnyCommand, kafka
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.sites.folder import SiteFolder
from tagstream_services.sites.site import topics_of

site = options.option("--site", type=options.FOLDER, help="A site's folder, in the place of --store and --brokers.")
sites_file = options.option(
    "--sites",
    "sites_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="TOML with a table for each of several sites.",
)
_store = options.option("--store", metavar="URL", help="The model store: a folder or s3://BUCKET/PREFIX.")


def is_typed(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def holds(name: str, value: object, *rivals: str) -> bool:
    """Whether an option counts. One on the command line overrides its rivals in the environment."""
    typed = [rival for rival in rivals if is_typed(rival)]
    if value and typed and is_typed(name):
        raise click.UsageError(f"give --{name.removesuffix('_file')} or --{typed[0].removesuffix('_file')}, not both")
    return bool(value) and not typed


def site_folder(path: Path | None, *rivals: str, create: bool = False) -> SiteFolder | None:
    return SiteFolder.open(path, create) if path and holds("site", path, "store", *rivals) else None


def needed(store: str | None) -> str:
    if not store:
        raise click.UsageError("give --store URL, or --site DIR")
    return store


def store(creates: bool = False) -> Callable[[AnyCommand], AnyCommand]:
    """Passes `store`."""

    def decorate(command: AnyCommand) -> AnyCommand:
        @_store
        @site
        @wraps(command)
        def run(site: Path | None, store: str | None, **rest: Any) -> Any:
            folder = site_folder(site, create=creates)
            return command(store=folder.store if folder else needed(store), **rest)

        return run

    return decorate


def history(creates: bool = False, with_store: bool = True) -> Callable[[AnyCommand], AnyCommand]:
    """Passes `topics`, and `with_store` a `store` that may be None."""

    def decorate(command: AnyCommand) -> AnyCommand:
        @site
        @kafka
        @wraps(command)
        def run(site: Path | None, cluster: Cluster, **rest: Any) -> Any:
            folder = site_folder(site, "brokers", "sites_file", create=creates)
            if folder and with_store:
                rest["store"] = folder.store
            return command(topics=topics_of(cluster, folder), **rest)

        return _store(run) if with_store else run

    return decorate
