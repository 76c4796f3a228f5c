"""Fits a whole model to a corpus: the evidence, and the ranker that weighs it."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

from tagstream.compute.arrays import Array
from tagstream.compute.search import Search
from tagstream.compute.weights import Weights
from tagstream.encoding.encoder import Encoder
from tagstream.evidence import kinds
from tagstream.evidence.base import Feature
from tagstream.evidence.context import EvidenceContext
from tagstream.scoring.auto_apply import AutoApply
from tagstream.scoring.features import FeatureExtractor, features_of
from tagstream.scoring.thresholds import Thresholds
from tagstream.scoring.topic import Topic
from tagstream.tags.denied import DeniedNames
from tagstream.tags.vocabulary import Tag, Vocabulary
from tagstream_training.data.corpus import Corpus
from tagstream_training.data.hierarchy import graph_tags
from tagstream_training.evaluation.evaluation import Evaluation
from tagstream_training.evaluation.findings import Finding
from tagstream_training.export.search import search_graphs
from tagstream_training.learners import CorpusLearners
from tagstream_training.ranker.drift import fit_scaling, importance_of
from tagstream_training.ranker.folds import Examples, examples_of, split
from tagstream_training.ranker.networks import fit_ranker
from tagstream_training.ranker.thresholds import doubt_threshold, fit_thresholds, no_thresholds
from tagstream_training.ranker.topic import fit_topic
from tagstream_training.ranker.unreviewed import unreviewed_credit
from tagstream_training.ranker.validation import held_out_findings, validate
from tagstream_training.settings import PRESETS, Settings

log = logging.getLogger(__name__)

# For a history too small to hold any of it out.
UNVALIDATED_EPOCHS = 3


@dataclass(frozen=True)
class FittedEvidence:
    tags: list[Tag]
    weights: Mapping[str, Weights]
    epochs: int

    def feature_extractor(self, corpus: Corpus, encoder: Encoder) -> FeatureExtractor:
        vocabulary = Vocabulary(self.tags, corpus.tag_vectors, corpus.catalogue, encoder)
        search = Search(search_graphs(), encoder.runtime)
        questions = search.index(corpus.training_set.points, np.arange(len(corpus)))
        return FeatureExtractor(
            EvidenceContext(corpus.training_set, vocabulary, corpus.language, search, questions), self.weights
        )


@dataclass(frozen=True)
class Ranking:
    """All that is learned from held-out questions."""

    seen: Weights
    unseen: Weights
    thresholds: Thresholds
    doubt_threshold: float
    validation: dict[str, float]
    epochs: int
    questions: int  # the size of the history at the time
    topic: Topic
    held_out: Evaluation | None = None
    findings: Sequence[Finding] = ()
    changes: int = 0  # the questions that have come, gone or been retagged since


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
    preset = PRESETS[settings.preset]
    return sorted(set(preset.evidence or kinds()) - set(preset.left_out))


def fit_evidence(corpus: Corpus, settings: Settings, epochs: int, newest: Corpus | None = None) -> FittedEvidence:
    """With `newest`, TRMFG stops as soon as it no longer gains on those questions."""
    tags = graph_tags(corpus)
    learners = CorpusLearners(corpus, tags, settings, epochs, newest)
    known = kinds()
    weights = {
        name: known[name].fit(corpus.training_set, corpus.vectors, learners) for name in evidence_names(settings)
    }
    return FittedEvidence(tags, weights, learners.epochs)


def held_out_examples(corpus: Corpus, encoder: Encoder, settings: Settings) -> tuple[list[Examples], int]:
    """Examples for the seen and the unseen ranker, if the corpus can spare any, and TRMFG's best number of epochs."""
    most = settings.epochs or PRESETS[settings.preset].network_for(corpus.history_size).most_epochs(len(corpus))
    random, folds = np.random.default_rng(settings.seed), list(split(corpus.copy_groups))
    credit = unreviewed_credit(corpus, settings.precision)
    found, epochs = [], min(most, UNVALIDATED_EPOCHS)
    for fold, (rows, held) in enumerate(folds):
        log.info("fitting evidence without %d held-out questions (%d of %d)", len(held), fold + 1, len(folds))
        rest = corpus.take(rows)
        fitted = fit_evidence(rest, settings, epochs) if fold else fit_evidence(rest, settings, most, corpus.take(held))
        epochs = fitted.epochs or epochs
        found.append(examples_of(fitted.feature_extractor(rest, encoder), corpus, held, credit, random))
    return [Examples.joined(list(part)) for part in zip(*found, strict=True)], epochs


def fit_ranking(corpus: Corpus, encoder: Encoder, settings: Settings) -> Ranking:
    examples, epochs = held_out_examples(corpus, encoder, settings)
    features, unseen_keys = features_of(evidence_names(settings))
    of_seen, of_unseen = examples or (None, None)
    seen, probabilities = _fit_seen_ranker(list(features.values()), of_seen, settings.seed)
    # Trees would learn to recognise the tags that stand in for unseen ones, which says nothing of a new tag.
    unseen, _ = fit_ranker(
        [features[key] for key in unseen_keys], of_unseen, settings.seed, trees=False, disguised=True
    )
    topic, typicality = fit_topic(corpus)
    if of_seen is None:
        return Ranking(seen, unseen, no_thresholds(len(corpus.tags)), 0.0, {}, epochs, len(corpus), topic)

    caution = topic.caution(typicality)
    held_out = validate(corpus, of_seen, probabilities, caution, _rules(corpus, encoder, settings), settings.precision)
    return Ranking(
        seen=seen,
        unseen=unseen,
        thresholds=fit_thresholds(of_seen, probabilities, corpus.training_set.examples),
        doubt_threshold=doubt_threshold(of_seen, probabilities),
        validation=_validation_figures(held_out),
        epochs=epochs,
        questions=len(corpus),
        topic=topic,
        held_out=held_out,
        findings=list(held_out_findings(corpus, of_seen, probabilities)),
    )


def _fit_seen_ranker(features: list[Feature], examples: Examples | None, seed: int) -> tuple[Weights, Array]:
    """As `fit_ranker`, corrected for the site's drift."""
    if examples is None:
        return fit_ranker(features, None, seed, trees=True)
    scaling = fit_scaling(features, examples, seed)
    weights, probabilities = fit_ranker(
        features, examples, seed, trees=True, importance=importance_of(examples, scaling)
    )
    shift, scale = scaling
    return {**weights, "scaling": scaling}, expit(shift + scale * logit(probabilities))


def _rules(corpus: Corpus, encoder: Encoder, settings: Settings) -> AutoApply:
    counted = zip(corpus.tags, corpus.training_set.examples.tolist(), strict=True)
    tags = [tag.model_copy(update={"examples": examples}) for tag, examples in counted]
    vocabulary = Vocabulary(tags, corpus.tag_vectors, corpus.catalogue, encoder)
    return AutoApply(vocabulary, corpus.training_set, DeniedNames(vocabulary), settings.max_tags)


def _validation_figures(held_out: Evaluation) -> dict[str, float]:
    if not held_out.scored:
        return {}
    ranking, applied = held_out.among(0, np.inf), held_out.applied()
    figures = {"questions": ranking["questions"], "ndcg@5": ranking["ndcg@5"], "auto_coverage": applied.coverage}
    if applied.precision is not None:
        figures |= {"auto_precision": applied.precision, "auto_tags": len(applied.verdicts)}
    return {name: round(figure, 4) for name, figure in figures.items()}
