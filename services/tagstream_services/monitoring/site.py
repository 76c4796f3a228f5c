"""The site that a thread or task is working for, which its metrics and log lines name."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Empty in a process whose one site has no name. A task inherits it; a thread must be given a copy of the context.
current_site = ContextVar("site", default="")


@contextmanager
def working_for(site: str) -> Iterator[None]:
    token = current_site.set(site)
    try:
        yield
    finally:
        current_site.reset(token)
