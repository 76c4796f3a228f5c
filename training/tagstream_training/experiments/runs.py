"""Finished runs on disk, one file each, so that an experiment resumes where it stopped."""

from dataclasses import asdict
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from tagstream.errors import InputError
from tagstream_training.experiments.sizes import Sizes
from tagstream_training.experiments.task import Task

Record = TypeVar("Record", bound=BaseModel)


class Setup(BaseModel):
    sizes: Sizes
    # Of the questions, the tags and any word vectors.
    digest: str


class Run(BaseModel):
    method: str
    seed: int
    setting: float
    # Validation nDCG@5 of each value tried. Only the first seed tries several.
    trials: list[tuple[float, float]]
    curve: list[tuple[float, float]]
    # Run times, parameters, and the method's own.
    figures: dict[str, float]
    # By probe, then by question.
    ranked: dict[str, list[list[str]]]


class Runs:
    """Those of one paper on one site."""

    def __init__(self, out: Path, paper: str, site: str) -> None:
        self.folder = out / "runs" / paper / site

    @classmethod
    def under(cls, out: Path, paper: str) -> list["Runs"]:
        return [cls(out, paper, path.parent.name) for path in sorted((out / "runs" / paper).glob("*/setup.json"))]

    def begin(self, setup: Setup) -> None:
        """Refuses to mix runs that could not be compared."""
        path = self.folder / "setup.json"
        if not path.exists():
            _write(path, setup)
        elif (earlier := self.setup()) != setup:
            then, now = asdict(earlier.sizes), asdict(setup.sizes)
            differing = {f"--{name.replace('_', '-')}": value for name, value in then.items() if value != now[name]}
            other = [f"no {flag}" if value is None else f"{flag} {value}" for flag, value in differing.items()]
            raise InputError(
                f"{self.folder} holds runs with {', '.join(other) or 'other data'}: name another --out, or delete it"
            )

    def save_task(self, task: Task) -> None:
        _write(self.folder / task.split / "task.json", task)

    def find(self, split: str, method: str, seed: int) -> Run | None:
        path = self._path(split, method, seed)
        return _read(path, Run) if path.exists() else None

    def save(self, split: str, run: Run) -> None:
        _write(self._path(split, run.method, run.seed), run)

    def setup(self) -> Setup:
        return _read(self.folder / "setup.json", Setup)

    def task(self, split: str) -> Task:
        return _read(self.folder / split / "task.json", Task)

    def finished(self, split: str) -> dict[str, list[Run]]:
        """By method, in order of seed."""
        runs: dict[str, list[Run]] = {}
        for run in sorted((_read(p, Run) for p in (self.folder / split).glob("*.seed*.json")), key=lambda r: r.seed):
            runs.setdefault(run.method, []).append(run)
        return runs

    def _path(self, split: str, method: str, seed: int) -> Path:
        return self.folder / split / f"{quote(method.replace(' ', '_'), safe='')}.seed{seed}.json"


def _write(path: Path, record: BaseModel) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(record.model_dump_json(), encoding="utf-8")
    draft.replace(path)


def _read(path: Path, kind: type[Record]) -> Record:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(f"{path} is damaged: delete it, and it will be made again") from None
