"""What each paper compares, and on what."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from tagstream_training.experiments import probes
from tagstream_training.experiments.method import Method
from tagstream_training.experiments.methods import deeptagrec, gnns, trmfg
from tagstream_training.experiments.methods.default import DEFAULT
from tagstream_training.experiments.methods.fasttext import FASTTEXT
from tagstream_training.experiments.methods.here import HERE
from tagstream_training.experiments.methods.lda import LDA
from tagstream_training.experiments.methods.lu import LU
from tagstream_training.experiments.methods.profit import PROFIT
from tagstream_training.experiments.methods.reference import CHANCE, POPULARITY
from tagstream_training.experiments.methods.tagcombine import TAGCOMBINE
from tagstream_training.experiments.methods.tagspace import TAGSPACE
from tagstream_training.experiments.methods.wu import WU
from tagstream_training.experiments.task import Probe, Task


@dataclass(frozen=True)
class Paper:
    name: str
    model: Method
    baselines: tuple[Method, ...]
    variants: tuple[Method, ...]
    splits: tuple[str, ...]
    # Asked beside the test questions, on the split by date.
    probes: Mapping[str, Callable[[Task, np.random.Generator], Probe]]
    metrics: tuple[str, ...]
    # Whether its methods read an encoder's vectors and the tag graph.
    on_graph: bool = False

    @property
    def methods(self) -> tuple[Method, ...]:
        """In the order in which they run."""
        return (CHANCE, POPULARITY, self.model, *self.baselines, *self.variants, DEFAULT)


TRMFG = Paper(
    name="trmfg",
    model=trmfg.TRMFG,
    baselines=(gnns.GCN, gnns.GAT, gnns.APPNP, gnns.RGCN, gnns.HGT, HERE, PROFIT),
    variants=(*trmfg.ABLATIONS, *trmfg.DEPARTURES, *trmfg.SWEEP.values()),
    splits=("edge", "date"),
    probes={"one_given": probes.one_given, "one_wrong": probes.one_wrong, "shared_word": probes.shared_word},
    metrics=tuple(f"{metric}@{k}" for metric in ("precision", "recall", "ndcg") for k in (5, 10, 15)),
    on_graph=True,
)
DEEPTAGREC = Paper(
    name="deeptagrec",
    model=deeptagrec.DEEPTAGREC,
    baselines=(LDA, LU, WU, TAGSPACE, FASTTEXT, TAGCOMBINE),
    variants=(deeptagrec.CONCATENATION, deeptagrec.CONTENT),
    splits=("date",),
    probes={"known_author": probes.known_author},
    metrics=(
        *(f"{metric}@{k}" for metric in ("precision", "recall", "top_k_accuracy") for k in (3, 5, 10)),
        *(f"exact_k_accuracy@{k}" for k in range(1, 6)),
        "ndcg@5",
    ),
)
PAPERS = {paper.name: paper for paper in (TRMFG, DEEPTAGREC)}
