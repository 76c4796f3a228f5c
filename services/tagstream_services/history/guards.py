"""The history is the site's asset: refuse to train on one that is being lost."""

import logging
from collections.abc import Set

from tagstream.errors import TagstreamError
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.topic_checks import check_topics

log = logging.getLogger(__name__)

MAX_SHRINK = 0.25


class HistoryError(TagstreamError):
    """A history that will expire, or has partly gone."""


async def check_retention(cluster: Cluster) -> None:
    problems = await check_topics(cluster, ["decisions", "catalogue"])
    expiring = [problem for problem in problems if problem.setting == "cleanup.policy" and problem.loses_data]
    for problem in problems:
        if problem not in expiring:
            log.warning("%s", problem)
    if expiring:
        mends = "; ".join(
            f"kafka-configs.sh --alter --topic {problem.topic} --add-config cleanup.policy=compact"
            for problem in expiring
        )
        raise HistoryError(
            f"the broker will expire the records of {' and '.join(problem.topic for problem in expiring)}, "
            f"and the model would forget them. Mend it with `{mends}`, or accept it with --accept-expiry"
        )


def check_size(known: Set[str], present: Set[str], by_hand: bool) -> None:
    """By id, so that new records cannot hide a loss. A model trained on a file may know its questions by other ids."""
    missing = len(known) - len(present) if by_hand else len(known - present)
    if missing > MAX_SHRINK * len(known):
        raise HistoryError(
            f"the history has shrunk: {missing:,} of the {len(known):,} decisions behind the live model are not in "
            "the topic. Restore them with `tagstream send --to decisions FILE` (with --overwrite, if they were "
            "deleted), or accept it with `tagstream trainer --once --accept-shrink`"
        )
