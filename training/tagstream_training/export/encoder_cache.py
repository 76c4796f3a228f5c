"""Finds the encoder to train with: a model folder's own, or a checkpoint that is exported once and cached."""

import hashlib
import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel
from tokenizers import Tokenizer

from tagstream import disk
from tagstream.compute.runtime import Runtime
from tagstream.encoding.encoder import (
    SECOND_VIEW,
    SECOND_VIEW_WEIGHT,
    Encoder,
    copy_encoder,
    encoder_files,
    prompt_tokens,
)
from tagstream.encoding.info import EncoderInfo, PoolingMode
from tagstream.encoding.token_table import TABLE_FILES
from tagstream.encoding.transformer import GRAPH_FILES, Transformer
from tagstream.errors import ModelError
from tagstream.events import Question
from tagstream.model.folder import checksums
from tagstream.model.layout import MANIFEST
from tagstream.model.manifest import read_manifest
from tagstream.model.model import Model
from tagstream.text.boilerplate import find_boilerplate
from tagstream.text.cleaning import CLEANING_VERSION
from tagstream_training.export.source import Source
from tagstream_training.export.token_table import export_table
from tagstream_training.settings import PASTED_CHARS, PRESETS, SECOND_VIEWS, TABLE_WEIGHTS, TAG_PROMPTS, Preset

log = logging.getLogger(__name__)

# Raise it whenever export writes other graphs or another table, or the encoder pools them in another way.
EXPORT_VERSION = 2
CHECKPOINT = "checkpoint.json"


class Checkpoint(BaseModel):
    name: str
    digest: str  # of the weights, the tokenizer and the pooling
    width: int
    positions: int  # that the prompt leaves free
    revision: str | None = None
    pooling: PoolingMode = "mean"
    prompt: str = ""


def open_encoder(
    source: str, preset: Preset, cache: Path, runtime: Runtime, history: Sequence[Question] = ()
) -> Encoder:
    """`source` is a model folder, a transformers folder, or a hub name with an optional @REVISION.

    A checkpoint's encoder skips the boilerplate of the cleaned `history`. A model folder's keeps its own.
    """
    if (Path(source) / MANIFEST).is_file():
        return _from_model(Path(source), preset, cache, runtime)
    exported, info = _from_checkpoint(Source.parse(source), preset, cache, runtime)
    if preset.second_view and info.name in SECOND_VIEWS:
        exported, info = _with_second_view(exported, info, preset, cache, runtime)
    if boilerplate := find_boilerplate(history):
        log.info("the encoder will skip %d lines that recur in the site's questions", len(boilerplate))
    return Encoder(exported, info.with_boilerplate(boilerplate), runtime)


def _from_checkpoint(source: Source, preset: Preset, cache: Path, runtime: Runtime) -> tuple[Path, EncoderInfo]:
    exported = cache / "encoders" / _cache_key(source)
    if not (exported / CHECKPOINT).exists():
        _export(source, exported)
    checkpoint = Checkpoint.model_validate_json((exported / CHECKPOINT).read_bytes())
    least, most = (min(tokens, checkpoint.positions) for tokens in (preset.least_tokens, preset.max_tokens))
    info = EncoderInfo(
        name=checkpoint.name,
        revision=checkpoint.revision or source.revision,
        # All that decides a vector but the precision, so that CPU and GPU workers mix.
        fingerprint=_digest(
            checkpoint.digest, CLEANING_VERSION, least, most, preset.table_tokens, TABLE_WEIGHTS, PASTED_CHARS
        ),
        width=checkpoint.width,
        pooling=checkpoint.pooling,
        prompt=checkpoint.prompt,
        least_tokens=least,
        max_tokens=most,
        table_tokens=preset.table_tokens,
        table_weights=TABLE_WEIGHTS,
        pasted_chars=PASTED_CHARS,
        tag_prompt=TAG_PROMPTS.get(checkpoint.name, "") if most else "",
    )
    _add_table(exported, info, runtime)
    return exported, info


def _with_second_view(
    first: Path, info: EncoderInfo, preset: Preset, cache: Path, runtime: Runtime
) -> tuple[Path, EncoderInfo]:
    source = Source.parse(SECOND_VIEWS[info.name])
    log.info("%s reads each question too", source.name)
    second, second_info = _from_checkpoint(source, replace(preset, table_tokens=0), cache, runtime)
    fingerprint = _digest(info.fingerprint, second_info.fingerprint, SECOND_VIEW_WEIGHT)
    joined = {"second_view": second_info, "width": info.width + second_info.width, "fingerprint": fingerprint}
    both = cache / "encoders" / fingerprint
    for folder, own, target in ((first, info, both), (second, second_info, both / SECOND_VIEW)):
        if not all((target / name).exists() for name in encoder_files(own)):
            with _added_to(target) as draft:
                copy_encoder(folder, own, draft)
    return both, info.model_copy(update=joined)


