"""The model folder: its manifest, its checksums, and writing it all at once."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import BaseModel, StringConstraints, ValidationError

from tagstream.errors import ModelError
from tagstream.events import describe

FORMAT = 1
MANIFEST = "manifest.json"

# No part may begin with a dot, so a path cannot leave the folder.
RelativePath = Annotated[str, StringConstraints(pattern=r"^[\w-][\w.-]*(/[\w-][\w.-]*)*$")]
# Arrays, and ONNX graphs as bytes, by name.
Weights: TypeAlias = Mapping[str, Any]


class EncoderInfo(BaseModel):
    name: str
    fingerprint: str
    width: int
    # The transformer reads the title, within these bounds. With 0 there is no transformer.
    least_tokens: int
    max_tokens: int
    # The token table reads so many of the title and of the body. With 0 there is no table.
    table_tokens: int


class Manifest(BaseModel):
    format: int = FORMAT
    version: str
    created_at: datetime
    preset: str
    encoder: EncoderInfo
    language: str
    evidence: list[str]
    questions: int
    tags: int
    facets: int
    epochs: int
    max_tags: int
    target_precision: float
    auto_threshold: float | None
    doubt_threshold: float
    ranker_questions: int
    validation: dict[str, float]
    files: dict[RelativePath, str]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksums(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
    return {path.relative_to(folder).as_posix(): checksum(path) for path in files}


def read_manifest(folder: Path) -> Manifest:
    path = Path(folder) / MANIFEST
    if not path.is_file():
        raise ModelError(f"{folder} is not a model folder: it has no {MANIFEST}")
    try:
        fields = json.loads(path.read_bytes())
        if isinstance(fields, dict) and fields.get("format", FORMAT) != FORMAT:
            raise ModelError(f"{folder} has format {fields['format']!r}; this tagstream reads {FORMAT}: upgrade it")
        return Manifest.model_validate(fields)
    except ValueError as error:
        cause = describe(error) if isinstance(error, ValidationError) else "it is not JSON"
        raise ModelError(f"{path} is damaged: {cause}") from None


def verify(folder: Path, under: str = "") -> Manifest:
    """Check the files that the manifest lists, or only those whose path begins with `under`."""
    manifest = read_manifest(folder)
    for name, expected in manifest.files.items():
        path = Path(folder) / name
        if not name.startswith(under):
            continue
        if not path.resolve().is_relative_to(Path(folder).resolve()):
            raise ModelError(f"{path} is a link that leads out of the model folder")
        if not path.is_file():
            raise ModelError(f"{path} is missing")
        if checksum(path) != expected:
            raise ModelError(f"{path} is damaged: its checksum is not the manifest's")
    return manifest


def listed(folder: Path, manifest: Manifest, name: str) -> Path:
    """A file's path, if a checksum covers it."""
    if name not in manifest.files:
        raise ModelError(f"{folder / MANIFEST} does not list {name}")
    return folder / name


def read_weights(folder: Path, manifest: Manifest, part: str) -> Weights:
    paths = [folder / name for name in manifest.files if name.startswith(f"{part}/")]
    return {path.stem: path.read_bytes() if path.suffix == ".onnx" else read_array(path) for path in paths}


def read_array(path: Path) -> Any:
    try:
        return np.load(path, allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise ModelError(f"{path} is not a plain array: {error}") from None


def question_ids(folder: Path) -> list[str]:
    """The ids of the questions that a model was trained on."""
    return [raw.decode() for raw in read_array(Path(folder) / "history" / "ids.npy").tolist()]


def write_weights(folder: Path, weights: Weights) -> None:
    for name, value in weights.items():
        folder.mkdir(parents=True, exist_ok=True)
        if isinstance(value, bytes):
            (folder / f"{name}.onnx").write_bytes(value)
        else:
            np.save(folder / f"{name}.npy", value, allow_pickle=False)


def check_replaceable(folder: Path) -> None:
    """Only a model is ever replaced, and only if nothing else is kept in its folder."""
    if not folder.exists():
        return
    held = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}
    own = {MANIFEST, *read_manifest(folder).files} if MANIFEST in held else set()
    if strangers := sorted(name for name in held - own if Path(name).name != ".DS_Store"):
        raise ModelError(f"{folder} holds {strangers[0]}, which is no part of a model: choose another folder")


@contextmanager
def written_then_renamed(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block succeeds."""
    folder = folder.resolve()
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:8]}")
    old = draft.with_name(f"{draft.name}.old")
    draft.mkdir(parents=True)
    try:
        yield draft
        if folder.exists():
            folder.rename(old)
        draft.rename(folder)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
