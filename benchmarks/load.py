"""What the benchmarks of the stream and of HTTP share: the baseline, and a load that does not wait for answers."""

import resource
import subprocess

import numpy as np

from tests.fixtures.services import TAGSTREAM


def tag_per_cpu_second(model, records):
    """Questions a CPU-second through `tagstream tag` on one thread, less a run on one question for the start-up."""

    def cpu(some):
        command = [*TAGSTREAM, "tag", "--model", model, "--device", "cpu", "--threads", "1", "-"]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, input=b"\n".join(some), capture_output=True, check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    return (len(records) - 1) / (cpu(records) - cpu(records[:1]))


def poisson(rate, seconds):
    """When each question is due, in seconds from the start."""
    return np.random.default_rng(0).exponential(1 / rate, max(1, round(rate * seconds))).cumsum().tolist()


def percentiles(latencies):
    """Count each latency from when its question was due, so that a late generator hides nothing."""
    p50, p99 = np.percentile(latencies, [50, 99]) * 1000
    return {"p50_ms": float(p50), "p99_ms": float(p99)}
