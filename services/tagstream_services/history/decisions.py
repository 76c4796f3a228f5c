"""Reading the history, and erasing questions in it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tagstream.errors import InputError
from tagstream.events import CatalogueEntry
from tagstream_services.history.ledger import ERASED_HEADER, DecisionLedger, Entry, Ledger, catalogue_ledger
from tagstream_services.history.topics import Topics
from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.sending import Outgoing


class BadRecord(NamedTuple):
    record: Record
    cause: str


@dataclass
class History:
    decisions: DecisionLedger = field(default_factory=DecisionLedger)
    catalogue: Ledger[CatalogueEntry] = field(default_factory=catalogue_ledger)
    bad: list[BadRecord] = field(default_factory=list)

    def unusable(self) -> list[BadRecord]:
        """The bad records, and the retags for which no text has been found, oldest first."""
        cause = "has no text, and no earlier text of its id is in the topic or the store: send the whole question"
        retags = [BadRecord(retag.record, cause) for retag in self.decisions.without_text.values()]
        return sorted([*self.bad, *retags], key=lambda bad: bad.record.offset)


async def read_topic(topics: Topics, name: str, ledger: Ledger[Entry]) -> list[BadRecord]:
    """From where the ledger has got to."""
    bad = []
    async with topics.reader(name) as reader:
        reader.skip_to(ledger.positions)
        async for record in reader.to_end():
            try:
                ledger.apply(record)
            except InputError as error:
                bad.append(BadRecord(record, str(error)))
    return bad


async def read_history(topics: Topics) -> History:
    history = History()
    history.bad += await read_topic(topics, "decisions", history.decisions)
    history.bad += await read_topic(topics, "catalogue", history.catalogue)
    return history


async def send_erasures(topics: Topics, ids: Iterable[str], other_keys: Iterable[bytes] = ()) -> None:
    """`other_keys` hold these questions too, such as `{"id": 42}`."""
    topic, mark = topics.topic("decisions"), ((ERASED_HEADER, b"true"),)
    async with topics.writer() as sender:
        await sender.deliver(Outgoing(topic, key, None) for key in other_keys)
        await sender.deliver(Outgoing(topic, question_id.encode(), None, mark) for question_id in ids)
