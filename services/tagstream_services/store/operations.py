"""Publishing a version, and what an operator can do about one."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tagstream.errors import ModelError
from tagstream.model.folder import check_replaceable, checksum, checksums, written_then_renamed
from tagstream.model.layout import MANIFEST
from tagstream.model.manifest import Manifest, read_manifest
from tagstream_services.scratch import scratch
from tagstream_services.store.dataset import IDS, Dataset, Ids, holds
from tagstream_services.store.objects import StoreError
from tagstream_services.store.state import MODEL, Comparison, Coverage, Recipe, State, Verdict, Version
from tagstream_services.store.store import Change, Store, new_folder


def upload(
    store: Store,
    model: Path,
    ids: Ids,
    dataset: Dataset | None,
    change: Change,
    *,
    verdict: Verdict,
    recipe: Recipe,
    parent: str | None,
    digest: str | None = None,
    comparisons: Sequence[Comparison] = (),
    coverage: Coverage | None = None,
) -> None:
    """Add a model to the store. `change` sees the state with it listed, and may make it live or refuse."""
    manifest = read_manifest(model)
    with scratch() as folder:
        (folder / "data").mkdir()
        (folder / IDS).write_text(ids.model_dump_json(), encoding="utf-8")
        if dataset:
            dataset.write(folder)
        own = {MODEL + name: sha for name, sha in (manifest.files | {MANIFEST: checksum(model / MANIFEST)}).items()}
        data = {f"data/{name}": sha for name, sha in checksums(folder / "data").items()}
        version = Version(
            name=manifest.version,
            verdict=verdict,
            parent=parent,
            questions=manifest.questions,
            tags=manifest.tags,
            encoder=manifest.encoder.name,
            recipe=recipe,
            digest=digest,
            validation=manifest.validation,
            comparisons=list(comparisons),
            coverage=coverage,
            folder=new_folder("versions", manifest.version),
            encoder_folder=new_folder("encoders", manifest.encoder.name),
            files=own | data,
        )
        sources = {path: model / path.removeprefix(MODEL) for path in own} | {path: folder / path for path in data}
        store.add(version, sources, change)


def publish(store: Store, model: Path) -> str:
    """Make a model that was trained by hand live, with no gate."""
    from tagstream.tagger import Tagger

    tagger = Tagger(model, device="cpu")
    manifest = tagger.manifest
    ids = Ids(trained={raw.decode() for raw in tagger.model.training_set.ids.tolist()})

    def make_live(state: State) -> None:
        if erased := ids.all() & set(state.erased):
            raise StoreError(f"{model} learnt from {len(erased)} erased questions, such as {min(erased)!r}: retrain it")
        state.make_live(manifest.version)

    state = store.state()
    # A damaged copy is replaced. A sound one keeps the data that it came with.
    with suppress(ModelError):
        if known := state.find(manifest.version):
            store.verify(known)
            stored = Manifest.model_validate_json(b"".join(store.read(known, MODEL + MANIFEST)))
            if stored.model_copy(update={"created_at": manifest.created_at}) != manifest:
                raise StoreError(f"the store has another model called {manifest.version}, and versions never change")
            store.update(make_live)
            return manifest.version
    recipe = Recipe(preset=manifest.preset, precision=manifest.target_precision, max_tags=manifest.max_tags)
    upload(store, model, ids, None, make_live, verdict="manual", recipe=recipe, parent=state.live)
    return manifest.version


def chosen_version(store: Store, state: State, name: str | None) -> Version:
    """By default the live one."""
    version = state.named(name) if name else state.live_version()
    if version is None:
        raise StoreError(
            f"the store {store.url} has no live model yet: a trainer or `tagstream models publish` makes one"
        )
    return version


def export_folder(store: Store, name: str | None, out: Path) -> str:
    """The folder appears whole or not at all. Returns the version's name."""
    version = chosen_version(store, store.state(), name)
    check_replaceable(out)
    with written_then_renamed(out) as draft:
        fetched = store.fetch(version, draft)
        for part in fetched.iterdir():
            part.rename(draft / part.name)
        fetched.rmdir()
    return version.name


def rollback(store: Store, name: str | None = None, allow_erased: bool = False) -> str:
    """Make a version live, by default the one that the live version replaced, and pin it."""
    before = store.state()
    if name is None:
        live = before.live_version()
        if live is None or not before.find(live.parent):
            raise StoreError("the store has no earlier version to roll back to")
        name = live.parent or ""
    target = before.named(name)
    store.verify(target)

    def pin(state: State) -> None:
        if not allow_erased and holds(store, state.named(target.name), state.erased):
            raise StoreError(
                f"version {target.name} holds erased questions: with --allow-erased it serves "
                "until the trainer's next run rebuilds it without them"
            )
        state.make_live(target.name)
        state.pinned = True

    store.update(pin)
    return target.name


def unpin(store: Store) -> bool:
    """Whether there was a pin."""
    if pinned := store.state().pinned:
        store.update(lambda state: setattr(state, "pinned", False))
    return pinned


def holds_erased(store: Store, state: State, version: Version) -> bool:
    """A version too damaged to tell is taken to hold them."""
    try:
        return holds(store, version, state.erased)
    except ModelError:
        return True


def purge(store: Store) -> list[str]:
    """Delete the versions that hold erased questions, and whatever killed writers left."""
    removed: list[str] = []

    def drop(state: State) -> None:
        removed[:] = [version.name for version in state.versions if holds_erased(store, state, version)]
        if state.live in removed:
            raise StoreError(f"the live version {state.live} still holds erased questions: run the trainer first")
        state.versions = [version for version in state.versions if version.name not in removed]

    if store.generation():
        store.update_and_sweep(drop)
    return removed
