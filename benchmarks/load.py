"""What the benchmarks of the stream and of HTTP share: the baseline, and a load that does not wait for answers."""

from pathlib import Path
from subprocess import DEVNULL, PIPE
from threading import Thread

import numpy as np
import psutil

from tests.fixtures.services import TAGSTREAM


def cpu_flags():
    """Those that decide the speed of int8 and float products."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return sorted(flags & {"avx2", "avx_vnni", "avx512f", "avx512_vnni", "amx_int8", "asimddp", "i8mm"})


def tag_per_cpu_second(model, records):
    """Questions a CPU-second through `tagstream tag` on one thread, from its first question to its last answer."""
    command = [*TAGSTREAM, "tag", "--model", model, "--device", "cpu", "--threads", "1", "-"]
    with psutil.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as process:
        # Its first answer shows that start-up is over.
        process.stdin.write(b'{"id": "first", "title": "Has it started?"}\n')
        process.stdin.flush()
        process.stdout.readline()
        started = sum(process.cpu_times()[:2])
        # It answers while it reads, so one thread cannot do both.
        Thread(target=_write_all, args=(process.stdin, records)).start()
        if not all(process.stdout.readline() for _ in records):
            raise RuntimeError("tagstream tag did not answer every question")
        return len(records) / (sum(process.cpu_times()[:2]) - started)


def _write_all(pipe, records):
    with pipe:
        pipe.write(b"\n".join(records))


def poisson(rate, seconds):
    """When each question is due, in seconds from the start."""
    return np.random.default_rng(0).exponential(1 / rate, max(1, round(rate * seconds))).cumsum().tolist()


def percentiles(latencies):
    """Count each latency from when its question was due, so that a late generator hides nothing."""
    p50, p99 = np.percentile(latencies, [50, 99]) * 1000
    return {"p50_ms": float(p50), "p99_ms": float(p99)}
