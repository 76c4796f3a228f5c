"""The history is the site's asset: refuse to train on one that is being lost."""

from collections.abc import Set

from tagstream.errors import TagstreamError

MAX_SHRINK = 0.25


class HistoryError(TagstreamError):
    """A history that will expire, or has partly gone."""


def check_size(known: Set[str], present: Set[str], by_hand: bool) -> None:
    """By id, so that new records cannot hide a loss. A model trained on a file may know its questions by other ids."""
    missing = len(known) - len(present) if by_hand else len(known - present)
    if missing > MAX_SHRINK * len(known):
        raise HistoryError(
            f"the history has shrunk: {missing:,} of the {len(known):,} decisions behind the live model are not in "
            "the topic. Restore them with `tagstream send --to decisions FILE` (with --overwrite, if they were "
            "deleted), or accept it with `tagstream trainer --once --accept-shrink`"
        )
