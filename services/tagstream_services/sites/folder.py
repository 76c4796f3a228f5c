"""A site's folder, which holds all that the site has. The CLI loads this, so it imports nothing heavy."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tagstream import disk
from tagstream.errors import InputError
from tagstream.model.layout import MANIFEST

if TYPE_CHECKING:
    from tagstream_services.history.in_sqlite import SqliteTopics

HISTORY, STORE, LOCK = "history.sqlite", "store", "serve.lock"
TOKEN, ADMIN_TOKEN = "token", "admin-token"


@dataclass(frozen=True)
class SiteFolder:
    path: Path

    @classmethod
    def open(cls, path: Path, create: bool = False) -> "SiteFolder":
        """Without `create`, a mistyped path is an error and not an empty site."""
        folder = cls(path.expanduser().resolve())
        if (folder.path / MANIFEST).exists():
            raise InputError(
                f"{path} is a model folder: name another, and `tagstream models publish {path} --site DIR`"
            )
        if not (folder.path / HISTORY).exists():
            if not create:
                raise InputError(f"{path} is no site's folder: `tagstream serve` and `tagstream send` make one")
            if (folder.path / "state").is_dir():
                raise InputError(f"{path} is a store: a site's folder holds its store in {STORE}/")
        if create:
            try:
                disk.make_folder(folder.path)
                folder.topics().create()
            except OSError as error:
                raise InputError(f"cannot keep a site in {path}: {error.strerror}") from None
        return folder

    @property
    def store(self) -> str:
        return str(self.path / STORE)

    def topics(self) -> "SqliteTopics":
        from tagstream_services.history.in_sqlite import SqliteTopics

        return SqliteTopics(self.path / HISTORY)

    def token_file(self) -> Path | None:
        """The operator may write one."""
        return self.path / TOKEN if (self.path / TOKEN).exists() else None

    def admin_token_file(self) -> Path:
        """Made if it is missing, which only the holder of the lock may ask for."""
        path, draft = self.path / ADMIN_TOKEN, self.path / f".{ADMIN_TOKEN}"
        if not path.exists():
            draft.unlink(missing_ok=True)
            with disk.create_file(draft) as file:
                file.write(f"{secrets.token_hex(24)}\n".encode())
            disk.sync_file(draft)
            draft.replace(path)
            disk.sync_folder(self.path)
        return path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """For the one `serve`. The system drops the lock however the process ends."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / LOCK, mode=disk.FILE_MODE)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"another `tagstream serve` is using {self.path}") from None
        try:
            yield
        finally:
            lock.release()
