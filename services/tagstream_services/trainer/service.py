"""The trainer as a process: one run, or one at every interval."""

import logging
import signal
import time
from contextlib import suppress
from types import FrameType
from typing import NoReturn

from tagstream.errors import DeviceError
from tagstream_services.history.topics import Topics
from tagstream_services.live.memory import release_memory
from tagstream_services.monitoring import metrics
from tagstream_services.monitoring.server import Monitoring, monitored
from tagstream_services.store.export import export
from tagstream_services.store.objects import StoreError
from tagstream_services.store.state import Run
from tagstream_services.store.store import Store
from tagstream_services.trainer.liveness import Liveness, Patience
from tagstream_services.trainer.recipe import Request
from tagstream_services.trainer.run import run_once

log = logging.getLogger(__name__)

# A broker that was down at start-up should not cost a daily trainer its day.
RETRY_SECONDS = 10.0


def train_once(topics: Topics, store: Store, request: Request, monitoring: Monitoring, patience: Patience) -> Run:
    exit_on_termination(128 + signal.SIGTERM)
    with Liveness(patience) as liveness, monitored("trainer", monitoring, liveness.health), liveness.watching_a_run():
        return run_and_report(topics, store, request)


def train_every(
    interval: float, topics: Topics, store: Store, request: Request, monitoring: Monitoring, patience: Patience
) -> NoReturn:
    exit_on_termination(0)
    with Liveness(patience) as liveness, monitored("trainer", monitoring, liveness.health):
        pause = RETRY_SECONDS
        while True:
            due = time.monotonic() + interval
            try:
                with liveness.watching_a_run():
                    run_and_report(topics, store, request)
                pause = RETRY_SECONDS
            except (ModuleNotFoundError, DeviceError):
                raise  # No later run would mend an installation.
            except Exception as error:  # The live model is untouched, and the next run may succeed.
                log.exception("the run failed")
                metrics.ERRORS.labels("trainer", type(error).__name__).inc()
                due = time.monotonic() + min(interval, pause)
                pause = min(interval, 2 * pause)
            release_memory()
            time.sleep(max(0, due - time.monotonic()))


def run_and_report(topics: Topics, store: Store, request: Request) -> Run:
    export(store.state())
    try:
        run = run_once(topics, store, request)
    finally:
        with suppress(StoreError):
            export(store.state())
    for comparison in run.comparisons:
        log.info("%s: %s", "passed" if comparison.passed else "FAILED", comparison)
    log.info(
        run.message, extra={"outcome": run.outcome, "model_version": run.version, "seconds": round(run.seconds, 1)}
    )
    return run


def exit_on_termination(code: int) -> None:
    """Stopping is safe at any point. An exception, unlike the default, also removes the scratch folders."""

    def leave(_signal: int, _frame: FrameType | None) -> None:
        raise SystemExit(code)

    signal.signal(signal.SIGTERM, leave)
