"""Fits a whole model to a corpus: the evidence, and the ranker that weighs it."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from tagstream.encoder import Encoder
from tagstream.evidence import kinds
from tagstream.evidence.base import Site
from tagstream.folder import Weights
from tagstream.panel import Panel, features_of
from tagstream.search import Search
from tagstream.vocabulary import Tag, Vocabulary
from tagstream_training import thresholds
from tagstream_training.corpus import Corpus
from tagstream_training.export.search import search_graphs
from tagstream_training.export.trmfg import export_trmfg
from tagstream_training.folds import Examples, examples_of, split
from tagstream_training.hierarchy import graph_tags
from tagstream_training.ranking import fit_ranker
from tagstream_training.settings import PRESETS, Settings
from tagstream_training.trmfg.fitting import Fit

log = logging.getLogger(__name__)

# For a history too small to hold any of it out.
UNVALIDATED_EPOCHS = 3


@dataclass(frozen=True)
class FittedEvidence:
    tags: list[Tag]
    weights: Mapping[str, Weights]
    epochs: int

    def panel(self, corpus: Corpus, encoder: Encoder) -> Panel:
        vocabulary = Vocabulary(self.tags, corpus.tag_vectors, corpus.catalogue, encoder)
        search = Search(search_graphs(), encoder.runtime)
        questions = search.index(corpus.history.points)
        return Panel(Site(corpus.history, vocabulary, corpus.language, search, questions), self.weights)


@dataclass(frozen=True)
class Ranking:
    """All that is learned from held-out questions."""

    seen: Weights
    unseen: Weights
    auto_threshold: float | None
    doubt_threshold: float
    validation: dict[str, float]
    epochs: int
    questions: int  # the size of the history at the time


@contextmanager
def training_threads(settings: Settings) -> Iterator[None]:
    if settings.threads:
        torch.set_num_threads(settings.threads)
    # Weight decay leaves denormal numbers behind, which a CPU computes very slowly.
    torch.set_flush_denormal(True)
    try:
        # NumPy's and torch's idle threads would spin against each other.
        with threadpool_limits(1, user_api="blas"):
            yield
    finally:
        torch.set_flush_denormal(False)


def evidence_names(settings: Settings) -> list[str]:
    return sorted(PRESETS[settings.preset].evidence or kinds())


def fit_evidence(corpus: Corpus, settings: Settings, epochs: int, newest: Corpus | None = None) -> FittedEvidence:
    """With `newest`, TRMFG stops as soon as it no longer gains on those questions."""
    tags = graph_tags(corpus)
    device = "cuda" if settings.device != "cpu" and torch.cuda.is_available() else "cpu"
    fit = Fit(corpus, tags, PRESETS[settings.preset].network, settings.seed, device)
    epochs = fit.run(epochs, newest)
    weights = {name: kinds()[name].fit(corpus.history, corpus.vectors) for name in evidence_names(settings)}
    return FittedEvidence(tags, weights | {"graph": export_trmfg(fit.average, fit.tag_embeddings())}, epochs)


def held_out_examples(corpus: Corpus, encoder: Encoder, settings: Settings) -> tuple[list[Examples], int]:
    """Examples for the seen and the unseen ranker, if the corpus can spare any, and TRMFG's best number of epochs."""
    most = settings.epochs or PRESETS[settings.preset].network.max_epochs
    random, folds = np.random.default_rng(settings.seed), list(split(len(corpus)))
    found, epochs = [], min(most, UNVALIDATED_EPOCHS)
    for fold, (rows, held) in enumerate(folds):
        log.info("fitting evidence without %d held-out questions (%d of %d)", len(held), fold + 1, len(folds))
        rest = corpus.take(rows)
        fitted = fit_evidence(rest, settings, epochs) if fold else fit_evidence(rest, settings, most, corpus.take(held))
        epochs = fitted.epochs or epochs
        found.append(examples_of(fitted.panel(rest, encoder), corpus, held, random))
    return [Examples.joined(list(part)) for part in zip(*found, strict=True)], epochs


def fit_ranking(corpus: Corpus, encoder: Encoder, settings: Settings) -> Ranking:
    examples, epochs = held_out_examples(corpus, encoder, settings)
    features, unseen_keys = features_of(evidence_names(settings))
    of_seen, of_unseen = examples or (None, None)
    seen, probabilities = fit_ranker(list(features.values()), of_seen, settings.seed, trees=True)
    # Trees would learn to recognise the tags that stand in for unseen ones, which says nothing of a new tag.
    unseen, _ = fit_ranker(
        [features[key] for key in unseen_keys], of_unseen, settings.seed, trees=False, disguised=True
    )
    if not examples:
        return Ranking(seen, unseen, None, 0.0, {}, epochs, len(corpus))
    return Ranking(
        seen,
        unseen,
        thresholds.auto_threshold(examples[0], probabilities, settings.precision, next(split(len(corpus)))[1]),
        thresholds.doubt_threshold(examples[0], probabilities),
        thresholds.validation_figures(examples[0], probabilities, np.diff(corpus.history.labels.indptr)),
        epochs,
        len(corpus),
    )
