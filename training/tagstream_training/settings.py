"""What a user may choose about training, and the presets that choose the rest."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from tagstream.errors import InputError
from tagstream_training.trmfg.hyperparameters import PAPER, QUICK, Network

ENGLISH_ENCODER = "ibm-granite/granite-embedding-30m-english"
MULTILINGUAL_ENCODER = "ibm-granite/granite-embedding-107m-multilingual"
SECOND_ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
PAPER_ENCODER = "FacebookAI/roberta-base"
MULTILINGUAL_ROBERTA = "FacebookAI/xlm-roberta-base"
# A hub's main branch can change at any time.
PINNED_REVISIONS = {
    ENGLISH_ENCODER: "9b5b096411652ec1189c68fcfb90d0a82c5b45af",
    MULTILINGUAL_ENCODER: "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    SECOND_ENGLISH_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    PAPER_ENCODER: "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    MULTILINGUAL_ROBERTA: "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
}
# See `EncoderInfo`.
TAG_PROMPTS = {ENGLISH_ENCODER: "question about "}
SECOND_VIEWS = {ENGLISH_ENCODER: SECOND_ENGLISH_ENCODER}
TABLE_WEIGHTS = (0.1, 0.35)
PASTED_CHARS = 100
LARGE_HISTORY = 5000


@dataclass(frozen=True)
class Preset:
    # None chooses by the history's language.
    encoder: str | None = None
    # See `EncoderInfo`.
    least_tokens: int = 28
    max_tokens: int = 28
    table_tokens: int = 384
    # Whether a second transformer reads the same tokens, for an encoder in `SECOND_VIEWS`.
    second_view: bool = False
    # None is every kind.
    evidence: tuple[str, ...] | None = None
    left_out: tuple[str, ...] = ("second_view",)
    network: Network = field(default_factory=Network)

    def network_for(self, questions: int) -> Network:
        return QUICK if self.evidence is None and questions > LARGE_HISTORY else self.network

    @property
    def token_budget(self) -> tuple[int, int, int]:
        return self.least_tokens, self.max_tokens, self.table_tokens


PRESETS = {
    "default": Preset(),
    "fast": Preset(least_tokens=0, max_tokens=0, left_out=("like_words", "second_view")),
    "best": Preset(least_tokens=64, max_tokens=64, second_view=True, left_out=()),
    "trmfg": Preset(evidence=("graph",)),
    "paper": Preset(
        encoder=PAPER_ENCODER,
        least_tokens=128,
        max_tokens=128,
        table_tokens=0,
        evidence=("graph",),
        network=PAPER,
    ),
}


def default_cache() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("TAGSTREAM_CACHE") or shared / "tagstream")


@dataclass(frozen=True)
class Settings:
    preset: str = "default"
    # A hub name or NAME@REVISION, a transformers folder or a model folder. None chooses by the history's language.
    encoder: str | None = None
    seed: int = 0
    precision: float = 0.9
    max_tags: int = 5
    epochs: int | None = None
    device: str = "auto"
    threads: int | None = None
    cache: Path = field(default_factory=default_cache)

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise InputError(f"the preset must be one of {', '.join(PRESETS)}, not {self.preset!r}")
        if not 0 < self.precision < 1:
            raise InputError(f"the target precision must be between 0 and 1, not {self.precision}")
