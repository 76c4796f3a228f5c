"""Progress of long work, on stderr."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress(what: str, total: int | None = None, unit: str = "questions") -> "tqdm[NoReturn]":
    """A bar that quick work never shows, and that a log file gets only now and then."""
    pause = 0.5 if sys.stderr.isatty() else 30
    return tqdm(desc=what, total=total, unit=f" {unit}", delay=max(pause, 2), mininterval=pause, leave=False)
