"""The trainer for several sites. They take turns, each in a child process, so that no failure reaches the next."""

import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NoReturn

from tagstream.errors import TagstreamError
from tagstream_services.monitoring.health import Health
from tagstream_services.monitoring.server import Monitoring, monitored
from tagstream_services.monitoring.site import working_for
from tagstream_services.store.export import export
from tagstream_services.store.state import Run
from tagstream_services.store.store import Store
from tagstream_services.trainer.child import Job, run_in_child
from tagstream_services.trainer.service import RETRY_SECONDS, exit_on_termination


def train_each_once(jobs: Mapping[str, Job], monitoring: Monitoring) -> dict[str, Run]:
    exit_on_termination(128 + signal.SIGTERM)
    with monitored("trainer", monitoring, _health(jobs)):
        return {site: _run(site, job) for site, job in jobs.items()}


def train_each_every(interval: float, jobs: Mapping[str, Job], monitoring: Monitoring) -> NoReturn:
    exit_on_termination(0)
    due, pauses = dict.fromkeys(jobs, 0.0), dict.fromkeys(jobs, RETRY_SECONDS)
    with monitored("trainer", monitoring, _health(jobs)):
        while True:
            site = min(due, key=due.__getitem__)
            time.sleep(max(0, due[site] - time.monotonic()))
            due[site] = time.monotonic() + interval
            if _run(site, jobs[site]).outcome == "failed":
                due[site] = time.monotonic() + min(interval, pauses[site])
                pauses[site] = min(interval, 2 * pauses[site])
            else:
                pauses[site] = RETRY_SECONDS


def _health(jobs: Mapping[str, Job]) -> Health:
    """It has no checks: a child that hangs ends itself."""
    health = Health()
    health.sites = {site: Health() for site in jobs}
    return health


def _run(site: str, job: Job) -> Run:
    with working_for(site):
        run = run_in_child(job)
        with suppress(TagstreamError):
            export(Store(job.store).state())
    return run
