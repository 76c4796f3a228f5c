"""A file as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import chardet

from tagstream import limits
from tagstream.errors import InputError
from tagstream.readers.table import TOO_LONG
from tagstream.readers.unpacking import Source

# Unicode, and what Windows writes in the languages of large Q&A sites. Other Latin ones would pass for Windows-1252.
ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1251 gb18030 big5 cp932 cp949"
SAMPLE_BYTES = 2**21


def encoding_of(source: Source) -> str | None:
    """None for a file that is not text. ASCII goes by the name of its superset, since the file may go on."""
    found = chardet.detect(source.head(SAMPLE_BYTES + 1), max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS.split())
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]


class TextFile:
    def __init__(self, source: Source, encoding: str) -> None:
        self.name = source.name
        self._path = source.path
        self.encoding = encoding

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
