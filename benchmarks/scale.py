"""Training and scoring on a synthetic site of Zhihu's size and on a tenth of it: `scale.py [SHARE...]`."""

import logging
import multiprocessing
import pickle
import re
import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import floors
from benchmarks.sites import ROOT, print_table, untagged
from benchmarks.synthetic import QUESTIONS, SyntheticSite
from tagstream import Tagger
from tagstream.compute.search import Exact
from tagstream.encoding.encoder import Embedded
from tagstream.text.cleaning import clean
from tagstream_training.evaluation.evaluation import popularity, tag_examples
from tagstream_training.evaluation.metrics import ndcg_by_question
from tagstream_training.settings import ENGLISH_ENCODER, Settings

TEST_QUESTIONS = 2048
GROWING = ("training seconds", "training GiB", "ms a question")
# "About tenfold" is taken as twelvefold.
MOST = {"training GiB": 16, "tagger GiB": 3} | {
    f"growth of {n}": most for n, most in zip(GROWING, (12, 12, 3), strict=True)
}


def peak_gib():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20


def training(share, folder, device="cpu"):
    from tagstream_training import train

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("tagstream_training").setLevel(logging.INFO)
    site = SyntheticSite(share)
    history, vectors = site.questions(round(QUESTIONS * share), "old")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "test.pickle").write_bytes(pickle.dumps(site.questions(TEST_QUESTIONS, "new")))
    start = time.perf_counter()
    # The generated vectors take the encoder's place; all else is the product's own path.
    with (
        patch.object(train.VectorCache, "embed", return_value=vectors),
        patch.object(train, "embed_tags", return_value=site.tag_vectors),
    ):
        settings = Settings(encoder=ENGLISH_ENCODER, epochs=1, device=device)
        train.train(history, site.catalogue, folder / "model", settings)
    size = {"questions": len(history), "tags": len(site.names), "edges": sum(map(len, site.parents))}
    return size | {"training seconds": time.perf_counter() - start, "training GiB": peak_gib()}


def recall(index, exact, queries, k):
    pairs = zip(index.search(queries, k).keys, exact.search(queries, k).keys, strict=True)
    return float(np.mean([len(set(found) & set(true)) / k for found, true in pairs]))


def scoring(folder):
    questions, vectors = pickle.loads((folder / "test.pickle").read_bytes())
    start = time.process_time()
    tagger = Tagger(folder / "model", device="cpu", threads=1)
    loaded = time.process_time()
    tagger.tag("A question, so that the encoder's memory counts too")
    asked = [
        Embedded(clean(q), v, tagger.encoder.fingerprint) for q, v in zip(untagged(questions), vectors, strict=True)
    ]
    started = time.process_time()
    answers = tagger.tag_embedded(asked)
    figures = {
        "loading CPU-seconds": loaded - start,
        "ms a question": 1000 * (time.process_time() - started) / len(asked),
    }
    figures["tagger GiB"] = peak_gib()

    truth, extractor = [set(question.tags) for question in questions], tagger.scorer.extractor
    batch, graph, site = extractor.batch(questions[:256], vectors[:256]), extractor.evidence["graph"], extractor.context
    facets, seen_tags = graph.facets(batch), graph.tags.index(False)
    by_graph = seen_tags.search(facets, 5).keys
    every_question = Exact(site.training_set.points, np.arange(len(site.training_set)))
    every_tag = Exact(graph.tags.keys, np.flatnonzero(site.suggestible[0]))
    return figures | {
        "nDCG@5": ndcg_by_question(truth, [[tag.name for tag in answer.tags] for answer in answers]).mean(),
        "TRMFG alone": ndcg_by_question(
            truth[:256], [[site.vocabulary.names[t] for t in row] for row in by_graph]
        ).mean(),
        "popularity": ndcg_by_question(truth, [popularity(tag_examples(tagger.vocabulary))] * len(truth)).mean(),
        "recall of 10 neighbours": recall(site.questions, every_question, batch.points[:, None], 10),
        "recall of 10 tags": recall(seen_tags, every_tag, facets, 10),
    }


def in_new_process(function, *arguments):
    """So that its peak memory is its own."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def main(shares):
    columns = {}
    for share in shares:
        folder = ROOT / ".cache" / "models" / f"synthetic-{share}"
        print(figures := in_new_process(training, share, folder), file=sys.stderr)
        columns[f"× {share}"] = figures | in_new_process(scoring, folder)
        print_table(
            [{"": name} | {size: found[name] for size, found in columns.items()} for name in columns[f"× {share}"]]
        )
    if shares == [0.1, 1.0]:
        tenth, whole = columns.values()
        floors.check(whole | {f"growth of {name}": whole[name] / tenth[name] for name in GROWING}, most=MOST)


if __name__ == "__main__":
    main([float(share) for share in sys.argv[1:]] or [0.1, 1.0])
