"""What a fault acts on: a broker, a store of two models, and workers that follow it."""

import json
import random
import shutil
import signal

from tagstream_services.store.operations import publish, rollback
from tagstream_services.store.store import Store
from tests.fixtures.kafka import fresh_cluster
from tests.fixtures.site import Site

STAGES = {"embedder": ("questions", "vectors"), "tagger": ("vectors", "suggestions")}


def store_of_two(model, folder):
    """The second version applies every tag, so a suggestion that mixed the two would show."""
    other = shutil.copytree(model, folder / "other")
    manifest = json.loads((other / "manifest.json").read_text())
    (other / "manifest.json").write_text(json.dumps(manifest | {"version": "0" * 12, "auto_threshold": 0.0}))
    versions = [publish(Store(str(folder / "store")), one) for one in (other, model)]
    shutil.rmtree(other)
    return folder / "store", versions


class World:
    def __init__(self, seed, broker, store, versions, start):
        self.random = random.Random(seed)
        self.broker = broker
        self.store = store
        self.versions = versions
        self.site = Site(fresh_cluster(broker))
        self._start = start
        self.workers = []
        self.retired = []

    def any_stage(self):
        return self.random.choice(list(STAGES))

    def any_worker(self):
        return self.random.choice(self.workers)

    def hire(self, name):
        batch = self.random.choice([4, 32, 256])
        self.workers.append(self._start(name, "--store", self.store, "--batch-size", batch, *self.site.options))
        return self.workers[-1]

    def dismiss(self, worker, how):
        assert worker.process.poll() is None, f"the {worker.name} exited by itself:\n{worker.log[-4000:]}"
        code = worker.stop(how)
        assert code == (-how if how == signal.SIGKILL else 0), worker.log[-4000:]
        self.workers.remove(worker)
        self.retired.append(worker)

    def replace(self, worker, how):
        self.dismiss(worker, how)
        return self.hire(worker.name)

    def swap_model(self):
        store = Store(str(self.store))
        return rollback(store, next(version for version in self.versions if version != store.state().live))

    def wait_ready(self):
        for worker in self.workers:
            worker.wait_ready()
