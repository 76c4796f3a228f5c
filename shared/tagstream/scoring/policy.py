"""What a site chooses about suggestions while it serves them, with no retraining."""

from dataclasses import dataclass

from tagstream.errors import InputError


@dataclass(frozen=True)
class Policy:
    # The share of applied tags that must be right. None is the target that the model was trained for.
    auto_precision: float | None = None
    # No tag with a lower score is suggested.
    min_score: float = 0.0
    # Tags that are suggested and never applied, because the site's decisions have shown them below the target.
    suspended: frozenset[str] = frozenset()
    # Ids that are never given as related, though the model may not yet have been rebuilt without them.
    erased: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.auto_precision is not None and not 0 < self.auto_precision < 1:
            raise InputError(f"the precision of auto_apply must be between 0 and 1, not {self.auto_precision}")
        if not 0 <= self.min_score <= 1:
            raise InputError(f"the lowest score must be from 0 to 1, not {self.min_score}")
