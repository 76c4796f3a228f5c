"""What a stage makes of a batch of records: answers, in order, and dead letters."""

import logging
from collections import Counter
from contextlib import suppress
from typing import Literal, TypeVar

from pydantic_core import from_json

from tagstream import limits
from tagstream.errors import InputError
from tagstream.events import Event, Question
from tagstream.events.surrogates import mend_json
from tagstream_services.kafka.batches import Unread
from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.dead_letters import dead_letter
from tagstream_services.kafka.keys import read_key
from tagstream_services.kafka.sending import Outgoing
from tagstream_services.monitoring.logs import describe_error
from tagstream_services.workers.route import Route

log = logging.getLogger(__name__)

AnEvent = TypeVar("AnEvent", bound=Event)

# One death with a record in hand may be chance.
FATAL_DEATHS = 2


class RecordBatch:
    def __init__(self, cluster: Cluster, route: Route, records: list[Record], deaths: int = 0) -> None:
        """`deaths`: how many workers ended with only this record in hand."""
        self._deaths = deaths
        self._cluster = cluster
        self._group = route.group
        self._topic = cluster.topic(route.output_topic)
        self.records = [record for record in records if record.value is not None or route.reads_null_values]
        self.outcomes = Counter({"ignored": len(records) - len(self.records)})
        self.outgoing: list[Outgoing] = []
        # Each of these is sent only once all before it is delivered.
        self.afterwards: list[list[Outgoing]] = []
        # When each question that now has its suggestion reached Kafka.
        self.received_at_ms: list[int] = []

    def refusal(self, record: Record) -> "Refused | None":
        """Why a record must not even be parsed."""
        if self._deaths >= FATAL_DEATHS:
            return Fatal(f"{self._deaths} workers died while computing it")
        return unreadable(record)

    def parse(self, kind: type[AnEvent], record: Record) -> "AnEvent | Refused":
        if refusal := self.refusal(record):
            return refusal
        try:
            return kind.parse(record.value)
        except InputError as error:
            return Invalid(str(error))

    def answer(self, question: Question, value: bytes, outcome: str) -> None:
        self.outgoing.append(Outgoing(self._topic, str(question.id).encode(), value))
        self.outcomes[outcome] += 1
        if log.isEnabledFor(logging.DEBUG):
            log.debug("handled", extra={"question_id": question.id, "outcome": outcome})

    def reject(self, record: Record, error: Exception, question: Question | None) -> Question | None:
        """Dead-letter a record. Returns the least of its question that an answer needs, if its id can be read."""
        # A further death means that reading the value is what kills.
        question = question or _salvage(record.key, record.value if self._deaths <= FATAL_DEATHS else b"")
        self.dead_letter(record, error, question.id if question else None)
        return question and Question(id=question.id, revision=question.revision, context=question.context)

    def dead_letter(self, record: Record, error: Exception, answered_id: str | None = None) -> None:
        """A record that gets an answer too is counted by that."""
        reason = reason_for(error)
        detail = str(error) if isinstance(error, Refused) else describe_error(error)
        self.outgoing.append(dead_letter(self._cluster.topic, record, reason, detail, self._group))
        where = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
        facts = {"question_id": answered_id, "reason": reason, "detail": detail} | where
        log.warning("dead letter", extra=facts, exc_info=None if isinstance(error, Refused) else error)
        if answered_id is None:
            self.outcomes[reason] += 1


class Refused(InputError):
    """The record is not given to the model."""


class Invalid(Refused):
    """It breaks the contract, as opposed to breaking inference."""


class Fatal(Refused):
    """It kills the process."""


def unreadable(record: Record) -> Invalid | None:
    if isinstance(record.value, Unread):
        return Invalid(record.value.why)
    if len(record.value or b"") > limits.MAX_RECORD_BYTES:
        return Invalid(f"record: is larger than {limits.MAX_RECORD_BYTES} bytes")
    return None


def reason_for(error: Exception) -> Literal["invalid", "failed"]:
    return "invalid" if isinstance(error, Invalid) else "failed"


def _salvage(key: bytes | None, content: bytes) -> Question | None:
    """The id from the value, or else from the key, with whichever echoed fields are valid."""
    fields = {}
    if len(content) <= limits.MAX_RECORD_BYTES:
        with suppress(ValueError):
            fields = value if isinstance(value := from_json(mend_json(content)), dict) else {}
    # A record of `vectors` has them one level down.
    if "id" not in fields and isinstance(fields.get("question"), dict):
        fields = fields["question"]
    salvaged = {}
    with suppress(InputError):
        if key is not None:
            salvaged["id"] = read_key(key, "id")
    for name in ("id", "revision", "context"):
        with suppress(InputError):
            if (value := fields.get(name)) is not None:
                salvaged[name] = getattr(Question.parse({name: value}), name)
    return Question.parse(salvaged) if "id" in salvaged else None
