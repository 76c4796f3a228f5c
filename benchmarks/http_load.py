"""The API's cost and latency: `python -m benchmarks.http_load MODEL SITE`, where SITE is a folder of ../shared/sites.

Prints one JSON object. The server and `tagstream tag` infer on one thread, a request holds one question, and the
questions' tags are left out. The client's CPU time is not counted, though it shares the machine.
"""

import argparse
import asyncio
import json
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import aiohttp
import uvloop

from benchmarks.load import percentiles, poisson, tag_per_cpu_second
from benchmarks.sites import untagged
from benchmarks.streaming import cpu_seconds
from tagstream.readers import read_questions
from tests.fixtures.api import url_of
from tests.fixtures.services import starting

CLIENTS = 64
FEW_CLIENTS = 8
WARM_UP = 128
ROUNDS = 3
LOADS = {"half_load": 0.5, "nine_tenths_load": 0.9}


class Client:
    def __init__(self, session, server):
        self._session = session
        self._server = server

    async def _ask(self, record):
        async with self._session.post("/v1/suggest", data=record) as response:
            await response.read()
            if response.status != 429:
                response.raise_for_status()
            return response.ok

    async def closed_loop(self, clients, records):
        """Questions a CPU-second of the server and a second, with each client asking again as soon as it hears."""
        waiting = iter(records)

        async def keep_asking():
            return sum([await self._ask(record) for record in waiting])

        cpu, began = cpu_seconds([self._server]), time.perf_counter()
        answered = sum(await asyncio.gather(*(keep_asking() for _ in range(clients))))
        return answered / (cpu_seconds([self._server]) - cpu), answered / (time.perf_counter() - began)

    async def open_loop(self, records, rate, seconds):
        """A request is sent when it is due, on a new connection if every other one is busy."""

        async def timed(record, due):
            return time.perf_counter() - due if await self._ask(record) else None

        began, requests = time.perf_counter(), []
        for record, offset in zip(records, poisson(rate, seconds), strict=False):
            await asyncio.sleep(began + offset - time.perf_counter())
            requests.append(asyncio.create_task(timed(record, began + offset)))
        latencies = [latency for latency in await asyncio.gather(*requests) if latency is not None]
        return percentiles(latencies) | {"refused": 1 - len(latencies) / len(requests)}


async def _round(model, client, records):
    """The command and the server take turns on the same questions, so that a busy moment slows both."""
    tag = tag_per_cpu_second(model, records)
    http, full_load = await client.closed_loop(CLIENTS, records)
    few, _ = await client.closed_loop(FEW_CLIENTS, records)
    return {
        "tag_per_cpu_second": tag,
        "http_per_cpu_second": http,
        "ratio": http / tag,
        "ratio_with_8_clients": few / tag,
        "full_load_per_second": full_load,
    }


async def _measure(model, server, records, seconds):
    async with aiohttp.ClientSession(url_of(server), connector=aiohttp.TCPConnector(limit=0)) as session:
        client, endless = Client(session, server), cycle(records)
        await client.closed_loop(CLIENTS, islice(endless, WARM_UP))
        # Sizes follow the model's speed, so that every model takes about as long.
        _, per_second = await client.closed_loop(CLIENTS, islice(endless, WARM_UP))
        number = max(WARM_UP, round(per_second * seconds / ROUNDS))
        rounds = [await _round(model, client, list(islice(endless, number))) for _ in range(ROUNDS)]
        figures = {name: median(one[name] for one in rounds) for name in rounds[0]}
        for load, share in LOADS.items():
            latency = await client.open_loop(endless, share * figures["full_load_per_second"], seconds)
            figures |= {f"{load}_{name}": value for name, value in latency.items()}
        return figures


def measure(model: Path, site: Path, seconds: float = 6) -> dict[str, float]:
    """`ratio` is HTTP with 64 clients against `tagstream tag`, per CPU-second. Each of five loads lasts `seconds`."""
    records = [question.to_json() for question in untagged(read_questions([site / "test.jsonl.gz"]))]
    with tempfile.TemporaryDirectory() as folder, starting(Path(folder)) as start:
        server = start("api", "--model", model, "--port", 0, "--device", "cpu", "--threads", 1).wait_ready()
        return uvloop.run(_measure(model, server, records, seconds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("model", type=Path)
    parser.add_argument("site", type=Path, help="a folder with a test.jsonl.gz")
    parser.add_argument("--seconds", type=float, help="of each run")
    print(json.dumps({name: round(value, 3) for name, value in measure(**vars(parser.parse_args())).items()}, indent=2))
