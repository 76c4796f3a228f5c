"""`models`: the model store, for an operator."""

from pathlib import Path

import click

from tagstream_services.cli import options, site_options
from tagstream_services.cli.options import option


@click.group()
def models() -> None:
    """List, publish, export, roll back and purge the store's versions."""


@models.command("list")
@site_options.store()
@option("--json", "as_json", is_flag=True, help="One JSON object, with the trainer's last runs too.")
def list_versions(store: str, as_json: bool) -> None:
    """Show each version's data, scores and verdict, newest first."""
    from tagstream_services.store import listing
    from tagstream_services.store.store import Store

    click.echo((listing.as_json if as_json else listing.as_text)(Store(store)))


@models.command()
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@site_options.store(creates=True)
def publish(folder: Path, store: str) -> None:
    """Make a model folder live, with no gate."""
    from tagstream_services.store import operations
    from tagstream_services.store.store import Store

    click.echo(f"published {operations.publish(Store(store), folder)}")
    if Store(store).state().pinned:
        click.echo("the pin now holds it, until `tagstream models unpin`")


@models.command()
@click.argument("version", required=False)
@site_options.store()
@option("--out", type=options.FOLDER, required=True, help="The model folder to write.")
def export(version: str | None, store: str, out: Path) -> None:
    """Write VERSION, or the live version, as a model folder."""
    from tagstream_services.store import operations
    from tagstream_services.store.store import Store

    click.echo(f"{operations.export_folder(Store(store), version, out)} is in {out}")
    if suspended := Store(store).state().suspended:
        click.echo(
            f"a folder has no live guard, so it may apply these suspended tags: {', '.join(suspended)}", err=True
        )


@models.command()
@click.argument("version", required=False)
@site_options.store()
@option("--allow-erased", is_flag=True, help="Serve a version that holds erased questions until it is rebuilt.")
def rollback(version: str | None, store: str, allow_erased: bool) -> None:
    """Make VERSION, or the one before the live version, live, and pin it."""
    from tagstream_services.store import operations
    from tagstream_services.store.store import Store

    name = operations.rollback(Store(store), version, allow_erased)
    click.echo(f"{name} is live, and pinned until `tagstream models unpin`")


@models.command()
@site_options.store()
def unpin(store: str) -> None:
    """Let the trainer replace the live version again."""
    from tagstream_services.store import operations
    from tagstream_services.store.store import Store

    click.echo("unpinned" if operations.unpin(Store(store)) else "no version is pinned")


@models.command()
@site_options.store()
def purge(store: str) -> None:
    """Delete the versions that hold erased questions."""
    from tagstream_services.store import operations
    from tagstream_services.store.store import Store

    removed = operations.purge(Store(store))
    click.echo("\n".join(f"deleted {name}" for name in removed) or "no version holds an erased question")
