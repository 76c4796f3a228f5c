"""A trained model, which loads, checks and saves itself."""

import hashlib
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
from pydantic import TypeAdapter

from tagstream.compute.arrays import Array
from tagstream.compute.runtime import Runtime
from tagstream.compute.search import Index, InvertedFile, Search
from tagstream.compute.weights import Weights, write_weights
from tagstream.encoding.encoder import Encoder, copy_encoder, encoder_files
from tagstream.events import CatalogueEntry
from tagstream.evidence.context import EvidenceContext
from tagstream.model import layout
from tagstream.model.folder import CheckedFolder, checksums, written_then_renamed
from tagstream.model.manifest import Manifest
from tagstream.model.migrations import missing_parts
from tagstream.retrieval.related import RelatedQuestions
from tagstream.retrieval.training_set import TrainingSet
from tagstream.scoring.features import FeatureExtractor
from tagstream.scoring.preparation import QUESTIONS, Preparation
from tagstream.scoring.thresholds import Thresholds
from tagstream.scoring.topic import Topic
from tagstream.tags.catalogue import Catalogue
from tagstream.tags.vocabulary import Tag, Vocabulary

_TAGS = TypeAdapter(list[Tag])
_ENTRIES = TypeAdapter(list[CatalogueEntry])
# An encoder is most of a small model's memory, so the models that have the same one share it.
_ENCODERS = WeakValueDictionary[tuple[object, ...], Encoder]()
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Model:
    """All that one training learnt, in memory. A `Tagger` is a model under a catalogue, and many may share one."""

    manifest: Manifest
    encoder: Encoder
    catalogue: list[CatalogueEntry]  # as it was at training
    tags: list[Tag]
    tag_vectors: Array
    training_set: TrainingSet
    search_graphs: Weights
    evidence: Mapping[str, Weights]
    seen_ranker: Weights
    unseen_ranker: Weights
    thresholds: Thresholds
    topic: Topic
    # Under its own catalogue. With none, each tagger derives it.
    preparation: Preparation | None = None

    @classmethod
    def load(cls, path: Path, runtime: Runtime) -> "Model":
        """Raises `ModelError` unless every file matches its checksum. The folder is not needed afterwards."""
        folder = CheckedFolder(path)
        migrated = missing_parts(folder.manifest)

        def weights(part: str) -> Weights:
            return {**folder.weights(part), **migrated.get(part, {})}

        prepared = weights(layout.PREPARATION)
        return cls(
            manifest=folder.manifest,
            encoder=_encoder_in(folder, runtime),
            catalogue=_ENTRIES.validate_json(folder.file(layout.CATALOGUE).read_bytes()),
            tags=_TAGS.validate_json(folder.file(layout.TAGS).read_bytes()),
            tag_vectors=weights(layout.TAG_VECTORS)["vectors"],
            training_set=TrainingSet.from_weights(weights(layout.TRAINING_SET)),
            search_graphs=weights(layout.SEARCH),
            evidence={kind: weights(layout.evidence(kind)) for kind in folder.manifest.evidence},
            seen_ranker=weights(layout.SEEN_RANKER),
            unseen_ranker=weights(layout.UNSEEN_RANKER),
            thresholds=Thresholds(**weights(layout.THRESHOLDS)),
            topic=Topic.from_weights(weights(layout.TOPIC)),
            preparation=Preparation.from_weights(prepared, folder.manifest.evidence) if prepared else None,
        )

    def save(self, path: Path) -> Manifest:
        """The folder appears whole or not at all. Returns the manifest, with its version and checksums filled in."""
        with written_then_renamed(path) as draft:
            copy_encoder(self.encoder.folder, self.encoder.info, draft / layout.ENCODER)
            (draft / layout.CATALOGUE).write_bytes(_ENTRIES.dump_json(self.catalogue, exclude_defaults=True))
            (draft / layout.TAGS).write_bytes(_TAGS.dump_json(self.tags))
            write_weights(draft / layout.TAG_VECTORS, {"vectors": self.tag_vectors.astype(np.float16)})
            write_weights(draft / layout.TRAINING_SET, self.training_set.to_weights())
            write_weights(draft / layout.SEARCH, self.search_graphs)
            for kind, weights in self.evidence.items():
                write_weights(draft / layout.evidence(kind), weights)
            write_weights(draft / layout.SEEN_RANKER, self.seen_ranker)
            write_weights(draft / layout.UNSEEN_RANKER, self.unseen_ranker)
            write_weights(draft / layout.THRESHOLDS, self.thresholds.to_weights())
            write_weights(draft / layout.TOPIC, self.topic.to_weights())
            write_weights(draft / layout.PREPARATION, self._prepared_for_a_cpu().to_weights())

            files = checksums(draft)
            manifest = self.manifest.model_copy(update={"version": self._version(files), "files": files})
            (draft / layout.MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
        return manifest

    def _version(self, files: dict[str, str]) -> str:
        """The same model has the same version, whenever it is trained."""
        manifest = self.manifest
        identity = repr((files, manifest.max_tags, manifest.target_precision, manifest.doubt_threshold))
        return hashlib.sha256(identity.encode()).hexdigest()[:12]

    @cached_property
    def search(self) -> Search:
        return Search(self.search_graphs, self.encoder.runtime)

    @cached_property
    def question_index(self) -> Index:
        """Of the training questions. No catalogue changes it, so it is built once."""
        clusters = self.preparation.clusters.get(QUESTIONS) if self.preparation else None
        return self.search.index(self.training_set.points, np.arange(len(self.training_set)), clusters=clusters)

    @cached_property
    def related_questions(self) -> RelatedQuestions:
        """Built when a question first asks for any."""
        return RelatedQuestions(self.training_set)

    def feature_extractor(self, catalogue: Catalogue, earlier: FeatureExtractor | None = None) -> FeatureExtractor:
        """`earlier` is this model's under another catalogue. Only the tags that differ from it are prepared."""
        vocabulary = Vocabulary(
            self.tags, self.tag_vectors, catalogue, self.encoder, earlier.context.vocabulary if earlier else None
        )
        # Always the stored ones, so that an answer does not depend on the catalogues that came before.
        clusters = self.preparation.tag_clusters(vocabulary.digests) if self.preparation else {}
        training_set = self.training_set.for_tags(len(vocabulary))
        context = EvidenceContext(
            training_set, vocabulary, self.manifest.language, self.search, self.question_index, clusters
        )
        return FeatureExtractor(context, self.evidence, earlier.preparation if earlier else self.preparation)

    def _prepared_for_a_cpu(self) -> Preparation:
        """Whatever device trained the model. A GPU needs no clusters, and a CPU would find them at each load."""
        on_cpu = (
            replace(self, encoder=Encoder(self.encoder.folder, self.encoder.info, Runtime()))
            if self.encoder.runtime.on_gpu
            else self
        )
        extractor = on_cpu.feature_extractor(Catalogue(self.catalogue))
        clusters = dict(extractor.context.clusters)
        if isinstance(on_cpu.question_index, InvertedFile):
            clusters[QUESTIONS] = on_cpu.question_index.clusters
        return replace(extractor.preparation, clusters=clusters)

    @staticmethod
    def load_encoder(path: Path, runtime: Runtime) -> Encoder:
        """The encoder alone, which is all of a folder that an embedder fetches."""
        return _encoder_in(CheckedFolder(path, under=layout.ENCODER), runtime)


def _encoder_in(folder: CheckedFolder, runtime: Runtime) -> Encoder:
    info = folder.manifest.encoder
    files = [layout.ENCODER + name for name in encoder_files(info)]
    for name in files:
        folder.file(name)
    key = runtime, info.with_boilerplate(()).model_dump_json(), *(folder.manifest.files[name] for name in files)
    with _LOADING:
        if not (encoder := _ENCODERS.get(key)):
            encoder = _ENCODERS[key] = Encoder(folder.path / layout.ENCODER, info, runtime)
    return encoder.for_site(folder.path / layout.ENCODER, info)
