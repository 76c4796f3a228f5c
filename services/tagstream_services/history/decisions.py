"""Reading the history from Kafka, and erasing questions there."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tagstream.errors import InputError
from tagstream.events import CatalogueEntry, Decision
from tagstream_services.history.ledger import ERASED_HEADER, Entry, Ledger, catalogue_ledger, decision_ledger
from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.reading import TopicReader
from tagstream_services.kafka.sending import Outgoing, Sender


class BadRecord(NamedTuple):
    record: Record
    cause: str


@dataclass
class History:
    decisions: Ledger[Decision] = field(default_factory=decision_ledger)
    catalogue: Ledger[CatalogueEntry] = field(default_factory=catalogue_ledger)
    bad: list[BadRecord] = field(default_factory=list)


async def read_topic(cluster: Cluster, name: str, ledger: Ledger[Entry]) -> list[BadRecord]:
    bad = []
    async with TopicReader(cluster, name) as reader:
        async for record in reader.to_end():
            try:
                ledger.apply(record)
            except InputError as error:
                bad.append(BadRecord(record, str(error)))
    return bad


async def read_history(cluster: Cluster) -> History:
    history = History()
    history.bad += await read_topic(cluster, "decisions", history.decisions)
    history.bad += await read_topic(cluster, "catalogue", history.catalogue)
    return history


async def protected_ids(cluster: Cluster, overwrite: bool) -> set[str]:
    """The ids that a file may not be sent over: the erased ones, and without `overwrite` all that have a record."""
    ledger = decision_ledger()
    await read_topic(cluster, "decisions", ledger)
    return ledger.erased if overwrite else ledger.entries.keys() | ledger.deleted.keys()


async def send_erasures(cluster: Cluster, ids: Iterable[str]) -> None:
    topic, mark = cluster.topic("decisions"), ((ERASED_HEADER, b"true"),)
    async with Sender(cluster) as sender:
        await sender.deliver(Outgoing(topic, question_id.encode(), None, mark) for question_id in ids)
