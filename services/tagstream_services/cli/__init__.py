"""The `tagstream` command. Commands import their heavy libraries only when they run."""

import logging
from typing import Any

import click

from tagstream.errors import TagstreamError
from tagstream_services.cli.api import api
from tagstream_services.cli.audit import audit
from tagstream_services.cli.convert import convert
from tagstream_services.cli.dead_letters import dead_letters
from tagstream_services.cli.demo import demo
from tagstream_services.cli.evaluate import evaluate
from tagstream_services.cli.experiment import experiment
from tagstream_services.cli.garden import garden
from tagstream_services.cli.history import history
from tagstream_services.cli.ingest import ingest
from tagstream_services.cli.models import models
from tagstream_services.cli.send import send
from tagstream_services.cli.serve import serve
from tagstream_services.cli.tag import tag
from tagstream_services.cli.topics import topics
from tagstream_services.cli.train import train
from tagstream_services.cli.trainer import forget, trainer
from tagstream_services.cli.workers import embedder, tagger

TRAINING_LIBRARIES = {"torch", "torch_geometric", "transformers", "onnx", "py3langid", "sklearn"}
# They are not installed on Windows.
WORKER_LIBRARIES = {"faust", "mode", "uvloop"}


class Commands(click.Group):
    """Turns a user's mistake into a message and exit code 1."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (TagstreamError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            if error.name in WORKER_LIBRARIES:
                message = f"this command needs {error.name}, and runs on Linux and macOS: on Windows, use WSL"
                raise click.ClickException(message) from error
            if error.name not in TRAINING_LIBRARIES:
                raise
            raise click.ClickException(f'this command needs {error.name}: pip install ".[train]"') from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="tagstream")
def main() -> None:
    """Tag a Q&A site's questions as they are asked."""
    logging.basicConfig(format="%(message)s")
    for package in ("tagstream", "tagstream_training", "tagstream_services"):
        logging.getLogger(package).setLevel(logging.INFO)


COMMANDS: list[click.Command] = [
    train,
    tag,
    evaluate,
    audit,
    garden,
    convert,
    serve,
    demo,
    ingest,
    embedder,
    tagger,
    api,
    send,
    topics,
    dead_letters,
    trainer,
    models,
    history,
    forget,
    experiment,
]
for command in COMMANDS:
    main.add_command(command)
