"""The real CUDA provider takes each graph. NVIDIA's libraries are hollow, so it needs no GPU and computes nothing."""

import json
import re

import pytest

from tagstream.compute.runtime import _PROBE
from tests.deploy.tools import attempt, run

ANSWERS = {
    "cudaMalloc": "(void **place, size_t size) { *place = malloc(size); return 0; }",
    "cudaMallocHost": "(void **place, size_t size) { *place = malloc(size); return 0; }",
    "cudaGetDeviceCount": "(int *count) { *count = 1; return 0; }",
    "cudaMemcpyAsync": "(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }",
    "cudaMemcpy": "(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }",
    "cudnnCreate": "(void **handle) { *handle = malloc(1); return 0; }",
    "cudnnGetVersion": "() { return 92600; }",
    # A Hopper card. In CUDA 13's struct these are warpSize, maxThreadsPerBlock and major.
    "cudaGetDeviceProperties": "(int *card) { card[77] = 32; card[80] = 1024; card[90] = 9; return 0; }",
}
PLACEMENT = """
import json, sys, onnxruntime
from tagstream.compute.runtime import _SLOWER_FUSIONS, CUDA
options, found = onnxruntime.SessionOptions(), {}
options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
session = onnxruntime.InferenceSession(sys.argv[1], options, [CUDA], disabled_optimizers=_SLOWER_FUSIONS)
for part in session.get_provider_graph_assignment_info():
    found.setdefault(part.ep_name, []).extend(node.op_type for node in part.get_nodes())
print(json.dumps(found))
"""
CHOOSE = """
import sys, numpy, onnxruntime
from tagstream.compute.runtime import CUDA, Runtime, Session
# It would load the real libraries.
onnxruntime.preload_dlls = lambda: None
print(Runtime.choose(sys.argv[-1]).provider)
"""
ONE_BATCH = """
session = Session(open(sys.argv[1], "rb").read(), Runtime(CUDA))
session.run({"tokens": numpy.ones((2, 8), "int32"), "lengths": numpy.array([8, 5], "int32")})
"""


@pytest.fixture(scope="module")
def python(image, tmp_path_factory):
    """Runs a program in the CUDA image's environment, with the hollow libraries."""
    venv, folder = image("cuda").venv, tmp_path_factory.mktemp("hollow")
    (provider,) = venv.glob("lib/*/site-packages/onnxruntime/capi/libonnxruntime_providers_cuda.so")
    # The provider does not link cuDNN, but opens it later.
    (cudnn,) = venv.glob("lib/*/site-packages/nvidia/**/libcudnn.so.*")
    called = re.findall(r" U (_*cu\w+)", run("nm", "--dynamic", provider))
    called += re.findall(r" T (cudnn\w+)", run("nm", "--dynamic", cudnn))
    functions = (f"long {name}{ANSWERS.get(name, '() { return 0; }')}" for name in called)
    (folder / "hollow.c").write_text("\n".join(["#include <stdlib.h>", "#include <string.h>", *functions]))
    run("cc", "-c", "-fPIC", "hollow.c", cwd=folder)
    for library in [cudnn.name, *re.findall(r"NEEDED.*\[(libcu\S+)\]", run("readelf", "--dynamic", provider))]:
        run("cc", "-shared", f"-Wl,-soname,{library},--default-symver", "hollow.o", "-o", library, cwd=folder)

    def attempt_program(program, *arguments, **env):
        return attempt(venv / "bin/python", "-c", program, *arguments, env=env | {"LD_LIBRARY_PATH": str(folder)})

    return attempt_program


@pytest.fixture(scope="module")
def left_to_the_cpu(python, model):
    def operators(graph):
        done = python(PLACEMENT, model / graph)
        assert done.returncode == 0, done.stderr
        placed = json.loads(done.stdout)
        assert placed["CUDAExecutionProvider"]
        return sorted(placed.get("CPUExecutionProvider", []))

    return operators


# ONNX Runtime keeps arithmetic on shapes on the CPU by choice. Those are the few nodes listed.
@pytest.mark.parametrize(
    ("graph", "on_shapes"),
    [
        ("encoder/fp16.onnx", ["Cast", "Gather"]),
        ("search/fp16.onnx", ["Concat"]),
        ("evidence/graph/questions.onnx", []),
        ("evidence/graph/tower.onnx", []),
        ("ranker/seen/networks.onnx", []),
    ],
)
def test_every_operator_has_a_cuda_kernel(left_to_the_cpu, graph, on_shapes):
    assert left_to_the_cpu(graph) == on_shapes


def test_an_operator_with_no_cuda_kernel_would_show(left_to_the_cpu):
    assert "MatMulIntegerToFloat" in left_to_the_cpu("encoder/int8.onnx")


def test_the_probe_is_computed_wholly_on_the_gpu(left_to_the_cpu, tmp_path):
    (tmp_path / "probe.onnx").write_bytes(_PROBE)
    assert left_to_the_cpu(tmp_path / "probe.onnx") == []


def test_a_card_that_starts_a_session_but_computes_nothing_is_not_used(python):
    assert "cannot run on CUDA: the GPU gave a wrong answer" in python(CHOOSE, "cuda").stderr
    assert python(CHOOSE, "auto").stdout == "CPUExecutionProvider\n"


@pytest.mark.parametrize(("setting", "by_cudnn"), [(None, False), ("1", True)])
def test_attention_on_hopper_is_cudnns_only_on_request(python, model, setting, by_cudnn):
    env = {"ORT_ENABLE_CUDNN_FLASH_ATTENTION": setting, "ORT_ENABLE_ATTENTION_KERNEL_DEBUG_INFO": "1"}
    done = python(CHOOSE + ONE_BATCH, model / "encoder/fp16.onnx", "auto", **env)
    (kernel,) = set(re.findall(r"SdpaKernel=(\w+)", done.stdout))
    assert (kernel == "CUDNN_FLASH_ATTENTION") == by_cudnn
