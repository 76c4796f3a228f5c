"""Files into a topic."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from tagstream import limits
from tagstream.errors import InputError
from tagstream.events import CatalogueEntry, Decision, Question
from tagstream.progress import progress
from tagstream.readers import Columns, read_catalogue, read_decisions, read_questions
from tagstream.tags.catalogue import Catalogue
from tagstream.text.cleaning import shortened
from tagstream_services.history.decisions import read_topic
from tagstream_services.history.ledger import DecisionLedger
from tagstream_services.history.retags import has_text, with_text_of
from tagstream_services.history.topics import Topics
from tagstream_services.kafka.sending import Outgoing

Sendable = Question | CatalogueEntry


@dataclass
class Sent:
    count: int = 0
    left_alone: int = 0
    # Retags that were sent although the topic has no text for them.
    without_text: int = 0
    # What was read before it has been delivered.
    error: InputError | None = None


def read_for(
    kind: str, files: Sequence[Path], columns: Columns, *, without_tags: bool, keep_untagged: bool
) -> Iterable[Sendable]:
    if kind == "catalogue":
        entries = read_catalogue(files, columns=columns)
        # Raises on a cycle, before any of it reaches the workers.
        Catalogue(entries)
        return entries
    if kind == "decisions":
        return read_decisions(files, columns=columns, untagged=keep_untagged)
    questions = read_questions(files, columns=columns)
    return (question.model_copy(update={"tags": []}) for question in questions) if without_tags else questions


async def send_events(topics: Topics, name: str, events: Iterable[Sendable], overwrite: bool = False) -> Sent:
    topic, sent = topics.topic(name), Sent()
    if name == "decisions":
        ledger = DecisionLedger()
        await read_topic(topics, name, ledger)
        events = _reconciled(cast(Iterable[Decision], events), ledger, overwrite, sent)

    def records() -> Iterator[Outgoing]:
        with progress(f"sending to {topic}", unit="records") as bar:
            try:
                for event in events:
                    yield as_record(topic, event)
                    bar.update()
            except InputError as error:
                sent.error = error

    async with topics.writer(name) as sender:
        sent.count = await sender.deliver(records())
    return sent


def _reconciled(rows: Iterable[Decision], topic: DecisionLedger, overwrite: bool, sent: Sent) -> Iterator[Decision]:
    """What to send of a file, so that it undoes no erasure, and without `overwrite` no retag or deletion."""
    protected = topic.erased if overwrite else topic.entries.keys() | topic.deleted.keys()
    newer_tags = {} if overwrite else topic.without_text
    with_text: set[str] = set()
    for row in rows:
        if row.id in protected or (row.id in newer_tags and not has_text(row)):
            sent.left_alone += 1
        elif has_text(row):
            with_text.add(row.id)
            yield with_text_of(row, newer_tags[row.id].decision) if row.id in newer_tags else row
        elif row.id in topic.entries and row.id not in with_text:
            yield with_text_of(topic.entries[row.id], row)
        else:
            sent.without_text += row.id not in with_text
            yield row


def as_record(topic: str, event: Sendable) -> Outgoing:
    """A record too large for a broker loses the part of its text that no model reads."""
    key = event.name if isinstance(event, CatalogueEntry) else str(event.id)
    room = limits.MAX_OUTPUT_BYTES - len(key.encode())
    if len(value := event.to_json()) > room and isinstance(event, Question):
        cut = {"title": event.title[: limits.TITLE_CHARS], "body": shortened(event.body)}
        value = event.model_copy(update=cut).to_json()
    if len(value) > room:
        raise InputError(f"{key!r} takes over {limits.MAX_OUTPUT_BYTES} bytes: it and what follows were not sent")
    return Outgoing(topic, key.encode(), value)
