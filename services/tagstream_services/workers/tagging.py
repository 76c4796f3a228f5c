"""The tagger's stage: vectors to suggestions."""

from typing import NamedTuple

from tagstream.encoding.encoder import Embedded
from tagstream.errors import InputError
from tagstream.events import Question, Suggestion
from tagstream.scoring.holdout import apply_holdout
from tagstream.tagger import Tagger
from tagstream_services.kafka.clients import Record
from tagstream_services.workers.batch import Invalid, RecordBatch, Refused, reason_for
from tagstream_services.workers.isolation import KNOWN_GOOD, isolated
from tagstream_services.workers.stage import Inference
from tagstream_services.workers.vectors import VectorRecord


class Read(NamedTuple):
    fields: VectorRecord
    embedded: Embedded | None


def tag(tagger: Tagger, batch: RecordBatch) -> None:
    parsed = [_read(batch, record) for record in batch.records]
    ready = [read.embedded for read in parsed if isinstance(read, Read) and read.embedded]
    results = iter(isolated(tagger.tag_embedded, ready, lambda: _control(tagger)))

    def refuse(record: Record, error: Exception, question: Question | None) -> None:
        if question := batch.reject(record, error, question):
            answer(question, Suggestion.answering(question, tagger.version, reason=reason_for(error)))

    def answer(question: Question, suggestion: Suggestion) -> None:
        batch.answer(question, apply_holdout(suggestion).to_json(), suggestion.reason or "ok")

    for record, read in zip(batch.records, parsed, strict=True):
        if isinstance(read, Refused):
            refuse(record, read, None)
            continue
        question = read.fields.question
        if not read.embedded:
            answer(question, Suggestion.answering(question, tagger.version, reason=read.fields.reason))
        elif isinstance(result := next(results), Suggestion):
            answer(question, result)
        else:
            refuse(record, result, question)
        if read.fields.received_at_ms:
            batch.received_at_ms.append(read.fields.received_at_ms)


def _control(tagger: Tagger) -> object:
    return tagger.tag_many([KNOWN_GOOD])


TAGGING = Inference(tag, _control)


def _read(batch: RecordBatch, record: Record) -> Read | Refused:
    fields = batch.parse(VectorRecord, record)
    if isinstance(fields, Refused):
        return fields
    if fields.question.id is None:
        return Invalid("question.id: Field required")
    try:
        return Read(fields, None if fields.reason else fields.embedded())
    except InputError as error:
        return Invalid(str(error))
