"""Questions to vectors, on ONNX Runtime."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from tagstream.arrays import Array, groups, unit
from tagstream.events import Question
from tagstream.folder import EncoderInfo, listed, verify
from tagstream.runtime import Runtime, Session
from tagstream.text import clean

log = logging.getLogger(__name__)

ENCODER_FILES = ("tokenizer.json", "int8.onnx", "fp16.onnx")
# On a CPU, activations for more tokens than this fall out of the cache.
CPU_BATCH_TOKENS = 256
GPU_BATCH_TOKENS = 65_536
# Tokenizing a whole body would cost more than encoding its start.
CHARS_A_TOKEN = 8
_OUT_OF_MEMORY = re.compile("out of memory|failed to allocate|alloc_failed", re.IGNORECASE)


class Embedded(NamedTuple):
    question: Question  # with its title and body cleaned
    vector: Array  # float16, of length 1
    fingerprint: str


class Encoder:
    def __init__(self, folder: Path, info: EncoderInfo, runtime: Runtime) -> None:
        self.folder = folder
        self.info = info
        self.runtime = runtime
        self.fingerprint = info.fingerprint
        self.width = info.width
        self.provider = runtime.provider
        self.precision = "fp16" if runtime.on_gpu else "int8"
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(info.max_tokens)
        # `<s>` and `<mask>` in a question are text.
        self._tokenizer.encode_special_tokens = True
        self._session = Session(folder / f"{self.precision}.onnx", runtime)
        self._batch_tokens = GPU_BATCH_TOKENS if runtime.on_gpu else CPU_BATCH_TOKENS * (runtime.threads or 2)

    @classmethod
    def from_model(cls, folder: Path | str, *, device: str = "auto", threads: int | None = None) -> "Encoder":
        folder = Path(folder)
        runtime = Runtime.choose(device, threads)
        manifest = verify(folder, under="encoder/")
        for name in ENCODER_FILES:
            listed(folder, manifest, f"encoder/{name}")
        return cls(folder / "encoder", manifest.encoder, runtime)

    def embed(self, questions: Sequence[Question]) -> list[Embedded]:
        return self.embed_cleaned([clean(question) for question in questions])

    def embed_cleaned(self, questions: Sequence[Question]) -> list[Embedded]:
        vectors = self.encode([self.passage(question) for question in questions]).astype(np.float16)
        return [Embedded(q, vector, self.fingerprint) for q, vector in zip(questions, vectors, strict=True)]

    def passage(self, cleaned: Question) -> str:
        """The part of a question that the encoder reads."""
        return f"{cleaned.title} {cleaned.body}".strip()[: self.info.max_tokens * CHARS_A_TOKEN]

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return [self._tokenizer.encode(text).ids for text in texts]

    def encode(self, texts: Sequence[str]) -> Array:
        return self.encode_tokens(self.tokenize(texts))

    def encode_tokens(self, tokens: Sequence[list[int]]) -> Array:
        vectors = np.zeros((len(tokens), self.width), np.float32)
        for rows in self._batches([len(ids) for ids in tokens]):
            vectors[rows] = self._run([tokens[row] for row in rows])
        return unit(vectors)

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        # Padding changes the order of sums, and int8 rounding magnifies that. So a CPU batch has one length.
        for rows in groups([0] * len(lengths) if self.runtime.on_gpu else lengths):
            rows.sort(key=lengths.__getitem__)
            size = max(1, self._batch_tokens // max(1, lengths[rows[-1]]))
            yield from (rows[start : start + size] for start in range(0, len(rows), size))

    def _run(self, tokens: list[list[int]]) -> Array:
        lengths = np.array([len(ids) for ids in tokens], np.int32)
        padded = np.zeros((len(tokens), lengths.max()), np.int32)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = np.concatenate(tokens)
        try:
            return self._session.run({"tokens": padded, "lengths": lengths})[0]
        except Exception as error:  # ONNX Runtime reports an allocation failure only in its message.
            if len(tokens) == 1 or not _OUT_OF_MEMORY.search(str(error)):
                raise
        self._batch_tokens = min(self._batch_tokens, padded.size // 2)
        log.warning("out of memory: batches now hold at most %d tokens", self._batch_tokens)
        half = len(tokens) // 2
        return np.concatenate([self._run(tokens[:half]), self._run(tokens[half:])])
