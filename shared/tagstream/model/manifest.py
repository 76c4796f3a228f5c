"""A model folder's manifest: what the model is, and the checksum of each of its files."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, StringConstraints, ValidationError

from tagstream.encoding.info import EncoderInfo
from tagstream.errors import ModelError
from tagstream.events import describe
from tagstream.model.layout import MANIFEST

FORMAT = 3
OLDEST_FORMAT = 1

# No part may begin with a dot, so a path cannot leave the folder.
RelativePath = Annotated[str, StringConstraints(pattern=r"^[\w-][\w.-]*(/[\w-][\w.-]*)*$")]


class Manifest(BaseModel):
    format: int = FORMAT
    version: str
    created_at: datetime
    preset: str
    encoder: EncoderInfo
    language: str
    evidence: list[str]
    questions: int
    tags: int
    facets: int
    epochs: int
    max_tags: int
    target_precision: float
    # The lowest of the tags' own thresholds, at that target.
    auto_threshold: float | None
    doubt_threshold: float
    # The size of the history that the ranker was fitted on, and how many questions have come, gone or changed since.
    ranker_questions: int
    ranker_changes: int = 0
    validation: dict[str, float]
    files: dict[RelativePath, str]


def read_manifest(folder: Path) -> Manifest:
    path = Path(folder) / MANIFEST
    if not path.is_file():
        raise ModelError(f"{folder} is not a model folder: it has no {MANIFEST}")
    try:
        fields = json.loads(path.read_bytes())
        if isinstance(fields, dict) and fields.get("format") not in range(OLDEST_FORMAT, FORMAT + 1):
            raise ModelError(f"{folder} has format {fields.get('format')!r}, and this tagstream {FORMAT}: upgrade it")
        return Manifest.model_validate(fields)
    except ValueError as error:
        cause = describe(error) if isinstance(error, ValidationError) else "it is not JSON"
        raise ModelError(f"{path} is damaged: {cause}") from None
