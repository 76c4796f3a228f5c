"""What makes a worker an embedder, a tagger or `ingest`."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import Generic

from tagstream_services.kafka.clients import Record
from tagstream_services.live.model import LiveModel, Served
from tagstream_services.workers.batch import RecordBatch


class Stage(ABC):
    @abstractmethod
    async def wait_ready(self) -> None:
        """The worker joins its group only after this, so that it holds no partition that another could serve."""

    @abstractmethod
    def compute(self, batch: RecordBatch) -> None:
        """Fills in the batch's results. It runs in a thread."""

    @abstractmethod
    def control(self) -> object:
        """Computes something that is known to be sound. If that fails too, no record is to blame."""

    def handling(self, records: list[Record]) -> AbstractAsyncContextManager[None]:
        """Entered before the records are computed, and left once their results are delivered."""
        return nullcontext()


@dataclass(frozen=True)
class Inference(Generic[Served]):
    """A stage's `compute` and `control`, given a model."""

    compute: Callable[[Served, RecordBatch], None]
    control: Callable[[Served], object]


class ModelStage(Stage, Generic[Served]):
    """Inference with whichever model is live."""

    def __init__(self, live: LiveModel[Served], inference: Inference[Served]) -> None:
        self._live: LiveModel[Served] = live
        self._inference: Inference[Served] = inference

    async def wait_ready(self) -> None:
        while self._live.current is None:  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    def compute(self, batch: RecordBatch) -> None:
        self._inference.compute(self._model(), batch)

    def control(self) -> object:
        return self._inference.control(self._model())

    def _model(self) -> Served:
        model = self._live.current
        assert model is not None
        return model
