"""The kinds of evidence for a tag. Each module here that subclasses `Evidence` is one, with no other wiring."""

import pkgutil
from importlib import import_module

from tagstream.evidence.base import Evidence


def kinds() -> dict[str, type[Evidence]]:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {kind.name: kind for kind in sorted(Evidence.__subclasses__(), key=lambda kind: kind.name)}
