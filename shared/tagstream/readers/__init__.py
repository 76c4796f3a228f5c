"""Questions, decisions and catalogues from files."""

import gzip
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tagstream.catalogue import merge_entries
from tagstream.events import CatalogueEntry, Decision, Question
from tagstream.readers.columns import Columns


class BadRow(NamedTuple):
    id: str | None
    cause: str


def _lines(paths: Iterable[Path | str]) -> Iterator[bytes]:
    for path in map(Path, paths):
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
            yield from (line for line in lines if line.strip())


def read_questions(paths: Iterable[Path | str], *, columns: Columns | None = None) -> Iterator[Question]:
    return map(Question.parse, _lines(paths))


def read_batches(
    paths: Iterable[Path | str], size: int, *, columns: Columns | None = None
) -> Iterator[list[Question | BadRow]]:
    questions = read_questions(paths)
    while batch := [question for _, question in zip(range(size), questions, strict=False)]:
        yield list(batch)


def read_decisions(paths: Iterable[Path | str], *, columns: Columns | None = None) -> Iterator[Decision]:
    return map(Decision.parse, _lines(paths))


def read_catalogue(
    paths: Iterable[Path | str], *, history_files: Iterable[Path | str] = (), columns: Columns | None = None
) -> list[CatalogueEntry]:
    return merge_entries(map(CatalogueEntry.parse, _lines(paths)))
