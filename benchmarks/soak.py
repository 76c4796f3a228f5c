"""`make soak`: the workers' memory under a backlog that need not drain. Exits 1 if it grows, or a worker stalls."""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from benchmarks.streaming import running_stream
from tagstream.readers import read_catalogue, read_decisions
from tests.faults.records import TITLES, question
from tests.fixtures.models import SAMPLE

CHUNK = 50_000
SAMPLES = 60
MAX_GROWTH = 0.03


def fill(site, records):
    """Texts of many lengths, each with words never seen before, so that an unbounded cache would show."""
    chance = random.Random(0)
    for first in range(0, records, CHUNK):
        values = []
        for number in range(first, min(first + CHUNK, records)):
            words = [*chance.choices(TITLES, k=chance.randrange(8)), chance.randbytes(6).hex(), f"part{number}"]
            asked = question(number, number, body=" ".join(words), author=number)
            values.append(asked | {"top_k": 0} if number % 1000 == 0 else asked)
        site.send_all("questions", values)


def soak(model, brokers, records, minutes):
    with running_stream(model, brokers) as (site, hire):
        fill(site, records)
        workers = hire("embedder", "tagger")
        megabytes = {worker.name: [] for worker in workers}
        print("minute  answered  backlog  embedder MB  tagger MB")
        for sample in range(1, SAMPLES + 1):
            time.sleep(minutes * 60 / SAMPLES)
            for worker in workers:
                if worker.get("/healthz")[0] != 200:
                    sys.exit(f"the {worker.name} is unhealthy:\n{worker.log[-2000:]}")
                megabytes[worker.name].append(psutil.Process(worker.process.pid).memory_info().rss / 1e6)
            answered, backlog = workers[1].metric("tagstream_records_total"), site.backlog("questions", "embedder")
            memory = "".join(f"{series[-1]:12.0f}" for series in megabytes.values())
            print(f"{minutes * sample / SAMPLES:6.1f} {answered:9.0f} {backlog:8}{memory}", flush=True)
    # The first quarter is warm-up.
    quarter = SAMPLES // 4
    growth = {name: median(mb[-quarter:]) / median(mb[quarter : 2 * quarter]) - 1 for name, mb in megabytes.items()}
    print("growth from the second quarter to the last:", ", ".join(f"{n} {g:+.1%}" for n, g in growth.items()))
    if not backlog:
        sys.exit("the backlog drained, so the workers were partly idle: raise --records")
    if max(growth.values()) > MAX_GROWTH:
        sys.exit(f"memory grew by more than {MAX_GROWTH:.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="by default it trains one on the sample")
    parser.add_argument("--brokers", help="by default it starts Apache Kafka")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--minutes", type=float, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not options.model:
            from tagstream_training.train import train

            options.model = Path(folder, "model")
            history, catalogue = [SAMPLE / "history.jsonl"], [SAMPLE / "catalogue.jsonl"]
            train(read_decisions(history), read_catalogue(catalogue), options.model)
        soak(**vars(options))
