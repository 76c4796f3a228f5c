"""A folder or an S3 prefix, as named objects that appear whole or not at all."""

import errno
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from obstore import exceptions
from obstore.store import LocalStore, S3Store

from tagstream.errors import InputError, TagstreamError
from tagstream.model.layout import MANIFEST
from tagstream_services.store.folder_writer import FolderWriter

# Short, so that an outage shows in the metrics. Callers try again by themselves.
PATIENCE_SECONDS = 30
CONFLICT_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)


class StoreError(TagstreamError):
    """A store that cannot be reached or read, or that refuses a change."""


class MissingObjectError(StoreError):
    pass


def _unless_a_rival(_call: Any, _path: str, failure: Any) -> None:
    """Another process may be deleting the folder too, or still writing to it. A writer deletes its own remains."""
    if getattr(failure[1], "errno", None) not in (errno.ENOENT, errno.ENOTEMPTY, errno.EEXIST):
        raise failure[1]


class Objects:
    def __init__(self, url: str) -> None:
        self.url = url
        self._folder = Path(url).expanduser().absolute()
        self._bucket: S3Store | None = None
        if url.startswith("s3://"):
            if "@" in urlsplit(url).netloc or "?" in url:
                raise InputError("a store URL is s3://BUCKET/PREFIX: set credentials and endpoint in AWS_* variables")
            patience = timedelta(seconds=PATIENCE_SECONDS)
            # obstore ignores AWS_ALLOW_HTTP once it is given client options.
            plain = any(n.startswith("AWS_ENDPOINT") and v.startswith("http://") for n, v in os.environ.items())
            with self._explained():
                self._bucket = S3Store.from_url(
                    url,
                    retry_config={"max_retries": 3, "retry_timeout": patience},
                    client_options={"timeout": timedelta(minutes=10), "read_timeout": patience, "allow_http": plain},
                )
        elif "://" in url or not url:
            raise InputError(f"a store is a folder or s3://BUCKET/PREFIX, not {url.partition('://')[0]!r}")
        elif self._folder.is_file():
            raise InputError(f"the store {url} is a file, not a folder")
        elif (self._folder / "history.sqlite").is_file():
            raise InputError(f"{url} is a site's folder, not a store: give it as --site, or name {url}/store")
        elif (self._folder / MANIFEST).is_file() and not (self._folder / "state").exists():
            raise InputError(f"{url} is a model folder, not a store: give it as --model, or name another folder")

    def names(self, folder: str) -> list[str]:
        """The objects and folders directly in a top-level folder, sorted."""
        if not self._bucket and not self._folder.exists():
            return []
        with self._explained():
            if self._bucket:
                # Not by delimiter: SeaweedFS goes on listing a folder that has been emptied.
                return sorted({"/".join(item["path"].split("/")[:2]) for item in self._bucket.list(folder).collect()})
            found = self._open().list_with_delimiter(folder)
        return sorted([*found["common_prefixes"], *(item["path"] for item in found["objects"])])

    def read(self, name: str) -> Iterator[bytes]:
        with self._explained():
            yield from map(bytes, self._open().get(name).stream(min_chunk_size=2**20))

    def write(self, name: str, source: Path) -> None:
        with self._explained():
            if self._bucket:
                self._bucket.put(name, source, max_concurrency=4)
            else:
                FolderWriter(self._folder).write(name, source)

    def create(self, name: str, content: bytes) -> bool:
        """Write an object unless it exists. Of several writers, exactly one is told True."""
        with self._explained():
            if self._bucket:
                return self._create_in(self._bucket, name, content)
            return FolderWriter(self._folder).create(name, content)

    def _create_in(self, bucket: S3Store, name: str, content: bytes) -> bool:
        for pause in CONFLICT_PAUSES:
            with suppress(exceptions.AlreadyExistsError):
                bucket.put(name, content, mode="create")
                return True
            # obstore says the same of 412, the object exists, and of 409, another request is at work on it.
            with suppress(FileNotFoundError):
                bucket.head(name)
                return False
            time.sleep(pause)
        raise StoreError(f"the store {self.url} cannot be used: it keeps answering 409 Conflict for {name}")

    def delete(self, name: str) -> None:
        with suppress(MissingObjectError), self._explained():
            self._open().delete(name)

    def delete_folder(self, folder: str) -> None:
        with suppress(MissingObjectError), self._explained():
            if not self._bucket:
                # A listing would hide the part-written files that a killed writer left.
                shutil.rmtree(self._folder / folder, onerror=_unless_a_rival)
            elif names := [item["path"] for item in self._bucket.list(folder).collect()]:
                self._bucket.delete(names)

    def _open(self) -> S3Store | LocalStore:
        return self._bucket or LocalStore(self._folder)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, OSError, ValueError) as error:
            # What follows the first line is a debugging dump, or the server's echo of the signed request.
            cause = str(error).partition("\n")[0].partition("<")[0].rstrip(": ")
            kind = MissingObjectError if isinstance(error, FileNotFoundError) else StoreError
            raise kind(f"the store {self.url} cannot be used: {cause}") from None
