"""Options that several commands share."""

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
