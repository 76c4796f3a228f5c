"""Finds the encoder to train with: a model folder's own, or a checkpoint that is exported once and cached."""

import hashlib
import logging
import shutil
import tempfile
from pathlib import Path

from tagstream.encoder import ENCODER_FILES, Encoder
from tagstream.folder import MANIFEST, EncoderInfo, checksums, verify
from tagstream.runtime import Runtime
from tagstream.text import CLEANING_VERSION
from tagstream_training.settings import Preset

log = logging.getLogger(__name__)

# Raise it whenever export writes other graphs.
EXPORT_VERSION = 1


def open_encoder(source: str, preset: Preset, cache: Path, runtime: Runtime) -> Encoder:
    folder = Path(source)
    if (folder / MANIFEST).is_file():
        return Encoder(folder / "encoder", verify(folder, under="encoder/").encoder, runtime)
    # A folder can change under its name; a hub name stays as it was first downloaded.
    identity = checksums(folder) if folder.is_dir() else source
    key = repr((identity, preset.max_tokens, preset.static, EXPORT_VERSION, CLEANING_VERSION))
    exported = cache / "encoders" / hashlib.sha256(key.encode()).hexdigest()[:16]
    if not exported.exists():
        _export(source, preset, exported)
    return Encoder(exported, EncoderInfo.model_validate_json((exported / "encoder.json").read_bytes()), runtime)


def copy_encoder(encoder: Encoder, folder: Path) -> None:
    folder.mkdir()
    for name in ENCODER_FILES:
        shutil.copyfile(encoder.folder / name, folder / name)


def _export(source: str, preset: Preset, exported: Path) -> None:
    # transformers takes seconds to import, and a cached export has no need of it.
    from tagstream_training.export.encoder import export_encoder, load_checkpoint

    log.info("exporting the encoder %s, once", source)
    model, tokenizer = load_checkpoint(source)
    name = Path(source).resolve().name if Path(source).is_dir() else source
    exported.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=exported.parent) as scratch:
        draft = Path(scratch) / "draft"
        draft.mkdir()
        info = export_encoder(model, tokenizer, name, preset.max_tokens, draft)
        (draft / "encoder.json").write_text(info.model_dump_json())
        try:
            draft.rename(exported)
        except OSError:
            # Another training may have finished the same export first.
            if not exported.exists():
                raise
