"""The model that a service is using now."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

import onnxruntime

from tagstream.compute.runtime import CUDA, Runtime
from tagstream.encoding.encoder import Encoder
from tagstream.events import CatalogueEntry, Question
from tagstream.model import layout
from tagstream.model.manifest import Manifest, read_manifest
from tagstream.model.model import Model
from tagstream.scoring.policy import Policy
from tagstream.tagger import Tagger
from tagstream_services.history.topics import Topics
from tagstream_services.live.catalogue import LiveCatalogue
from tagstream_services.live.follower import Load, Restrict, StoreFollower
from tagstream_services.live.source import ModelSource
from tagstream_services.monitoring import metrics
from tagstream_services.store.state import MODEL, State

log = logging.getLogger(__name__)

Served = TypeVar("Served", Encoder, Tagger)
WARM_UP = [Question(title="Is the first question slower than the rest?", body="Each graph allocates on its first run.")]


class LiveModel(Generic[Served]):
    """Models are never changed, only replaced. Read `current` once a batch, and one model scores all of it."""

    def __init__(self) -> None:
        self.current: Served | None = None
        self.version: str | None = None
        # Why there is no model, for those who ask meanwhile.
        self.awaiting = "no model is loaded yet"
        self._loaded = threading.Event()

    @staticmethod
    def of(tagger: Tagger) -> "LiveModel[Tagger]":
        live = LiveModel[Tagger]()
        live.swap(tagger, tagger.version)
        return live

    def swap(self, model: Served, version: str) -> None:
        self.version = version
        self.current = model
        self._loaded.set()

    def wait(self, timeout: float | None = None) -> Served | None:
        self._loaded.wait(timeout)
        return self.current


@contextmanager
def live_encoder(source: ModelSource) -> Iterator[LiveModel[Encoder]]:
    live = LiveModel[Encoder]()
    files: dict[str, str] = {}

    def load(folder: Path) -> None:
        nonlocal files
        manifest = read_manifest(folder)
        wanted = {name: checksum for name, checksum in manifest.files.items() if name.startswith(layout.ENCODER)}
        encoder = live.current
        if encoder is None or (wanted, manifest.encoder) != (files, encoder.info):
            encoder = Model.load_encoder(folder, Runtime.choose(source.device, source.threads))
            encoder.embed(WARM_UP)
        files = wanted
        _switch(live, encoder, manifest, source.device)

    with _following(source, load, lambda _: None, (MODEL + layout.MANIFEST, MODEL + layout.ENCODER)):
        yield live


@contextmanager
def live_tagger(source: ModelSource, policy: Policy, topics: Topics | None = None) -> Iterator[LiveModel[Tagger]]:
    """With topics, the tagger also follows the catalogue topic, and is not ready until it has read it."""
    live = LiveModel[Tagger]()
    # The store and the catalogue are followed on two threads, and neither may undo the other's change.
    switching = threading.Lock()

    def serve(model: Model, entries: list[CatalogueEntry]) -> None:
        tagger = Tagger(model, catalogue=entries, complete=True, policy=policy, earlier=live.current)
        tagger.tag_many(WARM_UP)
        with switching:
            _switch(live, tagger.with_policy(policy), tagger.manifest, source.device)

    def restrict(state: State) -> None:
        nonlocal policy
        with switching:
            policy = replace(policy, **state.restrictions())
            if live.current and live.current.policy != policy:
                live.swap(live.current.with_policy(policy), live.current.version)

    with ExitStack() as stack:
        catalogue = stack.enter_context(LiveCatalogue(topics, serve)) if topics else None

        def load(folder: Path) -> None:
            model = Model.load(folder, Runtime.choose(source.device, source.threads))
            if catalogue:
                catalogue.use(model)
            else:
                serve(model, model.catalogue)

        stack.enter_context(_following(source, load, restrict, (MODEL,)))
        yield live


@contextmanager
def _following(source: ModelSource, load: Load, restrict: Restrict, files: tuple[str, ...]) -> Iterator[None]:
    if source.model:
        load(source.model)
        yield
    elif source.store:
        # A device that cannot be used is the operator's mistake, and no later model would mend it.
        Runtime.choose(source.device, source.threads)
        with StoreFollower(source.store, source.version, load, restrict, files):
            yield


def _switch(live: LiveModel[Served], model: Served, manifest: Manifest, device: str) -> None:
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
