"""The stage of `ingest`: the site's records to questions and decisions."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tagstream.errors import InputError
from tagstream.readers import Columns
from tagstream.readers.table import Skipped
from tagstream_services.ingest.attribution import Moment
from tagstream_services.ingest.decoding import key_of, schema_ids, value_of
from tagstream_services.ingest.registry import Registry
from tagstream_services.ingest.rows import QuestionRow, link_row, question_row, tag_row
from tagstream_services.ingest.settings import IngestSettings
from tagstream_services.ingest.sources import OTHER_EVENTS, UNWRAPPERS, Change
from tagstream_services.ingest.state import Follower, State
from tagstream_services.ingest.translation import Translation
from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.cluster import BrokerError, Cluster
from tagstream_services.workers.batch import Invalid, RecordBatch
from tagstream_services.workers.stage import Stage

log = logging.getLogger(__name__)

# How long a new question waits for its rows of the join table, which come by another topic.
LINGER_SECONDS = 0.25
IDLE_SECONDS = 5
SUSPICIOUS_SKIPS = 10


class IngestStage(Stage):
    """One serves all of the site's topics, a batch at a time."""

    def __init__(self, cluster: Cluster, settings: IngestSettings, columns: Columns) -> None:
        self._cluster, self._settings, self._columns = cluster, settings, columns
        self._tables = settings.tables
        url = settings.schema_registry
        self.registry = Registry(url, settings.schema_registry_ca) if url else None
        self._state = State()
        appliers = self._state.appliers(has_links=bool(settings.join_topic))
        self._followers = [Follower(cluster, name, apply) for name, apply in appliers.items()]
        self._turn = asyncio.Lock()
        self._has_advised = False
        self._skipped_in_a_row = 0
        self._keeping_up: asyncio.Task[None] | None = None
        # By topic and partition. Debezium follows a deletion with a tombstone, which says less.
        self._just_deleted: dict[tuple[str, int], bytes | None] = {}

    async def wait_ready(self) -> None:
        async with self._turn:
            self._keeping_up = self._keeping_up or asyncio.create_task(self._keep_up())
            await self._catch_up()

    @asynccontextmanager
    async def handling(self, records: list[Record]) -> AsyncIterator[None]:
        if self.registry:
            await self.registry.fetch(schema_ids(records))
        if self._settings.join_topic and self._tables[records[0].topic] == "questions":
            age = time.time() - max(record.timestamp for record in records) / 1000
            await asyncio.sleep(min(LINGER_SECONDS - age, LINGER_SECONDS))
        async with self._turn:
            # The site read a suggestion before it applied it, so that suggestion is in the topic by now.
            await self._catch_up()
            yield

    def control(self) -> object:
        return self._state.decisions.entries.get("")

    def compute(self, batch: RecordBatch) -> None:
        translation = self.new_translation()
        for record in batch.records:
            if refusal := batch.refusal(record):
                batch.dead_letter(record, refusal)
                continue
            try:
                skipped = self.translate(record, translation)
            except InputError as error:
                batch.dead_letter(record, Invalid(str(error)))
            except (ArithmeticError, LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
                # What a strange record can cause. Any other error, such as a full disk, ends the process.
                batch.dead_letter(record, error)
            else:
                batch.outcomes["ignored" if skipped else "ok"] += 1
                self._skipped_in_a_row = self._skipped_in_a_row + 1 if skipped == OTHER_EVENTS else 0
                if self._skipped_in_a_row == SUSPICIOUS_SKIPS:
                    log.warning("%d records in a row were %s", SUSPICIOUS_SKIPS, OTHER_EVENTS.why)
        batch.outgoing += translation.questions
        batch.afterwards += [translation.decisions, translation.links]

    def new_translation(self) -> Translation:
        return Translation(self._state, self._cluster, self._settings)

    def translate(self, record: Record, translation: Translation) -> Skipped | None:
        """Adds what the record becomes, or says why it becomes nothing. Raises `InputError`."""
        change = self._change(record)
        if isinstance(change, Skipped):
            return change
        key, moment = key_of(record, self.registry), Moment(record.timestamp, change.committed_at_ms)
        table = self._tables[record.topic]
        if table == "links":
            link = link_row(change, key, self._columns)
            return link if isinstance(link, Skipped) else translation.link(link, change, moment)
        if table == "tags":
            # A deleted tag's name is still needed, for the deletions of its links.
            if change.action != "delete":
                translation.tag(tag_row(change, key, self._columns))
        elif isinstance(row := question_row(change, key, self._columns), Skipped):
            return row
        else:
            self._advise(row)
            return translation.question(row, change, moment)
        return None

    def _advise(self, row: QuestionRow) -> None:
        """A table's first row shows its columns. A webhook's fields are known."""
        if self._has_advised or row.is_deleted or self._settings.source not in ("debezium", "json"):
            return
        self._has_advised = True
        for doubt in row.doubts:
            log.warning("%s", doubt)
        if "tags" not in row.fields and not self._settings.join_topic:
            log.warning("the first record has no tags: name them with --column tags=PATH, or give --join-topic")

    def _change(self, record: Record) -> Change | Skipped:
        place, source = (record.topic, record.partition), self._settings.source
        repeats_a_deletion = self._just_deleted.pop(place, b"") == record.key
        value = value_of(record, self.registry)
        if value is None:
            has_tombstones = source in ("debezium", "json")
            return Change("delete", {}) if has_tombstones and not repeats_a_deletion else OTHER_EVENTS
        headers = {name.lower(): (text or b"").decode(errors="replace") for name, text in record.headers}
        change = UNWRAPPERS[source](value, headers)
        if isinstance(change, Change) and change.action == "delete":
            self._just_deleted[place] = record.key
        return change

    async def _catch_up(self) -> None:
        await asyncio.gather(*(follower.catch_up() for follower in self._followers))

    async def _keep_up(self) -> None:
        """So that a process which stands by can take over at once, and an erased text does not stay in its copy."""
        try:
            while True:
                await asyncio.sleep(IDLE_SECONDS)
                async with self._turn:
                    await self._catch_up()
        except BrokerError as error:
            log.error("cannot follow our topics", extra={"error": str(error)})
            # The next batch meets the same refusal, and ends the process.
        finally:
            for follower in self._followers:
                await follower.close()
