"""`tagstream serve` on `beer`: what a training costs the suggestions, and what further sites cost in memory."""

import shutil
import tempfile
from pathlib import Path
from statistics import median
from time import sleep

import psutil

from benchmarks import floors
from benchmarks.load import cpu_flags
from benchmarks.sites import BenchmarkSite, print_table, untagged
from tagstream_training.evaluation.metrics import ndcg_by_question
from tests.fixtures.served import Served, admin_of, calling
from tests.fixtures.services import run, starting

# The first model learns from so many questions, and the rest then come over HTTP.
FIRST = 400
IDLE_SECONDS, PAUSE = 15, 0.03
SITES = 10
MOST = {"latency while training / idle": 2, "requests lost": 0, "memory of ten sites / one": 2}
LEAST = {"nDCG@5 after / before": 1}
# The fixtures' default is one thread, and a user's is every core.
AS_A_USER = {"TAGSTREAM_THREADS": "", "OMP_NUM_THREADS": str(psutil.cpu_count())}


def decide(served, folder, decisions):
    body = b'{"decisions": [%s]}' % b",".join(decision.to_json() for decision in decisions)
    served.client.post("/v1/decisions", content=body, headers=admin_of(folder)).raise_for_status()


def ndcg(served, site, prefix="/v1"):
    body = b'{"questions": [%s]}' % b",".join(question.to_json() for question in untagged(site.test))
    suggestions = served.client.post(f"{prefix}/suggest/batch", content=body).json()["suggestions"]
    names = [[tag["name"] for tag in suggestion["tags"]] for suggestion in suggestions]
    return float(ndcg_by_question([set(question.tags) for question in site.test], names).mean())


def retraining(start, folder, site):
    run("send", "--site", folder, "--to", "catalogue", site.folder / "tags.jsonl")
    served, asked = Served(start, folder, env=AS_A_USER), [question.to_json() for question in untagged(site.test)]
    decide(served, folder, site.history[:FIRST])
    first = served.wait_for(served.version, 1800)
    served.last_run(folder)
    before = ndcg(served, site)

    def ask(client, number):
        return client.post("/v1/suggest", content=asked[number % len(asked)])

    with calling(served.url, ask, pause=PAUSE) as responses:
        sleep(IDLE_SECONDS)
        idle = list(responses)
        decide(served, folder, site.history[FIRST:])
        served.wait_for(served.trainers)
        began = len(responses)
        served.wait_for(lambda: served.version() != first, 1800)
        during = responses[began:]
        sleep(2)
    after = ndcg(served, site)
    served.service.stop()
    idle_ms, training_ms = (1000 * median(r.elapsed.total_seconds() for r in part if r) for part in (idle, during))
    return {
        "median ms: idle": idle_ms,
        "while training": training_ms,
        "latency while training / idle": training_ms / idle_ms,
        "requests": len(responses),
        "requests lost": sum(not (response and response.is_success) for response in responses),
        "nDCG@5: before": before,
        "after": after,
        "nDCG@5 after / before": after / before,
    }


def megabytes(start, folders, site):
    served = Served(start, *folders, env=AS_A_USER)
    for folder in folders:
        served.wait_for(lambda folder=folder: served.version(f"/v1/sites/{folder.name}"))
        ndcg(served, site, f"/v1/sites/{folder.name}")
    process = psutil.Process(served.service.process.pid)
    used = sum(own.memory_info().rss for own in [process, *process.children()]) / 1e6
    served.service.stop()
    return used


def main():
    site = BenchmarkSite("beer")
    with tempfile.TemporaryDirectory() as scratch, starting(Path(scratch)) as start:
        folders = [Path(scratch) / f"site-{number}" for number in range(SITES)]
        figures = retraining(start, folders[0], site)
        for folder in folders[1:]:
            shutil.copytree(folders[0], folder, ignore=shutil.ignore_patterns("admin-token"))
        one, ten = megabytes(start, folders[:1], site), megabytes(start, folders, site)
    figures |= {"MB: one site": one, "ten": ten, "memory of ten sites / one": ten / one}
    print_table([{f"serve, with {' '.join(cpu_flags())}": name, "found": found} for name, found in figures.items()])
    floors.check(figures, LEAST, MOST)


if __name__ == "__main__":
    main()
