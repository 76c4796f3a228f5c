"""The options that choose a service's model."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tagstream_services.cli import options
from tagstream_services.live.source import ModelSource

store = options.option("--store", required=True, metavar="URL", help="The model store: a folder or s3://BUCKET/PREFIX.")


def model_source(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and passes them as one `source`."""

    @options.option("--model", type=options.FOLDER, help="Pin this model folder.")
    @options.option("--store", metavar="URL", help="Follow the live version in this folder or s3://BUCKET/PREFIX.")
    @options.option("--model-version", metavar="VERSION", help="With --store: serve this version, live or not.")
    @options.device
    @options.threads
    @functools.wraps(command)
    def with_source(
        model: Path | None, store: str | None, model_version: str | None, device: str, threads: int | None, **rest: Any
    ) -> Any:
        # One on the command line overrides the other in the environment.
        origin = click.get_current_context().get_parameter_source
        typed = {name for name in ("model", "store") if origin(name) is ParameterSource.COMMANDLINE}
        if typed == {"model"}:
            store = None
        elif typed == {"store"}:
            model = None
        return command(source=ModelSource(model, store, model_version, device, threads), **rest)

    return with_source
