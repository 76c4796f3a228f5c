"""History in, model folder out."""

import logging
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from tagstream.compute.runtime import Runtime
from tagstream.compute.sparse import row_of_cells
from tagstream.encoding.encoder import Encoder
from tagstream.errors import InputError
from tagstream.events import CatalogueEntry, Decision
from tagstream.model.folder import check_replaceable
from tagstream.model.manifest import Manifest
from tagstream.model.model import Model
from tagstream.retrieval.training_set import TrainingSet
from tagstream.scoring.thresholds import Thresholds
from tagstream.tags.catalogue import Catalogue, tag_key
from tagstream.tags.misspelt import warn_of_misspelt_rules
from tagstream.tags.vocabulary import Tag, embed_tags
from tagstream_training.data.corpus import (
    POINT_WIDTH,
    POINT_WIDTH_OF_TWO_VIEWS,
    Corpus,
    build_corpus,
    site_tags,
    usable_decisions,
)
from tagstream_training.data.language import Language, detect_language
from tagstream_training.data.vector_cache import VectorCache
from tagstream_training.evaluation.evaluation import Evaluation
from tagstream_training.evaluation.findings import Finding
from tagstream_training.evaluation.metrics import wilson_interval
from tagstream_training.export.encoder_cache import open_encoder
from tagstream_training.export.search import search_graphs
from tagstream_training.fitting import (
    FittedEvidence,
    Ranking,
    evidence_names,
    fit_evidence,
    fit_ranking,
    training_threads,
)
from tagstream_training.ranker.topic import fit_topic
from tagstream_training.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, PRESETS, Settings

log = logging.getLogger(__name__)

# A retrain keeps the ranker until the history differs by this share from the one that the ranker was fitted on.
RANKER_DRIFT = 0.1
SMALL_HISTORY = 500


def train(
    decisions: Iterable[Decision],
    catalogue: Iterable[CatalogueEntry],
    out: Path,
    settings: Settings | None = None,
    *,
    previous: Path | None = None,
    warm: bool = True,
    on_validation: Callable[[Evaluation], None] | None = None,
    on_findings: Callable[[Iterable[Finding]], None] | None = None,
) -> Manifest:
    """Train a model, and put it in `out` once it is whole.

    `previous` is the live model. Its encoder is kept unless the settings name one, and with `warm` so is its ranker,
    while the history has changed little. `on_validation` is given the held-out questions' results, if there are any,
    and `on_findings` those of their tags that may need a person's look.
    """
    settings, out = settings or Settings(), Path(out)
    check_replaceable(out)
    live = Model.load(previous, Runtime.choose(settings.device, settings.threads)) if previous else None
    with training_threads(settings):
        corpus, encoder = read_corpus(decisions, Catalogue(catalogue), settings, live.encoder if live else None)
        kept = _kept_ranking(live, corpus, encoder, settings) if live and warm else None
        ranking = kept or fit_ranking(corpus, encoder, settings)
        log.info("fitting evidence on all %d questions", len(corpus))
        fitted = fit_evidence(corpus, settings, min(ranking.epochs, settings.epochs or ranking.epochs))
        manifest = _assemble(corpus, encoder, fitted, ranking, settings).save(out)
    if not kept:
        _say_what_to_expect(manifest)
    if on_validation and ranking.held_out and ranking.validation:
        on_validation(ranking.held_out)
    if on_findings:
        on_findings(ranking.findings)
    return manifest


def read_corpus(
    decisions: Iterable[Decision], catalogue: Catalogue, settings: Settings, encoder: Encoder | None
) -> tuple[Corpus, Encoder]:
    """`encoder` is used unless the settings name one."""
    runtime = Runtime.choose(settings.device, settings.threads)
    usable = usable_decisions(decisions)
    tags = site_tags(usable, catalogue)
    if not tags:
        raise InputError("there is nothing to learn: no question has both text and tags, and the catalogue is empty")
    warn_of_misspelt_rules(catalogue, (name for decision in usable for name in decision.tags))
    texts = [f"{d.title} {d.body}" for d in usable] or [f"{tag.name} {tag.description}" for tag in tags]
    language = detect_language(texts)
    preset = PRESETS[settings.preset]
    if settings.encoder or not encoder:
        source = settings.encoder or preset.encoder or _encoder_for(language)
        encoder = open_encoder(source, preset, settings.cache, runtime, usable)
    log.info("%d questions, %d tags, encoder %s on %s", len(usable), len(tags), encoder.info.name, encoder.provider)
    vectors = VectorCache(settings.cache).embed(encoder, usable)
    width = POINT_WIDTH_OF_TWO_VIEWS if encoder.second_view else POINT_WIDTH
    corpus = build_corpus(usable, vectors, tags, embed_tags(encoder, tags), catalogue, language.code, width)
    copies = len(corpus) - len(np.unique(corpus.copy_groups))
    log.info("%d questions are copies or near-copies of another: none is judged beside its copy", copies)
    return corpus, encoder


def _encoder_for(language: Language) -> str:
    if language.suits_english_encoder:
        return ENGLISH_ENCODER
    log.info(
        "the text is %.0f%% English and mostly in %r: using a multilingual encoder, and word splitting to suit",
        100 * language.english_share,
        language.code,
    )
    return MULTILINGUAL_ENCODER


