"""The review queue, which the trainer writes beside the store's state. It holds no question's text."""

from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel, ValidationError

from tagstream_services.store.objects import MissingObjectError
from tagstream_services.store.store import Store
from tagstream_training.evaluation.findings import Finding
from tagstream_training.garden.proposal import Proposal

QUEUE = "review/queue.json"


class Queue(BaseModel):
    updated_at: datetime | None = None
    # Of the history and the live version that it was worked out from.
    digest: str = ""
    findings: list[Finding] = []
    proposals: list[Proposal] = []


def read_queue(store: Store) -> Queue:
    """One that is missing or damaged is empty, and the trainer's next run writes it anew."""
    with suppress(MissingObjectError, ValidationError):
        # An empty store's folder may not exist yet.
        if store.generation():
            return Queue.model_validate_json(store.read_object(QUEUE))
    return Queue()


def write_queue(store: Store, queue: Queue) -> None:
    store.write_object(QUEUE, queue.model_dump_json().encode())
