"""A run of the trainer in a process of its own, so that its memory goes back, and its death is only a failed run."""

import json
import logging
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from tagstream_services.history.topics import Topics
from tagstream_services.monitoring import metrics
from tagstream_services.store.objects import StoreError
from tagstream_services.store.state import Run
from tagstream_services.store.store import Store
from tagstream_services.trainer.liveness import Patience
from tagstream_services.trainer.recipe import Request

log = logging.getLogger(__name__)

# The loggers whose lines say how far a training has got, and nothing of a site's questions.
PROGRESS_LOGGERS = ("tagstream_training.", "tagstream.progress")
# The child's exit code when a run has stalled, or has passed its limit.
OVERDUE = 75


@dataclass(frozen=True)
class Job:
    topics: Topics
    store: str
    request: Request
    patience: Patience
    # Whether it gives way to every other process, for the processor and for memory.
    yields: bool = False


def run_in_child(job: Job, on_progress: Callable[[str], None] = lambda _: None) -> Run:
    """It raises nothing for a run that fails. The child ends when this process does."""
    command, started = (
        [sys.executable, "-P", "-m", "tagstream_services.trainer.launch", *["--yield"] * job.yields],
        time.monotonic(),
    )
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdin
        assert child.stdout
        assert child.stderr
        try:
            with suppress(BrokenPipeError):
                pickle.dump(job, child.stdin)
                child.stdin.flush()
            for line in child.stderr:
                _log_again(line, on_progress)
            reported = child.stdout.read()
            child.wait()
        finally:
            child.kill()
    if child.returncode == 0:
        run = Run.model_validate_json(reported)
    else:
        run = Run(outcome="failed", message=_cause_of_death(child.returncode), seconds=time.monotonic() - started)
        log.error(run.message)
        with suppress(StoreError):
            Store(job.store).update(lambda state: state.record(run))
    if run.outcome == "failed":
        metrics.ERRORS.labels("trainer", "run").inc()
    return run


def _log_again(line: bytes, on_progress: Callable[[str], None]) -> None:
    """In this process's format, and under its site."""
    try:
        fields = json.loads(line)
        name, level, message = (fields.pop(field) for field in ("logger", "level", "message"))
    except (ValueError, AttributeError, TypeError, KeyError):
        log.warning("the trainer wrote: %s", line.decode(errors="replace").strip()[:300])
        return
    extra = {field: value for field, value in fields.items() if field not in ("time", "service")}
    logging.getLogger(name).log(logging.getLevelNamesMapping()[level.upper()], "%s", message, extra=extra)
    if level == "info" and name.startswith(PROGRESS_LOGGERS):
        on_progress(message)


def _cause_of_death(code: int) -> str:
    if code == OVERDUE:
        return "the trainer was stopped, because it had stalled or run past its limit"
    if code < 0:
        return f"the trainer was killed by signal {-code}, perhaps for want of memory"
    return f"the trainer exited with code {code}"
