"""The process that `child.py` starts. It reads its job from stdin, logs to stderr, and writes its run to stdout."""

import logging
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

PROGRESS_SECONDS = 3


def _give_way() -> None:
    if sys.platform != "win32":
        os.nice(19)
    if sys.platform == "linux":
        # A sandbox may allow neither.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")


def _exit_with_parent() -> None:
    # Not through sys.stdin, whose lock the interpreter wants at its exit.
    os.read(0, 1)
    os._exit(1)


def _exit_once(is_overdue: Callable[[], object], code: int) -> None:
    while not is_overdue():
        time.sleep(1)
    os._exit(code)


def _main() -> None:
    # Before the imports, which take seconds and start threads.
    if "--yield" in sys.argv:
        _give_way()
    # Ctrl-C reaches both processes, and is the parent's to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from tagstream import progress
    from tagstream_services.monitoring.logs import describe_error, set_up_logs
    from tagstream_services.store.state import Run
    from tagstream_services.store.store import Store
    from tagstream_services.trainer.child import OVERDUE, Job
    from tagstream_services.trainer.liveness import Liveness
    from tagstream_services.trainer.service import run_and_report

    job: Job = pickle.load(sys.stdin.buffer)
    set_up_logs("trainer")
    progress.LOG_SECONDS = PROGRESS_SECONDS
    with Liveness(job.patience) as liveness, liveness.watching_a_run():
        threading.Thread(target=_exit_with_parent, daemon=True).start()
        threading.Thread(target=_exit_once, args=[liveness.health.failing, OVERDUE], daemon=True).start()
        try:
            run = run_and_report(job.topics, Store(job.store), job.request)
        except Exception as error:
            logging.getLogger(__package__).exception("the run failed")
            run = Run(outcome="failed", message=describe_error(error))
    # A pipe holds this much, so the parent can read it after the log has ended.
    sys.stdout.write(run.model_copy(update={"message": run.message[:2000]}).model_dump_json())


if __name__ == "__main__":
    _main()
