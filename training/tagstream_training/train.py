"""History in, model folder out."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from tagstream.arrays import row_of_cells
from tagstream.catalogue import Catalogue
from tagstream.encoder import Encoder
from tagstream.errors import InputError
from tagstream.events import CatalogueEntry, Decision
from tagstream.folder import (
    MANIFEST,
    Manifest,
    check_replaceable,
    checksums,
    read_weights,
    verify,
    write_weights,
    written_then_renamed,
)
from tagstream.history import History
from tagstream.runtime import Runtime
from tagstream.tagger import ENTRIES, TAGS
from tagstream.vocabulary import Tag, embed_tags
from tagstream_training.corpus import Corpus, build_corpus, site_tags, usable_decisions
from tagstream_training.encoders import copy_encoder, open_encoder
from tagstream_training.export.search import search_graphs
from tagstream_training.fitting import (
    FittedEvidence,
    Ranking,
    evidence_names,
    fit_evidence,
    fit_ranking,
    training_threads,
)
from tagstream_training.language import Language, detect_language
from tagstream_training.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, PRESETS, Settings
from tagstream_training.vector_cache import VectorCache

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
) -> Manifest:
    """Train a model, and put it in `out` once it is whole.

    `previous` is the live model. Its encoder is kept unless the settings name one, and with `warm` so is its ranker,
    while the history has changed little.
    """
    settings, out = settings or Settings(), Path(out)
    check_replaceable(out)
    with training_threads(settings):
        corpus, encoder = read_corpus(decisions, Catalogue(catalogue), settings, previous)
        kept = _kept_ranking(previous, corpus, encoder, settings) if previous and warm else None
        ranking = kept or fit_ranking(corpus, encoder, settings)
        log.info("fitting evidence on all %d questions", len(corpus))
        fitted = fit_evidence(corpus, settings, min(ranking.epochs, settings.epochs or ranking.epochs))
    manifest = write_model(out, corpus, encoder, fitted, ranking, settings)
    _say_what_to_expect(manifest)
    return manifest


def read_corpus(
    decisions: Iterable[Decision], catalogue: Catalogue, settings: Settings, previous: Path | None
) -> tuple[Corpus, Encoder]:
    runtime = Runtime.choose(settings.device, settings.threads)
    usable = usable_decisions(decisions)
    tags = site_tags(usable, catalogue)
    if not tags:
        raise InputError("there is nothing to learn: no question has both text and tags, and the catalogue is empty")
    texts = [f"{d.title} {d.body}" for d in usable] or [f"{tag.name} {tag.description}" for tag in tags]
    language = detect_language(texts)
    preset = PRESETS[settings.preset]
    source = settings.encoder or (str(previous) if previous else preset.encoder or _encoder_for(language))
    encoder = open_encoder(source, preset, settings.cache, runtime)
    log.info("%d questions, %d tags, encoder %s on %s", len(usable), len(tags), encoder.info.name, encoder.provider)
    vectors = VectorCache(settings.cache).embed(encoder, usable)
    return build_corpus(usable, vectors, tags, embed_tags(encoder, tags), catalogue, language.code), encoder


def _encoder_for(language: Language) -> str:
    if language.suits_english_encoder:
        return ENGLISH_ENCODER
    log.info(
        "the text is %.0f%% English and mostly in %r: using a multilingual encoder, and word splitting to suit",
        100 * language.english_share,
        language.code,
    )
    return MULTILINGUAL_ENCODER


def _kept_ranking(previous: Path, corpus: Corpus, encoder: Encoder, settings: Settings) -> Ranking | None:
    live = verify(previous)
    then = (live.preset, live.evidence, live.encoder, live.language, live.target_precision)
    now = (settings.preset, evidence_names(settings), encoder.info, corpus.language, settings.precision)
    if then != now:
        return None
    changed = _changed_questions(previous, live, corpus) + abs(live.questions - live.ranker_questions)
    if changed >= RANKER_DRIFT * live.ranker_questions:
        return None
    log.info("keeping the live model's ranker: the history has changed little")
    seen, unseen = (read_weights(previous, live, f"ranker/{name}") for name in ("seen", "unseen"))
    thresholds = live.auto_threshold, live.doubt_threshold
    return Ranking(seen, unseen, *thresholds, live.validation, live.epochs, live.ranker_questions)


def _changed_questions(previous: Path, live: Manifest, corpus: Corpus) -> int:
    """How many have come, gone or been retagged. A tag that was only renamed is the same tag."""

    def tagged(history: History, tags: Sequence[Tag]) -> set[tuple[bytes, str]]:
        keys, cells = [corpus.catalogue.resolve(tag.name) for tag in tags], history.labels + history.unreviewed
        return set(zip(history.ids[row_of_cells(cells)].tolist(), (keys[tag] for tag in cells.indices), strict=True))

    history = History.from_weights(read_weights(previous, live, "history"))
    then = tagged(history, TAGS.validate_json((previous / "tags.json").read_bytes()))
    return len({question for question, _ in then ^ tagged(corpus.history, corpus.tags)})


def write_model(
    out: Path, corpus: Corpus, encoder: Encoder, fitted: FittedEvidence, ranking: Ranking, settings: Settings
) -> Manifest:
    with written_then_renamed(out) as draft:
        copy_encoder(encoder, draft / "encoder")
        (draft / "tags.json").write_bytes(TAGS.dump_json(fitted.tags))
        entries = list(corpus.catalogue.entries.values())
        (draft / "catalogue.json").write_bytes(ENTRIES.dump_json(entries, exclude_defaults=True))
        write_weights(draft / "tags", {"vectors": corpus.tag_vectors.astype(np.float16)})
        write_weights(draft / "history", corpus.history.to_weights())
        write_weights(draft / "search", search_graphs())
        write_weights(draft / "ranker/seen", ranking.seen)
        write_weights(draft / "ranker/unseen", ranking.unseen)
        for name, weights in fitted.weights.items():
            write_weights(draft / "evidence" / name, weights)
        files = checksums(draft)
        # The same model has the same version, whenever it is trained.
        identity = repr((files, settings.max_tags, ranking.auto_threshold, ranking.doubt_threshold))
        manifest = Manifest(
            version=hashlib.sha256(identity.encode()).hexdigest()[:12],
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
            auto_threshold=ranking.auto_threshold,
            doubt_threshold=ranking.doubt_threshold,
            ranker_questions=ranking.questions,
            validation=ranking.validation,
            files=files,
        )
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    return manifest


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
    if manifest.auto_threshold is None:
        log.info("no tag will be auto-applied: the data does not show a precision of %g", manifest.target_precision)
    else:
        log.info(
            "tags are auto-applied from %.3f, for a precision of %g", manifest.auto_threshold, manifest.target_precision
        )
