"""A file as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from tagstream import limits
from tagstream.errors import InputError
from tagstream.readers.table import TOO_LONG
from tagstream.readers.unpacking import Source

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]


class TextFile:
    def __init__(self, source: Source, encoding: str | None) -> None:
        self.name = source.name
        self._path = source.path
        self.encoding = encoding or self._detect()

    def _detect(self) -> str:
        import chardet

        with self._path.open("rb") as file:
            blocks = iter(lambda: file.read(2**18) + file.readline(2**18), b"")
            # ASCII says nothing, and the first accent may come late.
            sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        return chardet.detect(sample, include_encodings=ENCODINGS, max_bytes=2**19)["encoding"] or "utf-8"

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """A stray byte becomes a surrogate, which spoils only its own row."""
        try:
            with self._path.open(encoding=self.encoding, errors="surrogateescape") as stream:
                yield stream
        except UnicodeError:
            raise InputError(f"{self.name}: this is not valid {self.encoding}; name it with --encoding") from None

    def lines(self) -> Iterator[str]:
        with self.open() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(limits.MAX_ROW_CHARS + 1), ""), 1):
                if len(line) > limits.MAX_ROW_CHARS:
                    raise InputError(f"{self.name}, line {number}: {TOO_LONG}")
                # Files joined with `cat` keep each one's byte-order mark.
                yield line.removeprefix("\ufeff")
