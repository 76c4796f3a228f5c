"""Questions and decisions from files."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tagstream.errors import InputError
from tagstream.events import Decision, Question
from tagstream.readers import advice
from tagstream.readers.columns import Columns
from tagstream.readers.contents import Contents, contents
from tagstream.readers.joins import Links, joined, read_links
from tagstream.readers.not_questions import is_decoration, sign_in
from tagstream.readers.pipes import as_they_come, is_pipe
from tagstream.readers.records import Records
from tagstream.readers.table import Skipped, Unreadable
from tagstream.readers.tally import Tally, log
from tagstream.readers.unpacking import label
from tagstream.text.normalising import normalise

Paths = Iterable[Path | str]
Q = TypeVar("Q", bound=Question)

HASHED_ID_PREFIX = "text-hash:"
DECORATION, UNTAGGED = Skipped("rows of totals or units"), Skipped("questions without tags")


class BadRow(NamedTuple):
    """Holds the place of a row that is no valid question."""

    id: str | None
    cause: str


class NoQuestions(InputError):
    """The files hold something else, such as a catalogue."""


def read_questions(paths: Paths, *, columns: Columns | None = None) -> Iterator[Question]:
    """Every question, in the files' order. Bad rows are logged, and raise `InputError` after the last row."""
    return (row for row in _read(paths, Question, columns) if isinstance(row, Question))


def read_decisions(paths: Paths, *, columns: Columns | None = None, untagged: bool = False) -> Iterator[Decision]:
    """As `read_questions`. Questions without tags are skipped and counted, unless `untagged` is set."""
    return (row for row in _read(paths, Decision, columns, needs_tags=not untagged) if isinstance(row, Decision))


def read_batches(paths: Paths, size: int, *, columns: Columns | None = None) -> Iterator[list[Question | BadRow]]:
    """For answering every row in order. Whatever was read is handed over before an error is raised.

    A row from a pipe is handed over as it arrives, with any others that are waiting.
    """
    paths = list(paths)
    if any(is_pipe(Path(path)) for path in paths):
        yield from as_they_come(_read(paths, Question, columns, follow=True), size)
        return
    batch: list[Question | BadRow] = []
    try:
        for row in _read(paths, Question, columns):
            batch.append(row)
            if len(batch) == size:
                yield batch
                batch = []
    except InputError:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def _read(
    paths: Paths, model: type[Q], columns: Columns | None, *, needs_tags: bool = False, follow: bool = False
) -> Iterator[Q | BadRow]:
    columns = columns or Columns()
    tally = Tally(columns)
    files = [Path(path) for path in paths]
    tables = 0
    projects: set[str] = set()
    links: Links | None = None
    for path in files:
        with contents(path, columns, follow=follow) as found:
            unused = [] if found.questions or found.join_tables else [r.table.name for r in found.catalogue]
            for name in found.others + unused:
                log.info("%s: holds no questions", name)
            for records in found.questions:
                tables += 1
                lacks_tags = not records.has_tags and "id" in records.headers and "tags" not in columns.headers
                # The other files are searched once. Only a pipe can still bring a join table after that.
                if lacks_tags and (links is None or (found.join_tables and not links.tables)):
                    links = _links(found, [other for other in files if other != path], columns)
                own_links = links if lacks_tags and links and links.tables else None
                yield from _questions(records, model, tally, own_links, projects, needs_tags=needs_tags)
    if files and not tables:
        raise NoQuestions(f"{', '.join(map(label, files))}: no questions here; a catalogue goes after --tags")
    tally.end()


def _links(own: Contents, others: list[Path], columns: Columns) -> Links:
    """From the join tables beside a table of questions, or else from those among the other files."""
    with ExitStack() as scratch:
        files = [own]
        for path in [] if own.join_tables else others:
            # A file that cannot be read is reported in its turn.
            with suppress(InputError):
                files += [] if is_pipe(path) else [scratch.enter_context(contents(path, columns))]
        join_tables = [table for found in files for table in found.join_tables]
        return read_links(join_tables, [records.table for found in files for records in found.catalogue], columns)


def _questions(
    records: Records, model: type[Q], tally: Tally, links: Links | None, projects: set[str], *, needs_tags: bool
) -> Iterator[Q | BadRow]:
    def build(values: dict[str, Any]) -> Q | Skipped:
        if not records.table.is_json and is_decoration(values):
            tally.could_mend(DECORATION, "if they are questions, name their text with --column title=HEADER")
            return DECORATION
        if links:
            values["tags"] = links.tags.get(str(values.get("id")), [])
        if values.setdefault("tags", []) == [] and needs_tags:
            tally.could_mend(UNTAGGED, "if their tags are in another column, name it with --column tags=HEADER")
            return UNTAGGED
        if values.get("id") in (None, ""):
            values["id"] = _hashed_id(values)
        return model.parse(values)

    without_text = with_tags = 0
    for place, row in joined(records):
        outcome: object = row
        if isinstance(row, dict) and (sign := None if records.are_events else sign_in(row)):
            tally.could_mend(outcome := sign.skipped, f"--column {sign.field}= reads them", is_common=sign.is_common)
        elif isinstance(row, dict):
            _check_project(projects, row.get("project"), f"{records.table.name}, {place}")
            outcome = records.parse(row, build)
        tally.count(records, place, outcome)
        if isinstance(outcome, model):
            without_text += not (outcome.title or outcome.body)
            with_tags += bool(outcome.tags)
            yield outcome
        elif isinstance(outcome, Unreadable):
            yield BadRow(_readable_id(row), outcome.cause)
    if not tally.read and tally.skipped[UNTAGGED.why] and not (records.has_tags or links):
        raise InputError(f"{records.table.name}: {advice.no_tags(records)}")
    doubts = list(advice.unread_text(records)) if tally.read or tally.skipped[DECORATION.why] else []
    # Questions that are read to be tagged need have none.
    if tally.read and not with_tags and model is Decision and "tags" not in records.columns.headers:
        doubts.append(advice.no_tags(records))
    records.table.notes += _notes(records, links if tally.read else None, without_text)
    tally.end_table(records, "questions")
    for doubt in doubts:
        log.warning("%s: %s", records.table.name, doubt)


def _notes(records: Records, links: Links | None, without_text: int) -> Iterator[str]:
    if without_text:
        yield f"{without_text:,} read without title or body"
    if records.layout.name:
        yield f"read as {records.layout.name}'s"
    if links:
        yield f"tags joined from {', '.join(links.tables)}"
    if records.tag_columns and records.tag_columns.are_marks:
        headers = records.tag_columns.headers
        yield f"tags from the {len(headers)} columns of 0 and 1, {headers[0]!r} to {headers[-1]!r}"


def _check_project(projects: set[str], project: object, where: str) -> None:
    """Number 12 of one project would replace number 12 of another."""
    if project is not None:
        # GitHub's exports name a repository by different addresses, which all end in its owner and name.
        projects.add("/".join(str(project).split("/")[-2:]))
    if len(projects) > 1:
        raise InputError(f"{where}: is of a second project, whose numbers repeat the first's; pass --column id=id")


def _hashed_id(values: Mapping[str, Any]) -> str:
    # The same question gets the same id from any export, whatever became of its white space on the way.
    text = "\n".join(" ".join(str(values.get(name, "")).split()) for name in ("title", "body"))
    digest = hashlib.sha256(normalise("NFC", text).encode(errors="replace"))
    return HASHED_ID_PREFIX + digest.hexdigest()[:24]


def _readable_id(row: object) -> str | None:
    with suppress(InputError):
        if isinstance(row, dict):
            return Question.parse({"id": row.get("id")}).id
    return None
