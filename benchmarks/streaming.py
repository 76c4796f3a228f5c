"""What the stream's benchmarks share: a broker, the workers, and a plain client that times answers."""

import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil

from tests.broker.server import Broker
from tests.fixtures.kafka import fresh_cluster
from tests.fixtures.services import starting
from tests.fixtures.site import Site


@contextmanager
def running_stream(model, brokers=None):
    """Yields the site and `hire(*names)`, which starts ready workers on one thread each."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        site = Site(fresh_cluster(SimpleNamespace(address=brokers) if brokers else stack.enter_context(Broker(folder))))
        start = stack.enter_context(starting(folder))

        def hire(*names):
            workers = [
                start(name, "--model", model, "--device", "cpu", "--threads", 1, *site.options) for name in names
            ]
            return [worker.wait_ready() for worker in workers]

        yield site, hire


def cpu_seconds(workers):
    return sum(sum(psutil.Process(worker.process.pid).cpu_times()[:2]) for worker in workers)


class Arrivals:
    """When each key of a topic first reached a plain consumer."""

    def __init__(self, site, name):
        self._consumer = site.consumer(name)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._listen)
        self._times = {}
        self._awaited = None
        self._arrived = threading.Condition()

    def _listen(self):
        while not self._stopping.is_set():
            if (message := self._consumer.poll(0.2)) is not None and not message.error():
                key, now = message.key().decode(), time.perf_counter()
                with self._arrived:
                    self._times.setdefault(key, now)
                    if key == self._awaited:
                        self._arrived.notify()

    def of(self, keys):
        """Waits for them all."""
        with self._arrived:
            for key in keys:
                self._awaited = key
                if not self._arrived.wait_for(lambda: self._awaited in self._times, 600):
                    raise TimeoutError(f"no answer to {key}")
        return [self._times[key] for key in keys]

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        self._consumer.close()
