"""The store's state: one JSON document that names the live version and describes the others."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from tagstream.events import describe
from tagstream.model import layout
from tagstream.model.manifest import RelativePath
from tagstream_services.store.objects import StoreError

# Covers the layout, this document and each version's data. A model folder has a format of its own.
FORMAT = 1
KEPT_ACCEPTED = 5
KEPT_REJECTED = 2
KEPT_RUNS = 20
# Among a version's files: its model folder, and the part of that which versions share.
MODEL = "model/"
ENCODER = MODEL + layout.ENCODER

Verdict = Literal["accepted", "rejected", "forced", "rebuilt", "manual"]
Outcome = Literal["published", "rejected", "unchanged", "pinned", "superseded", "failed"]
StoreFolder = Annotated[str, StringConstraints(pattern=r"^(versions|encoders)/[\w-]+$")]


def now() -> datetime:
    return datetime.now(UTC)


class Comparison(BaseModel):
    """A candidate's nDCG@5 on one slice, beside its rival's. On `arrivals` it is the live model's, beside its usual."""

    slice: Literal["newest", "older", "seen", "arrivals"]
    rival: Literal["live", "popularity", "usual"]
    questions: int
    ndcg: float
    rival_ndcg: float
    margin: float = Field(description="The least lead over the rival that passes; negative where it may trail.")
    passed: bool

    @property
    def model(self) -> str:
        return "live" if self.slice == "arrivals" else "candidate"

    def __str__(self) -> str:
        return (
            f"{self.slice} slice, {self.questions} questions: nDCG@5 {self.model} {self.ndcg:.3f}, "
            f"{self.rival} {self.rival_ndcg:.3f}, needs {max(0, self.rival_ndcg + self.margin):.3f}"
        )


class Coverage(BaseModel):
    """On how many of the gate's questions each model applies a tag, and how often rightly."""

    questions: int
    covered: int
    live_covered: int
    precision: float | None
    live_precision: float | None
    passed: bool

    def __str__(self) -> str:
        def precision(share: float | None) -> str:
            return "" if share is None else f" at a precision of {share:.3f}"

        return (
            f"auto_apply, {self.questions} questions: candidate covers {self.covered}{precision(self.precision)}, "
            f"live {self.live_covered}{precision(self.live_precision)}"
        )


class Suspension(BaseModel):
    """A tag that the live guard keeps from being applied, and its verdicts since it began to fail."""

    since: datetime = Field(default_factory=now)
    verdicts: int
    right: int
    binding: bool = Field(True, description="False while the live model would not apply the tag anyway.")


class Recipe(BaseModel):
    """The training options that shape a model."""

    preset: str
    encoder: str | None = None
    seed: int = 0
    precision: float
    max_tags: int
    epochs: int | None = None


class Version(BaseModel):
    name: str
    created_at: datetime = Field(default_factory=now)
    verdict: Verdict
    parent: str | None = Field(None, description="Where a rollback leads.")
    questions: int
    tags: int
    encoder: str
    recipe: Recipe
    digest: str | None = Field(None, description="Of the history and recipe that the trainer made it from.")
    validation: dict[str, float] = {}
    comparisons: list[Comparison] = []
    coverage: Coverage | None = None
    folder: StoreFolder
    encoder_folder: StoreFolder
    files: dict[RelativePath, str] = Field(description="SHA-256 by path, under model/ and data/.")

    def location(self, path: str) -> str:
        if path.startswith(ENCODER):
            return f"{self.encoder_folder}/{path.removeprefix(ENCODER)}"
        return f"{self.folder}/{path}"

    def under(self, prefix: str) -> dict[str, str]:
        return {path: checksum for path, checksum in self.files.items() if path.startswith(prefix)}


class Run(BaseModel):
    finished_at: datetime = Field(default_factory=now)
    outcome: Outcome
    message: str
    seconds: float = 0
    decisions: int = 0
    version: str | None = None
    digest: str | None = None
    comparisons: list[Comparison] = []
    coverage: Coverage | None = None


class Quality(BaseModel):
    """What the site did with one version's suggestions, as counts."""

    decisions: int = 0
    accepted: int = 0
    suggested_tags: int = 0
    kept_tags: int = 0
    final_tags: int = 0
    withheld_tags: int = 0
    withheld_right: int = 0

    def shares(self) -> dict[str, float]:
        counts = {
            "acceptance": (self.accepted, self.decisions),
            "precision": (self.kept_tags, self.suggested_tags),
            "recall": (self.kept_tags, self.final_tags),
            "auto_precision": (self.withheld_right, self.withheld_tags),
        }
        return {measure: part / whole for measure, (part, whole) in counts.items() if whole}


class State(BaseModel):
    format: int = FORMAT
    live: str | None = None
    pinned: bool = False
    versions: list[Version] = Field([], description="Oldest first.")
    sweeps: int = Field(0, description="Rises before files are deleted, so that an upload in flight starts again.")
    erased: list[str] = Field([], description="Ids that no model may learn from again.")
    runs: list[Run] = Field([], description="The last few, oldest first.")
    run_counts: dict[Outcome, int] = {}
    succeeded_at: datetime | None = Field(None, description="The last run after which the live model was up to date.")
    refused: Run | None = Field(None, description="The last rejection since the live version changed.")
    quality: dict[str, Quality] = {}
    suspended: dict[str, Suspension] = {}
    would_apply: dict[str, list[str]] = Field({}, description="By tag, the recent decisions on which it was sure.")
    dead_lettered: dict[str, tuple[int, int]] = Field({}, description="The highest offset and timestamp, by topic.")

    @classmethod
    def parse(cls, content: bytes, where: str) -> Self:
        try:
            fields = json.loads(content)
            if isinstance(fields, dict) and fields.get("format") != FORMAT:
                raise StoreError(f"{where} has format {fields.get('format')!r}; this tagstream reads {FORMAT}")
            return cls.model_validate(fields)
        except ValueError as error:
            cause = describe(error) if isinstance(error, ValidationError) else "it is not JSON"
            raise StoreError(f"{where} is damaged ({cause}): delete it, and the state before it applies") from None

    def restrictions(self) -> dict[str, Any]:
        """The fields of a `Policy` that the store decides."""
        return {"suspended": frozenset(self.suspended), "erased": frozenset(self.erased)}

    def find(self, name: str | None) -> Version | None:
        return next((version for version in self.versions if version.name == name), None)

    def named(self, name: str) -> Version:
        if version := self.find(name):
            return version
        raise StoreError(f"the store has no version {name!r}: `tagstream models list` shows those that it has")

    def live_version(self) -> Version | None:
        return self.named(self.live) if self.live else None

    def make_live(self, name: str) -> None:
        self.live = self.named(name).name
        self.refused = None

    def prune(self) -> None:
        rejected = [version.name for version in self.versions if version.verdict == "rejected"]
        accepted = [version.name for version in self.versions if version.verdict != "rejected"]
        live = self.live_version()
        kept = {*rejected[-KEPT_REJECTED:], *accepted[-KEPT_ACCEPTED:], self.live, live.parent if live else None}
        self.versions = [version for version in self.versions if version.name in kept]

    def record(self, run: Run) -> None:
        self.runs = [*self.runs, run][-KEPT_RUNS:]
        self.run_counts[run.outcome] = self.run_counts.get(run.outcome, 0) + 1
        if run.outcome == "rejected":
            self.refused = run
        if run.outcome == "published" or (run.outcome == "unchanged" and not self.refused):
            self.succeeded_at = run.finished_at
