"""Writing an id's present state to its topic, so that compaction keeps what the records meant."""

import logging
import time
from collections.abc import Iterator
from typing import Any

from tagstream.errors import InputError
from tagstream_services.history.decisions import BadRecord, read_topic
from tagstream_services.history.ledger import ERASED_HEADER, RESTATES_HEADER, Ledger
from tagstream_services.history.sending import as_record
from tagstream_services.history.topics import Topics
from tagstream_services.kafka.sending import Outgoing
from tagstream_services.kafka.specs import TOMBSTONE_MS

log = logging.getLogger(__name__)

# A site that goes on retagging always leaves something, which the next run settles.
ROUNDS = 5


async def restate(topics: Topics, name: str, ledger: Ledger[Any]) -> list[BadRecord]:
    """Settles the ledger's ids, and reads on. Returns the bad records that have come since it was read.

    The site may write an id between our reading and our writing. Readers then ignore the restatement, but compaction
    would prefer it, so the next round writes the site's record again.
    """
    renew_before = time.time() * 1000 - TOMBSTONE_MS / 2
    ledger.unsettled |= {deleted for deleted in ledger.deleted if ledger.trails[deleted].timestamp < renew_before}
    topic, bad = topics.topic(name), []
    for _ in range(ROUNDS):
        records = [record for one in sorted(ledger.unsettled) for record in _restatements(topic, ledger, one)]
        if not records:
            break
        async with topics.writer() as sender:
            await sender.deliver(records)
        log.info("restated %d records of %s", len(records), topic)
        ledger.unsettled.clear()
        bad += await read_topic(topics, name, ledger)
    return bad


def _restatements(topic: str, ledger: Ledger[Any], name: str) -> Iterator[Outgoing]:
    trail = ledger.trails[name]
    mark = RESTATES_HEADER, str(trail.offset).encode()
    if name in ledger.deleted:
        plain = name.encode()
        for key in trail.keys:
            if key != plain:
                yield Outgoing(topic, key, None, [mark], trail.partition)
        erasure = [(ERASED_HEADER, b"true")] if ledger.deleted[name] else []
        yield Outgoing(topic, plain, None, [mark, *erasure], trail.partition)
    elif name in ledger.entries:
        try:
            yield as_record(topic, ledger.entries[name])._replace(headers=[mark], partition=trail.partition)
        except InputError:
            log.warning("a record is too large to restate", extra={"topic": topic, "offset": trail.offset})
