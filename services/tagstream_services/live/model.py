"""The model that a service is using now."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import onnxruntime

from tagstream.encoder import Encoder
from tagstream.events import Question
from tagstream.folder import Manifest, read_manifest
from tagstream.runtime import CUDA, Runtime
from tagstream.tagger import Tagger
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.live.catalogue import LiveCatalogue
from tagstream_services.live.follower import Load, StoreFollower
from tagstream_services.live.source import ModelSource
from tagstream_services.monitoring import metrics

log = logging.getLogger(__name__)

Model = TypeVar("Model", Encoder, Tagger)
WARM_UP = [Question(title="Is the first question slower than the rest?", body="Each graph allocates on its first run.")]


class LiveModel(Generic[Model]):
    """Models are never changed, only replaced. Read `current` once a batch, and one model scores all of it."""

    def __init__(self) -> None:
        self.current: Model | None = None
        self.version: str | None = None
        self._loaded = threading.Event()

    @staticmethod
    def of(tagger: Tagger) -> "LiveModel[Tagger]":
        live = LiveModel[Tagger]()
        live.swap(tagger, tagger.version)
        return live

    def swap(self, model: Model, version: str) -> None:
        self.version = version
        self.current = model
        self._loaded.set()

    def wait(self, timeout: float | None = None) -> Model | None:
        self._loaded.wait(timeout)
        return self.current


@contextmanager
def live_encoder(source: ModelSource) -> Iterator[LiveModel[Encoder]]:
    live = LiveModel[Encoder]()
    files: dict[str, str] = {}

    def load(folder: Path) -> None:
        nonlocal files
        manifest = read_manifest(folder)
        wanted = {name: checksum for name, checksum in manifest.files.items() if name.startswith("encoder/")}
        encoder = live.current
        if encoder is None or (wanted, manifest.encoder) != (files, encoder.info):
            encoder = Encoder.from_model(folder, device=source.device, threads=source.threads)
            encoder.embed(WARM_UP)
        files = wanted
        _switch(live, encoder, manifest, source.device)

    with _following(source, load, ("model/manifest.json", "model/encoder/")):
        yield live


@contextmanager
def live_tagger(source: ModelSource, cluster: Cluster | None = None) -> Iterator[LiveModel[Tagger]]:
    """With a cluster, the tagger also follows the catalogue topic, and is not ready until it has read it."""
    live = LiveModel[Tagger]()

    def serve(tagger: Tagger) -> None:
        tagger.tag_many(WARM_UP)
        _switch(live, tagger, tagger.manifest, source.device)

    with ExitStack() as stack:
        use = stack.enter_context(LiveCatalogue(cluster, serve)).use if cluster else serve

        def load(folder: Path) -> None:
            use(Tagger(folder, device=source.device, threads=source.threads))

        stack.enter_context(_following(source, load, ("model/",)))
        yield live


@contextmanager
def _following(source: ModelSource, load: Load, files: tuple[str, ...]) -> Iterator[None]:
    if source.model:
        load(source.model)
        yield
    elif source.store:
        # A device that cannot be used is the operator's mistake, and no later model would mend it.
        Runtime.choose(source.device, source.threads)
        with StoreFollower(source.store, source.version, load, files):
            yield


def _switch(live: LiveModel[Model], model: Model, manifest: Manifest, device: str) -> None:
    if manifest.version != live.version:
        fell_back = device == "auto" and model.provider != CUDA and CUDA in onnxruntime.get_available_providers()
        metrics.MODEL_INFO.clear()
        metrics.MODEL_CREATED.clear()
        metrics.MODEL_INFO.labels(manifest.version, manifest.encoder.name, model.provider).set(1)
        metrics.MODEL_CREATED.labels(manifest.version).set(manifest.created_at.timestamp())
        metrics.CPU_FALLBACK.set(fell_back)
        metrics.MODEL_SWAPS.inc(live.version is not None)
        log.info("serving a model", extra={"model_version": manifest.version, "provider": model.provider})
    live.swap(model, manifest.version)
