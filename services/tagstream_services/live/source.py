"""Where a service's model comes from."""

from dataclasses import dataclass
from pathlib import Path

from tagstream.errors import InputError


@dataclass(frozen=True)
class ModelSource:
    model: Path | None = None
    store: str | None = None
    version: str | None = None
    device: str = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        if (self.model is None) == (self.store is None):
            raise InputError("give either --model DIR, to pin a model, or --store URL, to follow the published one")
        if self.version and not self.store:
            raise InputError("--model-version names a version in a store: give --store URL")
