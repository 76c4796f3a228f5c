"""The demo's steps."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click

from tagstream.errors import InputError
from tagstream.events import CatalogueEntry, Decision, Question
from tagstream.readers import Columns, read_catalogue, read_decisions, read_questions
from tagstream_services.demo.asking import ask
from tagstream_services.demo.stage import staged
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.store.operations import publish
from tagstream_services.store.store import Store
from tagstream_training.settings import Settings

SAMPLE = Path(__file__).parents[1] / "sample"
QUESTIONS = 8


class Site(NamedTuple):
    description: str
    history: list[Decision]
    catalogue: list[CatalogueEntry]
    questions: Sequence[Question]


def sample_site() -> Site:
    return Site(
        "a made-up site about bicycles (model-written and model-labelled)",
        list(read_decisions([SAMPLE / "history.jsonl"])),
        read_catalogue([SAMPLE / "catalogue.jsonl"]),
        list(read_questions([SAMPLE / "questions.jsonl"]))[:QUESTIONS],
    )


def own_site(files: Sequence[Path], catalogue_files: Sequence[Path], columns: Columns) -> Site:
    """The newest questions are kept out of the training, and asked."""
    from tagstream_training.corpus import usable_decisions

    history = usable_decisions(read_decisions(files, columns=columns))
    if len(history) <= QUESTIONS:
        raise InputError(f"the demo needs more than {QUESTIONS} tagged questions, and found {len(history)}")
    catalogue = read_catalogue(catalogue_files, history_files=files, columns=columns)
    return Site(", ".join(path.name for path in files), history[:-QUESTIONS], catalogue, history[-QUESTIONS:])


def run_demo(site: Site, cluster: Cluster | None, settings: Settings) -> None:
    from tagstream_training.train import train

    with staged(cluster) as stage:
        kind = "an embedded broker" if stage.embedded else f"Kafka, under {stage.cluster.prefix}*,"
        step(f"Started the embedder and the tagger, with {kind} on {stage.cluster.brokers}")

        step(f"Training on {len(site.history):,} questions from {site.description}")
        manifest = train(site.history, site.catalogue, stage.folder / "model", settings)
        publish(Store(stage.store), stage.folder / "model")
        stage.wait_until_serving(manifest.version)

        step(f"Asking model {manifest.version} new questions, through Kafka. A * marks a tag safe to apply unreviewed")
        asyncio.run(ask(stage, site.questions))


def step(text: str) -> None:
    click.secho(f"\n{text}.", fg="cyan")
