"""The GPU path: a CUDA kernel for each operator, parity with the CPU, and the scoring time. It needs a GPU."""

import sys
import time

import numpy as np
import onnx
from onnxruntime.capi import _pybind_state

from benchmarks.sites import Site, kept_model, print_table, untagged
from tagstream import Tagger
from tagstream.runtime import CUDA, Runtime
from tagstream.search import Search
from tagstream_training.export.search import search_graphs
from tagstream_training.trmfg.hyperparameters import Network

GPU_GRAPHS = ("encoder/fp16.onnx", "search/fp16.onnx", "evidence/graph/questions.onnx", "evidence/graph/tower.onnx")
# The TRMFG paper's Zhihu test set.
QUESTIONS, TAGS = 30_102, 73_285
MEAN_GAP, SAME_FIRST = 0.01, 0.95


def missing_kernels(path):
    """Operators with no CUDA kernel for their opset and their tensors' type."""
    kernels = [kernel for kernel in _pybind_state.get_all_opkernel_def() if kernel.provider == CUDA]
    if not kernels:
        sys.exit("this ONNX Runtime has no CUDA kernels: run `make gpu`")
    model = onnx.shape_inference.infer_shapes(onnx.load(path))
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    types = {v.name: v.type.tensor_type.elem_type for v in (*model.graph.input, *model.graph.value_info)}
    types |= {constant.name: constant.data_type for constant in model.graph.initializer}
    missing = set()
    for node in model.graph.node:
        # Inference stops at ONNX Runtime's own operators; they, and what follows until a cast, keep their input's type.
        own = types[node.input[0]]
        for output in node.output:
            types[output] = types.get(output) or (node.attribute[0].i if node.op_type == "Cast" else own)
        wanted = f"tensor({onnx.TensorProto.DataType.Name(own).lower()})"
        if not any(
            (kernel.op_name, kernel.domain) == (node.op_type, node.domain)
            and kernel.version_range[0] <= opsets[node.domain] <= kernel.version_range[1]
            and any(wanted in allowed for allowed in kernel.type_constraints.values())
            for kernel in kernels
        ):
            missing.add(f"{node.op_type} on {wanted}")
    return len(model.graph.node), sorted(missing)


def kernels(model):
    found = {name: missing_kernels(model / name) for name in GPU_GRAPHS}
    print_table(
        [{"graph": name, "nodes": nodes, "no kernel": ", ".join(lacks)} for name, (nodes, lacks) in found.items()]
    )
    return not any(lacks for _, lacks in found.values())


def parity(model):
    questions, rows, answers = untagged(Site("beer").history), [], []
    for device in ("cpu", "cuda"):
        tagger = Tagger(model, device=device)
        tagger.tag_many(questions[:64])
        start = time.perf_counter()
        answers.append([answer.tags[0] for answer in tagger.tag_many(questions)])
        rows.append(
            {"whole job on": tagger.provider, "questions a second": len(questions) / (time.perf_counter() - start)}
        )
    gaps = [abs(cpu.score - cuda.score) for cpu, cuda in zip(*answers, strict=True) if cpu.name == cuda.name]
    print_table(rows)
    print(f"\nthe same first tag: {len(gaps) / len(questions):.1%}; mean gap in its score: {np.mean(gaps):.4f}")
    return len(gaps) >= SAME_FIRST * len(questions) and np.mean(gaps) <= MEAN_GAP


def scoring_time(_):
    random, network = np.random.default_rng(0), Network()
    facets = random.standard_normal((QUESTIONS, network.facets, network.width), np.float32)
    index = Search(search_graphs(), Runtime.choose("cuda")).exact(random.standard_normal((TAGS, network.width)))
    index.search(facets[:2048], 15)
    start = time.perf_counter()
    index.search(facets, 15)
    print(f"\nthe best 15 of {TAGS} tags for {QUESTIONS} questions: {(seconds := time.perf_counter() - start):.3f} s")
    return seconds < 1


if __name__ == "__main__":
    checks = {"kernels": kernels, "parity": parity, "time": scoring_time}
    passed = [checks[name](kept_model(Site("beer"))) for name in sys.argv[1:] or checks]
    sys.exit(not all(passed))
