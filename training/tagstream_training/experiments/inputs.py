"""What the methods share of one task. Each part is made on first use, off the clock."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import Sparse
from tagstream.encoding.encoder import Encoder
from tagstream.events import Question
from tagstream.tags.catalogue import Catalogue
from tagstream.tags.vocabulary import Tag
from tagstream.text.words import Words
from tagstream_training.data.corpus import Corpus
from tagstream_training.data.hierarchy import graph_tags
from tagstream_training.data.language import detect_language
from tagstream_training.data.vector_cache import VectorCache
from tagstream_training.experiments.node2vec import AuthorVectors
from tagstream_training.experiments.sizes import Sizes
from tagstream_training.experiments.task import Task
from tagstream_training.experiments.word_vectors import WordVectors
from tagstream_training.settings import Settings
from tagstream_training.train import read_corpus


class Inputs:
    def __init__(self, task: Task, sizes: Sizes, settings: Settings) -> None:
        """Of `settings`, only the cache, the device and the threads count."""
        self.task, self.sizes, self.settings = task, sizes, settings
        self._untimed = 0.0
        self._vectors: dict[str | None, Array] = {}

    def clock(self) -> float:
        """CPU-seconds, less those spent on shared inputs, which the first method to ask would otherwise pay for."""
        return time.process_time() - self._untimed

    @contextmanager
    def untimed(self) -> Iterator[None]:
        start = self.clock()
        yield
        self._untimed += self.clock() - start

    @cached_property
    def _encoded(self) -> tuple[Corpus, Encoder]:
        with self.untimed():
            settings = replace(self.settings, preset="paper", encoder=self.sizes.encoder)
            return read_corpus(self.task.train, Catalogue(self.task.tags), settings, None)

    @property
    def corpus(self) -> Corpus:
        """The training questions, under the paper's encoder."""
        return self._encoded[0]

    @cached_property
    def graph(self) -> list[Tag]:
        """The tags, with parents from the catalogue or else inferred from the training edges."""
        with self.untimed():
            return graph_tags(self.corpus)

    def vectors(self, questions: Sequence[Question]) -> Array:
        with self.untimed():
            if new := [question for question in questions if question.id not in self._vectors]:
                found = VectorCache(self.settings.cache).embed(self._encoded[1], new)
                self._vectors.update(zip((question.id for question in new), found, strict=True))
            return np.stack([self._vectors[question.id] for question in questions])

    @cached_property
    def word_vectors(self) -> WordVectors:
        with self.untimed():
            return WordVectors(self.task, self.sizes)

    @cached_property
    def author_vectors(self) -> AuthorVectors:
        with self.untimed():
            return AuthorVectors([question.author for question in self.task.train], self.task.labels, self.sizes.seed)

    @cached_property
    def _language(self) -> str:
        with self.untimed():
            return detect_language([f"{question.title} {question.body}" for question in self.task.train]).code

    def stems(self, texts: Sequence[tuple[str, str]], pairs: bool = False) -> list[list[int]]:
        """Each title and body as the product's hashed stems."""
        words = Words.of(texts, self._language)
        words = words.with_pairs() if pairs else words
        order = np.argsort(words.rows, kind="stable")
        ends = np.searchsorted(words.rows[order], np.arange(1, len(texts)))
        return [part.tolist() for part in np.split(words.hashes[order], ends)]

    @cached_property
    def _tfidf(self) -> Any:
        with self.untimed():
            return TfidfVectorizer(analyzer=list, sublinear_tf=True, dtype=np.float32).fit(
                self.stems([(question.title, question.body) for question in self.task.train])
            )

    def tfidf(self, questions: Sequence[Question]) -> Sparse:
        """Rows of length 1, over the training questions' stems."""
        return sparse.csr_array(self._tfidf.transform(self.stems([(q.title, q.body) for q in questions])))
