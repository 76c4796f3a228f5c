"""The kinds of evidence for a tag. Each module here that subclasses `Evidence` is one, with no other wiring."""

import pkgutil
from importlib import import_module

from tagstream.evidence.base import Evidence


def kinds() -> dict[str, type[Evidence]]:
    modules = [import_module(f"{__name__}.{module.name}").__name__ for module in pkgutil.iter_modules(__path__)]
    return dict(sorted((kind.name, kind) for kind in Evidence.__subclasses__() if kind.__module__ in modules))
