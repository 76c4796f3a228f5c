"""The GPU path: parity with the CPU, and the scoring time. It needs a GPU."""

import sys
import time
import timeit

import numpy as np

from benchmarks import scale
from benchmarks.sites import ROOT, BenchmarkSite, kept_model, print_table, untagged
from benchmarks.synthetic import SyntheticSite
from tagstream import Tagger
from tagstream.compute.runtime import Runtime
from tagstream.compute.search import Exact, Search
from tagstream.encoding.encoder import Embedded
from tagstream.encoding.transformer import Transformer
from tagstream.model.model import Model
from tagstream.text.cleaning import clean
from tagstream_training.export.search import search_graphs
from tagstream_training.trmfg.hyperparameters import Network
from tests.fixtures.pretend_gpu import Fp16OnCpu

# The TRMFG paper's Zhihu test set.
QUESTIONS, TAGS = 30_102, 73_285
PAPER_SECONDS = 14.22
BEST, COMPARED = 15, 2048
MEAN_GAP, SAME_FIRST, SAME_TAGS, LEAST_COSINE = 0.01, 0.95, 0.98, 0.999


def parity(model):
    questions, rows, answers = untagged(BenchmarkSite("beer").history), [], []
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


def encoder(model):
    """Padded fp16 batches, against the same graph on the CPU with one question at a time, and against int8."""
    on_gpu, in_int8 = (Model.load_encoder(model, Runtime.choose(device)) for device in ("cuda", "cpu"))
    questions = map(clean, BenchmarkSite("beer").history)
    tokens = [on_gpu.lead(question.title, question.body) for question in questions]
    unpadded = Transformer(on_gpu.folder, on_gpu.width, Fp16OnCpu())
    found = on_gpu.transformer.sums(tokens)
    to_fp16 = least_cosine(found, np.concatenate([unpadded.sums([ids]) for ids in tokens]))
    to_int8 = least_cosine(found, in_int8.transformer.sums(tokens))
    print(f"\nleast cosine of {len(tokens)} vectors to the CPU's: {to_fp16:.6f} in fp16, {to_int8:.6f} in int8")
    return to_fp16 >= LEAST_COSINE


def least_cosine(one, other):
    return ((one * other).sum(1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)).min()


def search(_):
    """The time for all questions, and the first block's tags against the CPU's."""
    random, network = np.random.default_rng(0), Network()
    facets = random.standard_normal((QUESTIONS, network.facets, network.width), np.float32)
    tags = random.standard_normal((TAGS, network.width), np.float32)
    on_gpu, on_cpu = (
        Search(search_graphs(), Runtime.choose("cuda")).index(tags, np.arange(TAGS)),
        Exact(tags, np.arange(TAGS)),
    )
    found, expected = (index.search(facets[:COMPARED], BEST) for index in (on_gpu, on_cpu))
    same = np.mean([len(set(own) & set(true)) / BEST for own, true in zip(found.keys, expected.keys, strict=True)])
    gap = np.abs(found.products / expected.products - 1).max()
    print(f"\nthe same tags: {same:.1%}; largest gap in a score: {gap:.2%}")
    times = timeit.repeat(lambda: on_gpu.search(facets, BEST), number=1, repeat=3)
    seconds = np.median(times)
    print(
        f"the best {BEST} of {TAGS} tags for {QUESTIONS} questions: {seconds:.3f} s, the median of {np.round(times, 3)}"
    )
    return same >= SAME_TAGS and seconds < 1


def whole(_):
    """The tagger's whole work, from vectors to suggestions, on the synthetic site of Zhihu's size."""
    folder = ROOT / ".cache" / "models" / "synthetic-1.0"
    if not (folder / "model").exists():
        scale.training(1.0, folder, device="auto")
    questions, vectors = SyntheticSite(1.0).questions(QUESTIONS, "new")
    tagger = Tagger(folder / "model", device="cuda")
    pairs = zip(untagged(questions), vectors, strict=True)
    asked = [Embedded(clean(question), vector, tagger.encoder.fingerprint) for question, vector in pairs]
    tagger.tag_embedded(asked[:COMPARED])
    seconds = timeit.timeit(lambda: tagger.tag_embedded(asked), number=1)
    print(f"\nthe whole tagger on {QUESTIONS} questions: {seconds:.2f} s, against the paper's {PAPER_SECONDS} s")
    return seconds < PAPER_SECONDS


def main(names):
    checks = {"parity": parity, "encoder": encoder, "time": search, "whole": whole}
    passed = [checks[name](kept_model(BenchmarkSite("beer"))) for name in names or checks]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main(sys.argv[1:])
