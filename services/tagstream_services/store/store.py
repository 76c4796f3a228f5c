"""Reading and changing a store. Any number of processes may do so at once, and die at any point.

A change writes the next numbered state, which only one writer can create. A version's files are
uploaded to folders of their own before any state names them, and deleted after none does.
"""

import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tagstream import disk
from tagstream.errors import ModelError
from tagstream.model.folder import checksum
from tagstream_services.scratch import scratch
from tagstream_services.store.objects import MissingObjectError, Objects, StoreError
from tagstream_services.store.state import ENCODER, MODEL, State, Version

KEPT_STATES = 20
ATTEMPTS = 5
_STATE = re.compile(r"state/(\d{12})\.json")
_OWN_FOLDER = re.compile(r"(versions|encoders)/[\w-]+-[0-9a-f]{12}")

Change = Callable[[State], None]


class SweptError(StoreError):
    """Another process deleted unlisted files while these were being uploaded."""


def new_folder(kind: str, label: str) -> str:
    return f"{kind}/{re.sub(r'[^0-9A-Za-z]+', '-', label)[:40]}-{uuid.uuid4().hex[:12]}"


class Store:
    def __init__(self, url: str) -> None:
        self.url = url
        self._objects = Objects(url)

    def generation(self) -> int:
        """The number of the present state, and 0 in an empty store. It costs one listing."""
        return max(self._generations(), default=0)

    def state(self, generation: int | None = None) -> State:
        generation = self.generation() if generation is None else generation
        if not generation:
            return State()
        name = _state_name(generation)
        return State.parse(b"".join(self._objects.read(name)), f"{self.url}/{name}")

    def update(self, change: Change) -> State:
        """Apply `change` to the present state, again if another writer comes first. It may raise to refuse."""
        while True:
            generation = self.generation()
            state = self.state(generation)
            change(state)
            name, content = _state_name(generation + 1), state.model_dump_json().encode()
            # A request that timed out and was repeated finds its own object there.
            if not self._objects.create(name, content) and b"".join(self._objects.read(name)) != content:
                continue
            generations = self._generations()
            # After a long stall the number may be free only because that state has been deleted since.
            if generations[-1] - generation > KEPT_STATES:
                continue
            for old in generations[:-KEPT_STATES]:
                self._objects.delete(_state_name(old))
            return state

    def update_and_sweep(self, change: Change) -> State:
        """Update, then delete every version's and encoder's folder that the new state does not name."""
        found = [*self._objects.names("versions"), *self._objects.names("encoders")]

        def change_and_warn_uploads(state: State) -> None:
            change(state)
            state.sweeps += 1

        state = self.update(change_and_warn_uploads)
        self._delete_unnamed(state, found)
        return state

    def _delete_unnamed(self, state: State, folders: list[str]) -> None:
        used = {folder for version in state.versions for folder in (version.folder, version.encoder_folder)}
        for folder in folders:
            if folder not in used and _OWN_FOLDER.fullmatch(folder):
                self._objects.delete_folder(folder)

    @contextmanager
    def _discarded_on_error(self, version: Version) -> Iterator[None]:
        """Never around the writing of a state: one that seems to have failed may yet arrive, and name the files."""
        try:
            yield
        except Exception:
            with suppress(StoreError):
                self._delete_unnamed(self.state(), [version.folder, version.encoder_folder])
            raise

    def add(self, version: Version, sources: dict[str, Path], change: Change) -> State:
        """Upload a version's files, then list it and apply `change` in one step."""
        for _ in range(ATTEMPTS - 1):
            try:
                return self._add(version, sources, change)
            except SweptError:
                continue
        return self._add(version, sources, change)

    def _add(self, version: Version, sources: dict[str, Path], change: Change) -> State:
        before = self.state()
        shared = self._same_encoder(before, version)
        version.folder = new_folder("versions", version.name)
        version.encoder_folder = shared or new_folder("encoders", version.encoder.rpartition("/")[2])

        def check_unswept(state: State) -> None:
            if state.sweeps != before.sweeps:
                raise SweptError(f"other processes keep changing the store {self.url}: try again")

        @self._discarded_on_error(version)
        def commit(state: State) -> None:
            # A version is named for its content, so training can arrive at one that is here already.
            if (same := state.find(version.name)) and version.parent == version.name:
                version.parent = same.parent
            state.versions = [*(other for other in state.versions if other.name != version.name), version]
            change(state)
            check_unswept(state)
            state.prune()

        try:
            with self._discarded_on_error(version):
                for path, source in sources.items():
                    if not (shared and path.startswith(ENCODER)):
                        self._objects.write(version.location(path), source)
        except StoreError:
            check_unswept(self.state())
            raise
        return self.update_and_sweep(commit)

    def _same_encoder(self, state: State, version: Version) -> str | None:
        """A folder that holds this version's encoder, undamaged."""
        for other in reversed(state.versions):
            if other.under(ENCODER) == version.under(ENCODER):
                try:
                    self.verify(other, ENCODER)
                except ModelError:
                    return None
                return other.encoder_folder
        return None

    def read(self, version: Version, path: str) -> Iterator[bytes]:
        """A file's content. The end is reached only if it has the checksum that it was published with."""
        digest = hashlib.sha256()
        try:
            for chunk in self._objects.read(version.location(path)):
                digest.update(chunk)
                yield chunk
        except MissingObjectError:
            raise ModelError(f"version {version.name} in {self.url} is damaged: {path} is missing") from None
        if digest.hexdigest() != version.files[path]:
            raise ModelError(f"version {version.name} in {self.url} is damaged: {path} has a wrong checksum")

    def verify(self, version: Version, under: str = "") -> None:
        for path in version.under(under):
            for _ in self.read(version, path):
                pass

    def fetch(self, version: Version, folder: Path, under: tuple[str, ...] = (MODEL,)) -> Path:
        """Make `folder`/model this version's model folder, and download only the files that differ."""
        wanted = {path: expected for prefix in under for path, expected in version.under(prefix).items()}
        for parent, _, names in os.walk(folder / MODEL):
            for file in (Path(parent, name) for name in names):
                expected = wanted.get(file.relative_to(folder).as_posix())
                if expected is None or expected != checksum(file):
                    file.unlink()
        for path in wanted:
            if not (folder / path).exists():
                disk.make_folder((folder / path).parent)
                with disk.create_file(folder / path) as copy:
                    copy.writelines(self.read(version, path))
        return folder / MODEL

    def read_object(self, name: str) -> bytes:
        """One that belongs to no version."""
        return b"".join(self._objects.read(name))

    def write_object(self, name: str, content: bytes) -> None:
        with scratch() as folder:
            (folder / "object").write_bytes(content)
            self._objects.write(name, folder / "object")

    def _generations(self) -> list[int]:
        return [int(match[1]) for match in map(_STATE.fullmatch, self._objects.names("state")) if match]


def _state_name(generation: int) -> str:
    return f"state/{generation:012d}.json"
