"""The options that choose a command's model, and the policy that it serves under."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tagstream.scoring.policy import Policy
from tagstream_services.cli import options, site_options
from tagstream_services.cli.site_options import holds, is_typed, site_folder
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.live.source import ModelSource
from tagstream_services.sites.site import Site

auto_precision = options.option(
    "--auto-precision",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="The share of applied tags that must be right.  [default: the model's]",
)


def policy(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and passes them as one `policy`."""

    @auto_precision
    @options.option("--min-score", type=click.FloatRange(0, 1), default=0.0, metavar="S", help="Suggest no tag below.")
    @functools.wraps(command)
    def with_policy(auto_precision: float | None, min_score: float, **rest: Any) -> Any:
        return command(policy=Policy(auto_precision, min_score), **rest)

    return with_policy


def served_sites(command: Callable[..., Any]) -> Callable[..., Any]:
    """For a service, below its `policy` and Kafka's options. Adds the rest, and passes all as `sites`."""

    @options.option("--model", type=options.FOLDER, help="Pin this model folder.")
    @options.option("--store", metavar="URL", help="Follow the live version in this folder or s3://BUCKET/PREFIX.")
    @options.option("--model-version", metavar="VERSION", help="With --store: serve this version, live or not.")
    @site_options.site
    @site_options.sites_file
    @options.device
    @options.threads
    @functools.wraps(command)
    def with_sites(
        model: Path | None,
        store: str | None,
        model_version: str | None,
        site: Path | None,
        sites_file: Path | None,
        device: str,
        threads: int | None,
        cluster: Cluster | None,
        policy: Policy | None = None,
        **rest: Any,
    ) -> Any:
        policy = policy or Policy()
        if sites_file and holds("sites_file", sites_file, "model", "store", "site"):
            from tagstream_services.sites.file import read_sites

            return command(sites=read_sites(sites_file, cluster, policy, device, threads), **rest)
        folder = site_folder(site, "model")
        model, store = (None, folder.store) if folder else _typed_first(model, store)
        source = ModelSource(model, store, model_version, device, threads)
        return command(sites=[Site("", source, policy, cluster, folder)], **rest)

    return with_sites


def stored_model(required: bool) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """For a command on files. Passes `model`, a folder that lasts while it runs, and the store's `restrictions`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @options.option("--model", type=options.FOLDER, help="A model folder.")
        @options.option("--store", metavar="URL", help="Or the live model in this folder or s3://BUCKET/PREFIX.")
        @site_options.site
        @functools.wraps(command)
        def with_model(model: Path | None, store: str | None, site: Path | None, **rest: Any) -> Any:
            folder = site_folder(site, "model")
            model, store = (None, folder.store) if folder else _typed_first(model, store)
            if model and store and is_typed("store"):
                raise click.UsageError("give --model DIR or --store URL, not both")
            if model or not (store or required):
                return command(model=model, restrictions={}, **rest)
            if not store:
                raise click.UsageError("give --model DIR, or --store URL for the live model")

            from tagstream_services.scratch import scratch
            from tagstream_services.store.operations import chosen_version
            from tagstream_services.store.store import Store

            opened = Store(store)
            state = opened.state()
            with scratch() as temporary:
                fetched = opened.fetch(chosen_version(opened, state, None), temporary)
                return command(model=fetched, restrictions=state.restrictions(), **rest)

        return with_model

    return decorate


def _typed_first(model: Path | None, store: str | None) -> tuple[Path | None, str | None]:
    """One on the command line overrides the other in the environment."""
    if is_typed("model") == is_typed("store"):
        return model, store
    return (model, None) if is_typed("model") else (None, store)
