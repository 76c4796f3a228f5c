"""Options that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import click

from tagstream_training.settings import PRESETS, Settings, default_cache

Command = TypeVar("Command", bound=Callable[..., Any])


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """An option that is also a variable: `--top-k` is `TAGSTREAM_TOP_K` for every command."""
    variable = "TAGSTREAM_" + flag.split("/")[0].removeprefix("--").replace("-", "_").upper()
    usual: dict[str, Any] = {"envvar": variable, "show_envvar": True, "show_default": True}
    return click.option(flag, *names, **usual | settings)


FILE = click.Path(exists=True, allow_dash=True, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

files = click.argument("files", nargs=-1, required=True, type=FILE)
catalogue_files = option("--tags", "catalogue_files", type=FILE, multiple=True, help="A catalogue file; may repeat.")
device = option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", help="auto: CUDA where there is a GPU."
)
cache = option("--cache", type=FOLDER, default=default_cache, show_default="~/.cache/tagstream", help="For vectors.")
threads = option("--threads", type=click.IntRange(min=1), help="CPU threads for inference.  [default: every core]")


def mapping(command: Callable[..., Any]) -> Callable[..., Any]:
    """The options that say where a record's fields are and how they are written, passed as one `columns`."""

    @option(
        "--column", "headers", multiple=True, metavar="FIELD=HEADER", help="Where a field is, or a path; may repeat."
    )
    @option("--tag-separator", metavar="TEXT", help='Between the tags in a cell; "" for one tag a cell.')
    @option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024.")
    @functools.wraps(command)
    def with_columns(*args: Any, headers: tuple[str, ...], **given: Any) -> Any:
        from tagstream.readers import Columns

        if not all("=" in pair for pair in headers):
            raise click.BadParameter("takes FIELD=HEADER, as in body=Details", param_hint="--column")
        mapped = {name.strip().lower(): header for name, _, header in (pair.partition("=") for pair in headers)}
        names = ("tag_separator", "date_order", "encoding", "skip_bad_rows")
        settings = {name: given.pop(name) for name in names if name in given}
        return command(*args, columns=Columns(mapped, **settings), **given)

    return with_columns


def columns(command: Callable[..., Any]) -> Callable[..., Any]:
    """As `mapping`, with the options that only files need."""
    skip = option("--skip-bad-rows", is_flag=True, help="Report rows that cannot be read, and succeed without them.")
    encoding = option("--encoding", metavar="NAME", help="Where the one found in the text is wrong.")
    return mapping(encoding(skip(command)))


def training(command: Callable[..., Any]) -> Callable[..., Any]:
    """The options of training, passed as one `settings`. A command that also serves gets the device from there."""

    @option("--preset", type=click.Choice(list(PRESETS)), default="default", help="The trade of speed for quality.")
    @option("--encoder", help="A hub NAME[@REVISION] or a folder.  [default: chosen by the history's language]")
    @option("--precision", type=float, default=Settings.precision, help="The share of applied tags that must be right.")
    @option("--max-tags", type=click.IntRange(min=1), default=Settings.max_tags, help="The site's limit a question.")
    @option("--seed", type=click.IntRange(0, 2**32 - 1), default=Settings.seed)
    @option("--epochs", type=click.IntRange(min=1), help="At most so many for TRMFG.  [default: stop early]")
    @cache
    @device
    @threads
    @functools.wraps(command)
    def with_settings(*args: Any, **options: Any) -> Any:
        settings = Settings(**{field.name: options.pop(field.name) for field in fields(Settings)})
        return command(*args, settings=settings, **options)

    return with_settings


def require_training() -> None:
    """Fail as an import of torch would, without the seconds that one takes."""
    if not find_spec("torch"):
        raise ModuleNotFoundError(name="torch")
