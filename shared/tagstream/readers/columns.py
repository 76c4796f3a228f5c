"""What a user can say about files whose content does not explain itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Columns:
    headers: Mapping[str, str] = field(default_factory=dict)  # by field: {"body": "Question text"}
    skip_bad_rows: bool = False
