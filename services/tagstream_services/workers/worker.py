"""The loop that every worker runs: take a batch, compute in a thread, deliver, and only then acknowledge."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor

from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.sending import Outgoing, Sender
from tagstream_services.kafka.suspects import Suspects
from tagstream_services.monitoring import metrics
from tagstream_services.monitoring.site import current_site
from tagstream_services.workers.batch import RecordBatch
from tagstream_services.workers.isolation import check_inference
from tagstream_services.workers.progress import Progress
from tagstream_services.workers.route import Route
from tagstream_services.workers.stage import Stage

log = logging.getLogger(__name__)

MAX_PAUSE_SECONDS = 5.0


class Worker:
    def __init__(
        self, cluster: Cluster, route: Route, stage: Stage, sender: Sender, progress: Progress, turn: asyncio.Lock
    ) -> None:
        self._cluster = cluster
        self._route = route
        self._stage = stage
        self._sender = sender
        self._progress = progress
        self._turn = turn
        self._inference = ThreadPoolExecutor(1, "inference", current_site.set, (current_site.get(),))
        service = route.service
        self._seconds = {name: metrics.STAGE_SECONDS.labels(service, name) for name in ("wait", "compute", "deliver")}
        self._size = metrics.BATCH_SIZE.labels(service)
        # A series that first appears at 1 shows no increase, so an alert would miss it.
        outcomes = ("ok", "no_content", "invalid", "failed", "ignored")
        self._outcomes = {outcome: metrics.RECORDS.labels(service, outcome) for outcome in outcomes}
        for reason in ("invalid", "failed"):
            metrics.DEAD_LETTERS.labels(route.reads(cluster), reason)
        for kind in ("broker", "send"):
            metrics.ERRORS.labels(service, kind)

    async def handle(self, records: list[Record], suspects: Suspects) -> None:
        for some in suspects.split(records):
            await self._handle_together(some, suspects)
            suspects.advance({record.partition: record.offset + 1 for record in some})

    async def _handle_together(self, records: list[Record], suspects: Suspects) -> None:
        taken, loop = time.time(), asyncio.get_running_loop()
        async with self._stage.handling(records):
            async with self._turn:
                if deaths := suspects.deaths(records[0]):
                    # If this kills the process too, the record is not to blame, and it gets no further mark.
                    await loop.run_in_executor(self._inference, check_inference, self._stage.control)
                async with suspects.computing(records):
                    batch = await loop.run_in_executor(self._inference, self._compute, records, deaths)
            computed = time.time()
            for outgoing in (batch.outgoing, *batch.afterwards):
                await self._deliver(outgoing)
        delivered = time.time()
        self._progress.pulse.beat()
        self._size.observe(len(records))
        self._seconds["wait"].observe(max(0, taken - min(record.timestamp or 0 for record in records) / 1000))
        self._seconds["compute"].observe(computed - taken)
        self._seconds["deliver"].observe(delivered - computed)
        for outcome, count in (+batch.outcomes).items():
            self._outcomes[outcome].inc(count)
        if batch.received_at_ms:
            end_to_end = metrics.END_TO_END_SECONDS.labels(self._route.service)
            for received in batch.received_at_ms:
                end_to_end.observe(max(0, delivered - received / 1000))

    def _compute(self, records: list[Record], deaths: int) -> RecordBatch:
        batch = RecordBatch(self._cluster, self._route, records, deaths)
        self._stage.compute(batch)
        return batch

    async def _deliver(self, unsent: list[Outgoing]) -> None:
        """For as long as it takes. The records are sound, so a refusal is for the operator to mend."""
        pause = 0.1
        while refusal := await self._sender.attempt(unsent):
            unsent = refusal.unsent
            metrics.ERRORS.labels(self._route.service, "send").inc()
            log.warning("retrying a send", extra={"error": str(refusal.error), "records": len(unsent)})
            await asyncio.sleep(pause)
            pause = min(2 * pause, MAX_PAUSE_SECONDS)
