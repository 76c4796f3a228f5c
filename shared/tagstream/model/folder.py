"""A model's folder on disk: reading only what its checksums cover, and writing it all at once."""

import hashlib
import shutil
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tagstream import disk
from tagstream.compute.weights import Weights, read_weights
from tagstream.errors import ModelError
from tagstream.model.layout import MANIFEST
from tagstream.model.manifest import read_manifest

CHECKING_THREADS = 4


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksums(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
    return {path.relative_to(folder).as_posix(): checksum(path) for path in files}


class CheckedFolder:
    """A folder whose files match its manifest. With `under`, only that part is checked, and only it can be read."""

    def __init__(self, path: Path, under: str = "") -> None:
        self.path = path
        self.manifest = read_manifest(path)
        self._names = [name for name in self.manifest.files if name.startswith(under)]
        # Hashing lets other threads run.
        with ThreadPoolExecutor(CHECKING_THREADS) as threads:
            list(threads.map(self._check, self._names))

    def _check(self, name: str) -> None:
        file = self.path / name
        if not file.resolve().is_relative_to(self.path.resolve()):
            raise ModelError(f"{file} is a link that leads out of the model folder")
        if not file.is_file():
            raise ModelError(f"{file} is missing")
        if checksum(file) != self.manifest.files[name]:
            raise ModelError(f"{file} is damaged: its checksum is not the manifest's")

    def file(self, name: str) -> Path:
        if name not in self._names:
            raise ModelError(f"{self.path / MANIFEST} does not list {name}")
        return self.path / name

    def weights(self, part: str) -> Weights:
        return read_weights(self.path / name for name in self._names if name.startswith(part))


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
    """Yield an empty folder that takes the place of `folder` if the block succeeds, once it is on the disk."""
    folder = folder.resolve()
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:8]}")
    old = draft.with_name(f"{draft.name}.old")
    disk.make_folder(draft)
    try:
        yield draft
        _seal(draft)
        if folder.exists():
            folder.rename(old)
        draft.rename(folder)
        disk.sync_folder(folder.parent)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _seal(draft: Path) -> None:
    for path in [*draft.rglob("*"), draft]:
        disk.close_to_others(path)
        if path.is_dir():
            disk.sync_folder(path)
        else:
            disk.sync_file(path)
