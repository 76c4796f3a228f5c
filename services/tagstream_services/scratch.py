"""Temporary folders for models and their data, which a killed process does not leave behind for good."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = "tagstream-scratch-"


@contextmanager
def scratch() -> Iterator[Path]:
    _remove_abandoned()
    with tempfile.TemporaryDirectory(prefix=PREFIX) as name, Path(name, ".claim").open("w") as claim:
        # The kernel drops the lock however the process ends. Named last, it is never seen unlocked before that.
        fcntl.flock(claim, fcntl.LOCK_EX)
        Path(name, ".claim").rename(Path(name, ".lock"))
        yield Path(name)


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError), (folder / ".lock").open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)
