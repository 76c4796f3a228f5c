"""The workers' cost and latency on Apache Kafka: `python -m benchmarks.stream MODEL SITE`.

SITE is a folder with test.jsonl.gz, whose questions are sent without their tags. Every process infers on one thread.
The broker's and the client's CPU time is not counted, though they share the machine. Exits 1 below a floor.
"""

import argparse
import sys
import time
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median

from benchmarks.load import percentiles, poisson, tag_per_cpu_second
from benchmarks.streaming import Arrivals, cpu_seconds, running_stream
from tagstream import Question, Tagger
from tagstream.readers import read_questions
from tests.fixtures.services import wait_for

MIN_CPU_RATIO = 0.8
MAX_IDLE_RATIO = 1.5
# Before each idle sample, of the stream and of its baselines alike, so that their caches are as cold.
PAUSE = 0.02
# Site to embedder, embedder to tagger, tagger to site.
HOPS = 3
WARM_UP = 100
ROUNDS = 2


class Bench:
    def __init__(self, model, questions, site, answers):
        self.model = model
        self.site = site
        self.answers = answers
        self._questions = cycle(questions)
        self._ids = count()
        self._producer = site.producer()

    def records(self, number):
        """The next questions' JSON, under ids that are new to the stream."""
        asked = (q.model_copy(update={"id": str(next(self._ids)), "tags": []}) for q in islice(self._questions, number))
        return {question.id: question.to_json() for question in asked}

    def send(self, name, key, value):
        self._producer.produce(self.site.cluster.topic(name), value, key)

    def drain(self, records, arrivals):
        """The seconds until all have arrived, when they are sent at once."""
        began = time.perf_counter()
        self.site.send_all("questions", records.values(), list(records))
        return max(arrivals.of(records)) - began

    def backlog(self, workers, number):
        """The command and the workers take turns on the same questions, which neither has seen."""
        command = streamed = seconds = 0
        for _ in range(ROUNDS):
            records = self.records(number // ROUNDS)
            command += len(records) / tag_per_cpu_second(self.model, list(records.values()))
            before = cpu_seconds(workers)
            seconds += self.drain(records, self.answers)
            streamed += cpu_seconds(workers) - before
        return {
            "cpu_ratio": command / streamed,
            "workers_per_cpu_second": number / streamed,
            "tag_per_cpu_second": number / command,
            "full_load_per_second": number / seconds,
        }

    def idle(self, number):
        """Each question in turn is tagged in this process, echoed by the broker, and sent through the stream."""
        tagger, samples = Tagger(self.model, device="cpu", threads=1), []

        def through(name, arrivals, key, value):
            time.sleep(PAUSE)
            began = time.perf_counter()
            self.send(name, key, value)
            return arrivals.of([key])[0] - began

        with Arrivals(self.site, "echo") as echoes:
            for key, value in self.records(number).items():
                time.sleep(PAUSE)
                began = time.perf_counter()
                tagger.tag(Question.parse(value)).to_json()
                computing = time.perf_counter() - began
                hop, stream = through("echo", echoes, key, value), through("questions", self.answers, key, value)
                samples.append((computing, hop, stream))
        computing, hop, stream = (1000 * median(series) for series in zip(*samples, strict=True))
        ratio = stream / (computing + HOPS * hop)
        return {"idle_ratio": ratio, "idle_ms": stream, "computing_ms": computing, "round_trip_ms": hop}

    def open_loop(self, name, rate, seconds):
        times = poisson(rate, seconds)
        records, began = self.records(len(times)), time.perf_counter()
        for due, (key, value) in zip(times, records.items(), strict=True):
            time.sleep(max(0, began + due - time.perf_counter()))
            self.send("questions", key, value)
        latencies = [arrived - began - due for arrived, due in zip(self.answers.of(records), times, strict=True)]
        return {f"{name}_{which}": value for which, value in percentiles(latencies).items()}

    def sharing(self, hire, number):
        """One embedder against two. The tagger must be stopped, or on two cores it would hold them back."""
        with Arrivals(self.site, "vectors") as vectors:
            # This also lets the listener catch up with the topic.
            self.drain(self.records(WARM_UP), vectors)
            alone = self.drain(self.records(number), vectors)
            (second,) = hire("embedder")
            wait_for(lambda: [len(held) > 0 for held in self.site.members("embedder").values()] == [True, True])
            self.drain(self.records(WARM_UP), vectors)
            together = self.drain(self.records(number), vectors)
        share = second.metric("tagstream_records_total") / (WARM_UP + number)
        return {"two_workers_speedup": alone / together, "two_workers_smaller_share": min(share, 1 - share)}


def measure(
    model: Path,
    site: Path,
    *,
    brokers: str | None = None,
    number: int = 1800,
    idle: int = 80,
    seconds: float = 8,
    backlog_only: bool = False,
) -> dict[str, float]:
    """`cpu_ratio` and `idle_ratio` have floors. The rest are their parts, latency under load, and scaling out."""
    questions = list(read_questions([site / "test.jsonl.gz"]))
    number = min(number, len(questions) - WARM_UP) // ROUNDS * ROUNDS
    with running_stream(model, brokers) as (backend, hire), Arrivals(backend, "suggestions") as answers:
        bench, (embedder, tagger) = Bench(model, questions, backend, answers), hire("embedder", "tagger")
        bench.drain(bench.records(WARM_UP), answers)
        results = bench.backlog([embedder, tagger], number)
        if backlog_only:
            return results
        results |= bench.idle(idle)
        for name, load in (("half_load", 0.5), ("nine_tenths_load", 0.9)):
            results |= bench.open_loop(name, load * results["full_load_per_second"], seconds)
        tagger.stop()
        return results | bench.sharing(hire, number // ROUNDS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("model", type=Path)
    parser.add_argument("site", type=Path)
    parser.add_argument("--brokers", help="by default it starts Apache Kafka")
    parser.add_argument("--number", type=int, help="questions in the backlogs")
    parser.add_argument("--idle", type=int, help="questions sent one at a time")
    parser.add_argument("--seconds", type=float, help="of each open-loop run")
    measured = measure(**vars(parser.parse_args()))
    for name, value in measured.items():
        print(f"{name:28}{value:10.2f}")
    sys.exit(measured["cpu_ratio"] < MIN_CPU_RATIO or measured["idle_ratio"] > MAX_IDLE_RATIO)
