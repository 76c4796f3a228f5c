"""Runs the encoder's ONNX graph, in batches sized for the device."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tagstream.arrays import Array, groups
from tagstream.runtime import Runtime, Session

log = logging.getLogger(__name__)

GRAPH_FILES = ("int8.onnx", "fp16.onnx")
# On a CPU, activations for more tokens than this fall out of the cache.
CPU_BATCH_TOKENS = 256
GPU_BATCH_TOKENS = 65_536
_OUT_OF_MEMORY = re.compile("out of memory|failed to allocate|alloc_failed", re.IGNORECASE)


class Transformer:
    def __init__(self, folder: Path, width: int, runtime: Runtime) -> None:
        self._width, self._on_gpu = width, runtime.on_gpu
        self._session = Session(folder / f"{runtime.precision}.onnx", runtime)
        self._batch_tokens = GPU_BATCH_TOKENS if runtime.on_gpu else CPU_BATCH_TOKENS * (runtime.threads or 2)

    def sums(self, tokens: Sequence[list[int]]) -> Array:
        """For each text, the sum of its tokens' last hidden states."""
        vectors = np.zeros((len(tokens), self._width), np.float32)
        for rows in self._batches([len(ids) for ids in tokens]):
            vectors[rows] = self._run([tokens[row] for row in rows])
        return vectors

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        # Padding changes the order of sums, and int8 rounding magnifies that. So a CPU batch has one length.
        for rows in groups([0] * len(lengths) if self._on_gpu else lengths):
            rows.sort(key=lengths.__getitem__)
            while rows:
                size = max(1, self._batch_tokens // max(1, lengths[rows[-1]]))
                yield rows[-size:]
                del rows[-size:]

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