def _cache_key(source: Source) -> str:
    """A folder can change under its name; a hub name stays as it was first downloaded."""
    # Two parts, so as not to find an export of release 0.1.0, which took the mean whatever the checkpoint said.
    return _digest(checksums(Path(source.name)) if source.is_folder else source.name, source.revision)


def _from_model(folder: Path, preset: Preset, cache: Path, runtime: Runtime) -> Encoder:
    """The model's tokenizer, graphs and table, reading as much as the preset says."""
    lent = Model.load_encoder(folder, runtime)
    own = lent.info
    # A preset's budget may have changed since, and a model that is stored keeps its own.
    if (trained_with := PRESETS.get(read_manifest(folder).preset)) and trained_with.token_budget == preset.token_budget:
        return lent
    if preset.max_tokens and not own.max_tokens:
        raise ModelError(f"{folder} holds no transformer: give --preset fast, or its checkpoint ({own.name})")
    room = _free_positions(lent) if preset.max_tokens > own.max_tokens else own.max_tokens
    bounds: dict[str, object] = {
        "least_tokens": min(preset.least_tokens, room),
        "max_tokens": min(preset.max_tokens, room),
        "table_tokens": preset.table_tokens,
    }
    if own.second_view:
        bounds |= {"second_view": None, "width": own.own_width}
    if own.model_copy(update=bounds) == own:
        return lent
    fingerprint = _digest(own.passage_fingerprint, CLEANING_VERSION, bounds)
    tag_prompt = own.tag_prompt if preset.max_tokens else ""
    info = own.model_copy(update=bounds | {"fingerprint": fingerprint, "tag_prompt": tag_prompt})
    info = info.with_boilerplate(own.boilerplate)
    if own.table_tokens or not info.table_tokens:
        return Encoder(lent.folder, info, runtime)
    # The table needs a place, and a model folder never changes.
    copy = cache / "encoders" / _digest(checksums(lent.folder), own.prompt)
    with _added_to(copy) as draft:
        copy_encoder(lent.folder, own, draft)
    _add_table(copy, info, runtime)
    return Encoder(copy, info, runtime)


def _free_positions(encoder: Encoder) -> int:
    from tagstream_training.export.transformer import graph_positions

    return graph_positions(encoder.folder / GRAPH_FILES[0]) - encoder.prompt_length


def _add_table(folder: Path, info: EncoderInfo, runtime: Runtime) -> None:
    if not info.table_tokens or all((folder / name).exists() for name in TABLE_FILES):
        return
    log.info("distilling a vector for each of its tokens, once")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    transformer = Transformer(folder, info.width, runtime)
    with _added_to(folder) as draft:
        export_table(tokenizer, transformer, prompt_tokens(tokenizer, info.prompt), draft)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr((EXPORT_VERSION, *parts)).encode()).hexdigest()[:16]


def _export(asked: Source, exported: Path) -> None:
    # transformers takes seconds to import, and a cached export has no need of it.
    from tagstream_training.export.encoder import export_encoder, load_checkpoint, positions
    from tagstream_training.export.pooling import read_pooling

    source, description = asked.resolve()
    log.info("exporting the encoder %s, once", source)
    model, tokenizer = load_checkpoint(str(source))
    pooling = read_pooling(description, tokenizer)
    name = Path(source.name).resolve().name if source.is_folder else source.name
    with _added_to(exported) as draft:
        digest = export_encoder(model, tokenizer, pooling, name, draft)
    checkpoint = Checkpoint(
        name=name,
        digest=digest,
        width=pooling.width(model.config.hidden_size),
        positions=positions(model) - len(prompt_tokens(tokenizer.backend_tokenizer, pooling.prompt)),
        revision=source.revision,
        pooling=pooling.mode,
        prompt=pooling.prompt,
    )
    with _added_to(exported) as draft:
        (draft / CHECKPOINT).write_text(checkpoint.model_dump_json(), encoding="utf-8")


@contextmanager
def _added_to(folder: Path) -> Iterator[Path]:
    """Files appear whole, because another training may be reading or writing the same ones."""
    disk.make_folder(folder)
    with tempfile.TemporaryDirectory(dir=folder) as draft:
        yield Path(draft)
        for path in Path(draft).iterdir():
            disk.close_to_others(path)
            disk.sync_file(path)
            path.replace(folder / path.name)
