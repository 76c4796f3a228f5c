"""One training, from its data to its place in the store."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagstream.errors import ModelError, TagstreamError
from tagstream.events import CatalogueEntry
from tagstream.tagger import Tagger
from tagstream_services.store.dataset import Dataset, Ids, read_ids
from tagstream_services.store.operations import upload
from tagstream_services.store.state import Comparison, Coverage, Recipe, State, Verdict, Version
from tagstream_services.store.store import Store
from tagstream_services.trainer.recipe import Request, keeps_encoder
from tagstream_training.data.vector_cache import VectorCache
from tagstream_training.evaluation.findings import Finding


class SupersededError(TagstreamError):
    """The live version, the pin or the erasures changed during a training, which is therefore of no use."""


@dataclass(frozen=True)
class RunContext:
    """The store as a run found it, with a folder to work in."""

    store: Store
    state: State
    request: Request
    folder: Path
    # By version, what its training made of the questions that it held out.
    held_out_findings: dict[str, list[Finding]] = field(default_factory=dict)

    @property
    def cache(self) -> VectorCache:
        return VectorCache(self.request.settings.cache)

    def fetch(self, live: Version) -> Path:
        return self.store.fetch(live, self.folder / "live")

    def load(self, model: Path, catalogue: Sequence[CatalogueEntry]) -> Tagger:
        settings = self.request.settings
        return Tagger(model, catalogue=catalogue, complete=True, device=settings.device, threads=settings.threads)

    def load_live(self, live: Version, catalogue: Sequence[CatalogueEntry]) -> Tagger:
        model = self.fetch(live)
        try:
            return self.load(model, catalogue)
        except ModelError as error:
            raise ModelError(f"version {live.name} cannot be loaded: {error}") from None

    def check_current(self, state: State) -> None:
        if (state.live, state.pinned, state.erased) != (self.state.live, self.state.pinned, self.state.erased):
            raise SupersededError("the store changed during the training, so its model was discarded")


class Candidate:
    def __init__(
        self,
        context: RunContext,
        dataset: Dataset,
        catalogue: Sequence[CatalogueEntry],
        held_out: set[str],
        recipe: Recipe,
        live: Version | None,
        warm: bool,
    ) -> None:
        """Train one. Only with `warm` may it take over what the live model has learnt."""
        from tagstream_training.train import train

        self._context, self._dataset, self._recipe = context, dataset, recipe
        # With another encoder, nothing that the live model has learnt is of use.
        source = live if live and keeps_encoder(recipe, live) else None
        options = recipe.model_copy(update={"encoder": None}) if source else recipe
        settings = replace(context.request.settings, **options.model_dump())
        previous = context.fetch(source) if source else None
        self.folder = context.folder / "candidate"
        findings: list[Finding] = []
        manifest = train(
            dataset.trained, catalogue, self.folder, settings, previous=previous, warm=warm, on_findings=findings.extend
        )
        self.version = manifest.version
        context.held_out_findings[self.version] = findings
        trained = {decision.id for decision in dataset.trained}
        earlier = read_ids(context.store, source if warm else None)
        self._ids = Ids(trained=trained, held_out=held_out, inherited=(earlier.trained | earlier.inherited) - trained)

    def store(
        self,
        verdict: Verdict,
        comparisons: Sequence[Comparison] = (),
        digest: str | None = None,
        coverage: Coverage | None = None,
    ) -> None:
        """It goes live unless rejected. Raises `SupersededError` if another process came first."""
        context = self._context

        def commit(state: State) -> None:
            context.check_current(state)
            if verdict != "rejected":
                state.make_live(self.version)

        live = context.state.live_version()
        # A rebuilt version stands in for the one that it replaces, so a rollback leads past both.
        parent = live.parent if live and verdict == "rebuilt" else context.state.live
        context.check_current(context.store.state())
        upload(
            context.store,
            self.folder,
            self._ids,
            self._dataset,
            commit,
            verdict=verdict,
            recipe=self._recipe,
            parent=parent,
            digest=digest,
            comparisons=comparisons,
            coverage=coverage,
        )
