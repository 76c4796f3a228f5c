"""A thread that lasts as long as a `with` block."""

import threading
from abc import ABC, abstractmethod
from contextvars import copy_context
from typing import Self


class Background(ABC):
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._thread = threading.Thread(
            target=copy_context().run, args=[self.run], name=type(self).__name__, daemon=True
        )

    @abstractmethod
    def run(self) -> None:
        """Work until `stopping` is set. Nothing restarts it, so it must outlive any failure."""

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        # It may be waiting on a server that is gone, which must not hold up a shutdown for long.
        self._thread.join(timeout=10)
