"""Proposed changes to a site's vocabulary, from its history alone."""

from collections.abc import Iterable

from tagstream.events import CatalogueEntry, Decision
from tagstream.tags.catalogue import Catalogue
from tagstream_training.garden.merges import propose_merges
from tagstream_training.garden.new_tags import propose_new_tags
from tagstream_training.garden.proposal import Proposal
from tagstream_training.garden.usage import usage_of


def garden(decisions: Iterable[Decision], catalogue: Iterable[CatalogueEntry], limit: int) -> list[Proposal]:
    """So many merges, and then so many new tags, each best first. Questions without tags count too."""
    usage = usage_of(decisions, Catalogue(catalogue))
    return propose_merges(usage, limit) + propose_new_tags(usage, limit)
