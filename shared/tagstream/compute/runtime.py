"""ONNX Runtime sessions on the chosen device."""

import logging
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from tagstream.compute.arrays import Array
from tagstream.errors import DeviceError, ModelError

log = logging.getLogger(__name__)

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
# The graphs come fused, and leave this one out where it is slower.
_SLOWER_FUSIONS = ["SkipLayerNormFusion"]
_OUT_OF_MEMORY = re.compile("out of memory|failed to allocate|alloc_failed", re.IGNORECASE)
# ReduceMax(Neg(MatMul(x, x))) in ONNX, which needs cuBLAS, a kernel of ONNX Runtime's own, and cuDNN.
_PROBE = bytes.fromhex(
    "08093a730a130a01780a017812016122064d61744d756c3a000a0d0a016112016222034e65673a000a200a01621201792209526564756365"
    "4d61782a0b0a04617865734001a001073a001201705a130a0178120e0a0c080112080a0208020a02080262130a0179120e0a0c080112080a"
    "0208020a02080142040a001011"
)


@dataclass(frozen=True)
class Runtime:
    provider: str = CPU
    threads: int | None = None

    @classmethod
    def choose(cls, device: str = "auto", threads: int | None = None) -> "Runtime":
        if device not in ("auto", "cpu", "cuda"):
            raise DeviceError(f"the device must be auto, cpu or cuda, not {device!r}")
        if all(any(distributions(name=name)) for name in ("onnxruntime", "onnxruntime-gpu")):
            raise DeviceError("onnxruntime and onnxruntime-gpu break each other: uninstall both, then install one")
        obstacle = "" if device == "cpu" else _cuda_obstacle()
        if obstacle and device == "cuda":
            raise DeviceError(f"cannot run on CUDA: {obstacle}")
        if obstacle and CUDA in onnxruntime.get_available_providers():
            log.warning("running on the CPU: %s", obstacle)
        return cls(CPU if obstacle or device == "cpu" else CUDA, threads)

    @property
    def on_gpu(self) -> bool:
        return self.provider == CUDA

    @property
    def precision(self) -> str:
        return "fp16" if self.on_gpu else "int8"


def _cuda_obstacle() -> str:
    if CUDA not in onnxruntime.get_available_providers():
        return "this ONNX Runtime has no CUDA provider; on a machine with a GPU, `make gpu` installs one that has"
    onnxruntime.preload_dlls()
    # From Hopper on, cuDNN would build an attention plan for each shape of batch, and keep them all.
    os.environ.setdefault("ORT_ENABLE_CUDNN_FLASH_ATTENTION", "0")
    return _probe_failure(Runtime(CUDA))


def _probe_failure(runtime: Runtime) -> str:
    """A session starts even on a card for which there are no kernels, so only a right answer shows a usable one."""
    try:
        (found,) = Session(_PROBE, runtime).run({"x": np.array([[1, 2], [3, 4]], np.float32)})
    except Exception as error:  # ONNX Runtime's errors share no base class.
        return str(error)
    return "" if found.tolist() == [[-7], [-15]] else "the GPU gave a wrong answer to a test computation"


class Session:
    """One ONNX graph. It may be run from several threads."""

    def __init__(self, graph: bytes | Path, runtime: Runtime) -> None:
        options = onnxruntime.SessionOptions()
        # By default ONNX Runtime starts a thread for each core of the host, whatever the process may use.
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
        options.intra_op_num_threads = runtime.threads or cores
        # Spinning threads burn the cores that the other stages need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Shapes change with every batch, and a plan would be kept for each.
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        self._runtime = runtime
        self._most_cells = np.inf
        # From bytes, a graph has no folder in which to look for external data.
        source = graph.read_bytes() if isinstance(graph, Path) else graph
        try:
            self._session = onnxruntime.InferenceSession(
                source, options, [runtime.provider], enable_fallback=False, disabled_optimizers=_SLOWER_FUSIONS
            )
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(f"ONNX Runtime cannot start a graph on {runtime.provider}: {error}") from error
        # It would keep the graph's bytes for good, for a fallback that is off.
        self._session._model_bytes = None
        if self._session.get_providers()[0] != runtime.provider:
            raise DeviceError("ONNX Runtime found no usable GPU, or not the CUDA and cuDNN that it needs")
        self._outputs = [output.name for output in self._session.get_outputs()]

    def shape(self, output: str) -> list[Any]:
        return list(self._session.get_outputs()[self._outputs.index(output)].shape)

    def resident(self, array: Array) -> Any:
        """An input that stays on the device from one run to the next."""
        return onnxruntime.OrtValue.ortvalue_from_numpy(array, "cuda") if self._runtime.provider == CUDA else array

    def run(self, inputs: Mapping[str, Any]) -> list[Array]:
        if self._runtime.provider != CUDA:
            return list(self._session.run(self._outputs, inputs))
        binding = self._session.io_binding()
        for name, value in inputs.items():
            bind = binding.bind_ortvalue_input if isinstance(value, onnxruntime.OrtValue) else binding.bind_cpu_input
            bind(name, value)
        for name in self._outputs:
            binding.bind_output(name)
        self._session.run_with_iobinding(binding)
        return list(binding.copy_outputs_to_cpu())

    def run_halving(self, inputs: Callable[[Array], Mapping[str, Any]], batch: Array) -> list[Array]:
        """Run on `inputs(batch)`, in halves if the device is out of memory now or was for such a batch before."""
        if batch.size <= self._most_cells or len(batch) == 1:
            try:
                return self.run(inputs(batch))
            except Exception as error:  # ONNX Runtime reports an allocation failure only in its message.
                if len(batch) == 1 or not _OUT_OF_MEMORY.search(str(error)):
                    raise
            self._most_cells = batch.size // 2
            log.warning("the device is out of memory: batches are now half as large")
        halves = (self.run_halving(inputs, half) for half in np.array_split(batch, 2))
        return [np.concatenate(parts) for parts in zip(*halves, strict=True)]
