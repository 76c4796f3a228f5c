"""The embedder's stage: questions to vectors."""

from tagstream import limits
from tagstream.encoding.encoder import Embedded, Encoder
from tagstream.events import Question
from tagstream_services.kafka.clients import Record
from tagstream_services.workers.batch import Invalid, RecordBatch, Refused, reason_for
from tagstream_services.workers.isolation import KNOWN_GOOD, isolated
from tagstream_services.workers.stage import Inference
from tagstream_services.workers.vectors import VectorRecord


def embed(encoder: Encoder, batch: RecordBatch) -> None:
    parsed = [_question(batch, record) for record in batch.records]
    questions = [question for question in parsed if isinstance(question, Question)]
    results = iter(isolated(encoder.embed, questions, lambda: _control(encoder)))
    for record, question in zip(batch.records, parsed, strict=True):
        if isinstance(question, Refused):
            _refuse(batch, record, question, None)
        elif not isinstance(result := next(results), Embedded):
            _refuse(batch, record, result, question)
        elif len(value := VectorRecord.holding(result, _received(record)).to_json()) > limits.MAX_OUTPUT_BYTES:
            _refuse(batch, record, Invalid(f"allowed_tags: take more than {limits.MAX_OUTPUT_BYTES} bytes"), question)
        else:
            batch.answer(question, value, "ok")


def _control(encoder: Encoder) -> object:
    return encoder.embed([KNOWN_GOOD])


EMBEDDING = Inference(embed, _control)


def _question(batch: RecordBatch, record: Record) -> Question | Refused:
    question = batch.parse(Question, record)
    return Invalid("id: Field required") if isinstance(question, Question) and question.id is None else question


def _received(record: Record) -> int | None:
    return record.timestamp if record.timestamp and record.timestamp > 0 else None


def _refuse(batch: RecordBatch, record: Record, error: Exception, question: Question | None) -> None:
    """The tagger gives the answer: it knows the model's version, and keeps it in order with the id's other answers."""
    if question := batch.reject(record, error, question):
        refusal = VectorRecord(question=question, reason=reason_for(error), received_at_ms=_received(record))
        batch.answer(question, refusal.to_json(), reason_for(error))
