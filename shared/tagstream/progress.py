"""Progress of long work, on stderr."""

import io
import logging
import sys
from typing import NoReturn

from tqdm import tqdm

log = logging.getLogger(__name__)

LOG_SECONDS = 30


class _AsLogLines(io.StringIO):
    def write(self, text: str) -> int:
        if text.strip():
            log.info("%s", text.strip())
        return len(text)


def progress(what: str, total: int | None = None, unit: str = "questions") -> "tqdm[NoReturn]":
    """A bar that quick work never shows. Off a terminal, it is a log line now and then."""
    # A width of 0 leaves the figures and drops the bar.
    pause, file, width = (0.5, sys.stderr, None) if sys.stderr.isatty() else (LOG_SECONDS, _AsLogLines(), 0)
    delay = max(pause, 2)
    return tqdm(
        desc=what, total=total, unit=f" {unit}", file=file, ncols=width, delay=delay, mininterval=pause, leave=False
    )
