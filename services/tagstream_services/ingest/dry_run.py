"""What the first records of the site's topics would become, were the history empty."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from tagstream.errors import InputError
from tagstream_services.ingest.decoding import schema_ids
from tagstream_services.ingest.settings import IngestSettings
from tagstream_services.ingest.stage import IngestStage
from tagstream_services.ingest.translation import Translation
from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.reading import TopicReader
from tagstream_services.kafka.topics import missing_topics
from tagstream_services.workers.batch import unreadable

SHOWN = 10
# Of a join table and a table of tags, enough are read that the first questions have their tags.
READ_BESIDE = 10_000


async def dry_run(cluster: Cluster, settings: IngestSettings, stage: IngestStage) -> AsyncIterator[dict[str, Any]]:
    """It joins no group, and creates no topic."""
    if missing := await missing_topics(cluster, settings.tables):
        raise InputError(f"there is no topic {missing[0]}: --topic takes the whole name")
    translation = stage.new_translation()
    for topic, table in settings.tables.items():
        records = await _first(cluster, topic, SHOWN if table == "questions" else READ_BESIDE)
        if stage.registry:
            await stage.registry.fetch(schema_ids(records), patiently=False)
        for number, record in enumerate(records):
            outcomes = _outcomes(record, stage, translation)
            for outcome in outcomes if number < SHOWN else ():
                yield {"from": f"{topic}/{record.partition}/{record.offset}"} | outcome


async def _first(cluster: Cluster, topic: str, count: int) -> list[Record]:
    records: list[Record] = []
    async with TopicReader(cluster.unprefixed(), topic) as reader, aclosing(reader.to_end()) as arriving:
        async for record in arriving:
            records.append(record)
            if len(records) == count:
                break
    return records


def _outcomes(record: Record, stage: IngestStage, translation: Translation) -> list[dict[str, Any]]:
    written = translation.questions, translation.decisions, translation.links
    for records in written:
        records.clear()
    try:
        if refusal := unreadable(record):
            raise refusal
        skipped = stage.translate(record, translation)
    except InputError as error:
        return [{"dead_letter": str(error)}]
    outcomes = [
        {"topic": out.topic, "key": (out.key or b"").decode(), "value": json.loads(out.value or b"null")}
        for records in written
        for out in records
    ]
    return outcomes or [{"skipped": skipped.why if skipped else "changes nothing"}]
