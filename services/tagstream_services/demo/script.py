"""The demo's steps."""

import asyncio
import time
from collections.abc import Iterable

import click

from tagstream.errors import TagstreamError
from tagstream.events import Decision, Suggestion
from tagstream_services.demo.asking import ask
from tagstream_services.demo.site import DemoSite
from tagstream_services.demo.stage import EMBEDDED_BYTES, Stage, staged
from tagstream_services.history.in_kafka import KafkaTopics
from tagstream_services.history.sending import Sendable, send_events
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.store import listing
from tagstream_services.store.store import Store
from tagstream_services.trainer.recipe import Request
from tagstream_services.trainer.run import run_once
from tagstream_training.settings import Settings


def run_demo(site: DemoSite, cluster: Cluster | None, settings: Settings) -> None:
    with staged(cluster) as stage:
        kind = "an embedded broker" if stage.embedded else f"Kafka, under {stage.cluster.prefix}*,"
        _step(f"Started the embedder and the tagger, with {kind} on {stage.cluster.brokers}. They wait for a model")

        site = site.within(EMBEDDED_BYTES) if stage.embedded else site
        _step(f"Sending {len(site.history):,} decisions from {site.description}, and running the trainer")
        _send(stage, "catalogue", site.catalogue)
        _send(stage, "decisions", site.history)
        if not (first := _train(stage, settings)):
            raise TagstreamError("the first model is no better than a list of the most used tags: give more history")

        _step(f"Asking model {first} new questions, through Kafka. A * marks a tag safe to apply unreviewed")
        suggestions = asyncio.run(ask(stage, site.asked_first))

        decided = [*map(_reporting, site.asked_first, suggestions), *site.unasked]
        _step(f"The site decides the tags of {len(decided)} newer questions, and the trainer runs again")
        _send(stage, "decisions", decided)
        if second := _train(stage, settings):
            _step(f"Asking again. The same workers, never restarted, now answer with model {second}")
        else:
            _step(f"Asking again. The gate kept model {first}")
        asyncio.run(ask(stage, site.asked_later))

        _step("The store, as `tagstream models list` shows it")
        click.echo(listing.as_text(Store(stage.store)))


def _send(stage: Stage, topic: str, events: Iterable[Sendable]) -> None:
    if error := asyncio.run(send_events(KafkaTopics(stage.cluster), topic, events)).error:
        raise error


def _train(stage: Stage, settings: Settings) -> str | None:
    """The new version, once the workers serve it; None if there is none."""
    # The embedded broker cannot be told to keep records, and nothing outlives the demo.
    run = run_once(KafkaTopics(stage.cluster), Store(stage.store), Request(settings, accept_expiry=stage.embedded))
    for comparison in run.comparisons:
        click.echo(f"  gate {'passed' if comparison.passed else 'FAILED'}: {comparison}")
    if run.outcome != "published" or not run.version:
        return None
    published = time.monotonic()
    stage.wait_until_serving(run.version)
    click.echo(f"  {run.message} after {run.seconds:.0f} s; serving {time.monotonic() - published:.1f} s later")
    return run.version


def _reporting(decision: Decision, suggestion: Suggestion) -> Decision:
    shown = {"suggested_tags": [tag.name for tag in suggestion.tags], "model_version": suggestion.model_version}
    return decision.model_copy(update=shown)


def _step(text: str) -> None:
    click.secho(f"\n{text}.", fg="cyan")
