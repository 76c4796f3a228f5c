"""What the evidence derives for each tag. It is kept, so that a load or a new catalogue does none of it twice."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from tagstream.compute.arrays import Array, find
from tagstream.compute.search import Clusters
from tagstream.compute.sparse import PARTS, pack, unpack
from tagstream.compute.weights import Weights
from tagstream.evidence import kinds
from tagstream.evidence.context import EvidenceContext, SomeTags

# The name of the clusters of the training questions' index. The others are of tags.
QUESTIONS = "questions"


@dataclass(frozen=True)
class Preparation:
    """By kind of evidence, what its `summarise` and `prepare` returned."""

    digests: Array  # of the vocabulary that the rows are for
    summaries: Mapping[str, Weights]
    rows: Mapping[str, Weights]
    clusters: Mapping[str, Clusters] = field(default_factory=dict)

    @classmethod
    def of(
        cls, context: EvidenceContext, weights: Mapping[str, Weights], earlier: "Preparation | None" = None
    ) -> "Preparation":
        """`earlier` is the same model's. The result is the same with it or without."""
        digests = context.vocabulary.digests
        evidence = {name: kind for name, kind in kinds().items() if name in weights}
        if earlier and np.array_equal(digests, earlier.digests):
            return cls(digests, earlier.summaries, earlier.rows)
        summaries = earlier.summaries if earlier else {n: k.summarise(context, weights[n]) for n, k in evidence.items()}
        places = earlier.places_of(digests) if earlier else np.full(len(digests), -1)
        new = SomeTags(context, np.flatnonzero(places < 0))
        rows = {}
        for name, kind in evidence.items():
            own = kind.prepare(context, {**weights[name], **summaries[name]}, new) if len(new) else {}
            if earlier:
                own = {part: _merged(kept, own.get(part), places) for part, kept in earlier.rows[name].items()}
            rows[name] = own
        return cls(digests, summaries, rows)

    def places_of(self, digests: Array) -> Array:
        """Each column's row here, or -1."""
        order, places = np.argsort(self.digests), np.full(len(digests), -1)
        found, ranks = find(self.digests[order], digests)
        places[found] = order[ranks]
        return places

    def tag_clusters(self, digests: Array) -> dict[str, Clusters]:
        """For another vocabulary, whose new and changed tags are still to be placed."""
        places = self.places_of(digests)
        of_tags = {name: clusters for name, clusters in self.clusters.items() if name != QUESTIONS}
        return {name: c._replace(of_key=np.where(places < 0, -1, c.of_key[places])) for name, c in of_tags.items()}

    def to_weights(self) -> Weights:
        weights: dict[str, Any] = {"digests": self.digests}
        clusters = {name: own._asdict() for name, own in self.clusters.items()}
        for group, members in (("summary", self.summaries), ("rows", self.rows), ("clusters", clusters)):
            for member, parts in members.items():
                for part, value in parts.items():
                    name = f"{group}.{member}.{part}"
                    weights |= pack(name, value) if isinstance(value, sparse.csr_array) else {name: value}
        return weights

    @classmethod
    def from_weights(cls, weights: Weights, evidence: list[str]) -> "Preparation":
        groups: dict[str, Any] = {group: {kind: {} for kind in evidence} for group in ("summary", "rows")}
        groups["clusters"] = {}
        for stored in weights.keys() - {"digests"}:
            name, _, sparse_part = stored.rpartition("-")
            name = name if sparse_part in PARTS else stored
            group, member, part = name.split(".")
            if part not in (own := groups[group].setdefault(member, {})):
                own[part] = weights[name] if name in weights else unpack(name, weights)
        clusters = {name: Clusters(**parts) for name, parts in groups["clusters"].items()}
        return cls(weights["digests"], groups["summary"], groups["rows"], clusters)


def _merged(kept: Any, new: Any, places: Array) -> Any:
    """The kept row for each place, and the new rows in turn where the place is -1."""
    order = np.where(places < 0, kept.shape[0] + np.cumsum(places < 0) - 1, places)
    if isinstance(kept, sparse.csr_array):
        return (kept if new is None else sparse.csr_array(sparse.vstack([kept, new])))[order]
    return (kept if new is None else np.concatenate([kept, new]))[order]
