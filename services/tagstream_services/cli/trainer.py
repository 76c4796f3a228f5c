"""`trainer` and `forget`: the commands that train from the topics."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from tagstream.errors import InputError
from tagstream.scoring.policy import Policy
from tagstream_services.cli import model_source, options, site_options
from tagstream_services.cli.options import option
from tagstream_services.cli.service_options import service
from tagstream_services.monitoring.settings import Monitoring
from tagstream_training.settings import Settings

if TYPE_CHECKING:
    from tagstream_services.history.topics import Topics
    from tagstream_services.store.state import Run
    from tagstream_services.trainer.liveness import Patience
    from tagstream_services.trainer.recipe import Request

REJECTED = 3
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_PART = r"(\d{1,6}(?:\.\d+)?)([smhd])"


class Duration(click.ParamType):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = f"{value}s" if str(value).isdigit() else str(value)
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text))
        if not re.fullmatch(f"(?:{_PART})+", text) or not 0 < seconds <= 365 * _SECONDS["d"]:
            self.fail(f"{value!r} is not a duration such as 90s, 15m, 1h30m or 7d", param, ctx)
        return seconds


@click.command()
@site_options.history()
@site_options.sites_file
@option("--every", type=Duration(), help="Run as a service, at this interval: 15m, 6h, 1d.")
@option("--once", is_flag=True, help="Run once, for cron.")
@option("--force", is_flag=True, help="With --once: train even if nothing changed, and publish whatever the gate says.")
@option("--fresh", is_flag=True, help="With --once: refit the ranker too, however little has changed.")
@option("--accept-shrink", is_flag=True, help="With --once: train although much of the history is gone.")
@option("--accept-expiry", is_flag=True, help="Train although the broker will expire the history.")
@option(
    "--stall-seconds",
    type=click.IntRange(min=3),
    default=900,
    help="/healthz fails once a run has computed nothing for this long.",
)
@option("--run-limit", type=Duration(), default="1d", help="/healthz fails once a run has taken this long.")
@model_source.auto_precision
@options.training
@service
@click.pass_context
def trainer(
    ctx: click.Context,
    /,
    store: str | None,
    sites_file: Path | None,
    every: float | None,
    once: bool,
    stall_seconds: int,
    run_limit: float,
    auto_precision: float | None,
    settings: Settings,
    topics: "Topics",
    monitoring: Monitoring,
    **waivers: bool,
) -> None:
    """Retrain from the decisions and the catalogue, judge the result, and publish it.

    Training options that are not given stay as the live model had them.
    With --once it exits 0 (published, or nothing to do), 3 (rejected) or 1 (failed).
    """
    # A service's environment may set --every, and a run by hand beside it says --once.
    if once and ctx.get_parameter_source("every") is ParameterSource.ENVIRONMENT:
        every = None
    if once == (every is not None):
        raise click.UsageError("give either --every DURATION or --once")
    if every and (waivers["force"] or waivers["fresh"] or waivers["accept_shrink"]):
        raise click.UsageError("--force, --fresh and --accept-shrink are for one run: use them with --once")

    from tagstream_services.store.store import Store
    from tagstream_services.trainer.liveness import Patience
    from tagstream_services.trainer.recipe import Request
    from tagstream_services.trainer.service import train_every, train_once

    request = Request(settings, given_options(), auto_precision=auto_precision, **waivers)
    patience = Patience(stall_seconds, run_limit)
    if sites_file and site_options.holds("sites_file", sites_file, "store", "site"):
        runs = _train_sites(sites_file, topics, request, every, monitoring, patience)
    elif every:
        train_every(every, topics, Store(site_options.needed(store)), request, monitoring, patience)
    else:
        runs = {"": train_once(topics, Store(site_options.needed(store)), request, monitoring, patience)}
    for site, run in runs.items():
        checks = filter(None, [*run.comparisons, run.coverage])
        click.echo("\n".join([f"{site}: {run.message}" if site else run.message, *(f"  {check}" for check in checks)]))
    outcomes = {run.outcome for run in runs.values()}
    ctx.exit(1 if "failed" in outcomes else REJECTED if "rejected" in outcomes else 0)


def given_options() -> set[str]:
    context = click.get_current_context()
    return {name for name in context.params if context.get_parameter_source(name) is not ParameterSource.DEFAULT}


def _train_sites(
    path: Path, topics: "Topics", request: "Request", every: float | None, monitoring: Monitoring, patience: "Patience"
) -> dict[str, "Run"]:
    """Those with a store. A site that is pinned to a model folder has nothing to publish to."""
    from tagstream_services.history.in_kafka import KafkaTopics
    from tagstream_services.sites.file import read_sites
    from tagstream_services.trainer.child import Job
    from tagstream_services.trainer.many import train_each_every, train_each_once

    assert isinstance(topics, KafkaTopics)
    jobs = {}
    for site in read_sites(path, topics.cluster, Policy(request.auto_precision), "auto", None):
        if site.source.store and (own_topics := site.topics()):
            own_request = replace(request, auto_precision=site.policy.auto_precision)
            jobs[site.name] = Job(own_topics, site.source.store, own_request, patience)
    if not jobs:
        raise InputError(f"no site of {path} has a store, so there is nothing to train")
    if every:
        train_each_every(every, jobs, monitoring)
    return train_each_once(jobs, monitoring)


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--author", "authors", multiple=True, help="Erase every question by this author; may repeat.")
@site_options.history()
@options.cache
@options.device
@options.threads
def forget(ids: tuple[str, ...], authors: tuple[str, ...], store: str | None, topics: "Topics", **machine: Any) -> None:
    """Erase questions for good, and rebuild the live model without them."""
    if not ids and not authors:
        raise click.UsageError("give the questions' ids, or --author")

    from tagstream.events import Question
    from tagstream_services.store.store import Store
    from tagstream_services.trainer import erasure
    from tagstream_services.trainer.recipe import Request

    for question_id in ids:
        Question.parse({"id": question_id})
    opened = Store(site_options.needed(store))
    erased, rebuilt = erasure.forget(topics, opened, set(ids), set(authors), Request(Settings(**machine)))
    click.echo(f"erased {len(erased):,} question{'s' * (len(erased) != 1)}")
    click.echo(f"the live version is now {rebuilt}" if rebuilt else "the live version holds none of them")
    click.echo("`tagstream models purge` deletes the earlier versions that hold them")