def _kept_ranking(live: Model, corpus: Corpus, encoder: Encoder, settings: Settings) -> Ranking | None:
    manifest = live.manifest
    then = (manifest.preset, manifest.evidence, manifest.encoder, manifest.language, manifest.target_precision)
    now = (settings.preset, evidence_names(settings), encoder.info, corpus.language, settings.precision)
    if then != now or not live.thresholds.adjustable:
        return None
    changed = manifest.ranker_changes + _changed_questions(live, corpus)
    if changed >= RANKER_DRIFT * manifest.ranker_questions:
        return None
    log.info("keeping the live model's ranker and validation figures: the history has changed little")
    return Ranking(
        seen=live.seen_ranker,
        unseen=live.unseen_ranker,
        thresholds=_thresholds_for(corpus, live),
        doubt_threshold=manifest.doubt_threshold,
        validation=manifest.validation,
        epochs=manifest.epochs,
        questions=manifest.ranker_questions,
        topic=fit_topic(corpus)[0],
        changes=changed,
    )


def _thresholds_for(corpus: Corpus, live: Model) -> Thresholds:
    """The live model's, in today's columns. Merged tags get the stricter, and a tag that is new is not applied."""
    columns = {tag_key(tag.name): column for column, tag in enumerate(corpus.tags)}
    precisions = np.full((len(corpus.tags), len(live.thresholds.scores)), np.nan, np.float16)
    for tag, own in zip(live.tags, live.thresholds.precisions, strict=True):
        column = columns.get(corpus.catalogue.resolve(tag.name))
        if column is not None and tag.examples:
            precisions[column] = np.fmin(precisions[column], own)
    return Thresholds(live.thresholds.scores, np.nan_to_num(precisions))


def _changed_questions(live: Model, corpus: Corpus) -> int:
    """How many have come, gone or been retagged. A tag that was only renamed is the same tag."""

    def tagged(questions: TrainingSet, tags: Sequence[Tag]) -> set[tuple[bytes, str]]:
        keys = [corpus.catalogue.resolve(tag.name) for tag in tags]
        cells = questions.labels + questions.unreviewed
        ids = questions.ids[row_of_cells(cells)].tolist()
        return set(zip(ids, (keys[tag] for tag in cells.indices), strict=True))

    then = tagged(live.training_set, live.tags)
    now = tagged(corpus.training_set, corpus.tags)
    return len({question for question, _ in then ^ now})


def _assemble(corpus: Corpus, encoder: Encoder, fitted: FittedEvidence, ranking: Ranking, settings: Settings) -> Model:
    manifest = Manifest(
        version="",
        created_at=datetime.now(UTC),
        preset=settings.preset,
        encoder=encoder.info,
        language=corpus.language,
        evidence=sorted(fitted.weights),
        questions=len(corpus),
        tags=len(fitted.tags),
        facets=PRESETS[settings.preset].network.facets,
        epochs=ranking.epochs,
        max_tags=settings.max_tags,
        target_precision=settings.precision,
        auto_threshold=ranking.thresholds.lowest(settings.precision),
        doubt_threshold=ranking.doubt_threshold,
        ranker_questions=ranking.questions,
        ranker_changes=ranking.changes,
        validation=ranking.validation,
        files={},
    )
    return Model(
        manifest=manifest,
        encoder=encoder,
        catalogue=list(corpus.catalogue.entries.values()),
        tags=fitted.tags,
        tag_vectors=corpus.tag_vectors,
        training_set=corpus.training_set,
        search_graphs=search_graphs(),
        evidence=fitted.weights,
        seen_ranker=ranking.seen,
        unseen_ranker=ranking.unseen,
        thresholds=ranking.thresholds,
        topic=ranking.topic,
    )


def _say_what_to_expect(manifest: Manifest) -> None:
    if not manifest.validation:
        log.info(
            "%d questions are too few to learn a ranking from: tags are matched by their names and descriptions, "
            "and scores are rough guesses, not measured probabilities",
            manifest.questions,
        )
    else:
        log.info("nDCG@5 is %.3f on %d held-out questions", *(manifest.validation[k] for k in ("ndcg@5", "questions")))
        if manifest.questions < SMALL_HISTORY:
            log.info("the history is small: expect tags that the text names, rough scores, and quick gains as it grows")
    log.info(_auto_apply_outlook(manifest))


def _auto_apply_outlook(manifest: Manifest) -> str:
    figures, target = manifest.validation, manifest.target_precision
    if manifest.auto_threshold is None:
        return f"no tag will be auto-applied: the data does not show a precision of {target:g}"
    share = figures.get("auto_coverage", 0)
    coverage = f"for a target of {target:g}, auto_apply covered {share:.0%} of the held-out questions"
    if "auto_precision" not in figures:
        return f"{coverage}, with no reviewed tag to measure its precision by"
    precision, tags = figures["auto_precision"], figures["auto_tags"]
    low, high = wilson_interval(precision * tags, tags)
    return f"{coverage}, with a precision of {precision:.3f} on {tags:.0f} tags ({low:.2f} to {high:.2f})"
