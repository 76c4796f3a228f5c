"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """An option that is also a variable: `--top-k` is `TAGSTREAM_TOP_K` for every command."""
    variable = "TAGSTREAM_" + flag.split("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, **{"envvar": variable, "show_envvar": True, "show_default": True} | settings)


FILE = click.Path(exists=True, allow_dash=True, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

files = click.argument("files", nargs=-1, required=True, type=FILE)
model = option("--model", type=FOLDER, required=True, help="A model folder.")
catalogue_files = option("--tags", "catalogue_files", type=FILE, multiple=True, help="A catalogue file; may repeat.")
device = option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", help="auto: CUDA where there is a GPU."
)
threads = option("--threads", type=click.IntRange(min=1), help="CPU threads for inference.  [default: every core]")


def columns(command: Callable[..., Any]) -> Callable[..., Any]:
    """The options for unusual files, passed as one `columns` for the readers."""

    @option("--column", "headers", multiple=True, metavar="FIELD=HEADER", help="Where a field is; may repeat.")
    @option("--skip-bad-rows", is_flag=True, help="Report rows that cannot be read, and succeed without them.")
    @functools.wraps(command)
    def with_columns(*args: Any, headers: tuple[str, ...], skip_bad_rows: bool, **others: Any) -> Any:
        from tagstream.readers.columns import Columns

        mapped = dict(header.partition("=")[::2] for header in headers)
        return command(*args, columns=Columns(mapped, skip_bad_rows=skip_bad_rows), **others)

    return with_columns
