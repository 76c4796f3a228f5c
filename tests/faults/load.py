"""A site that never stops asking, and remembers what Kafka confirmed."""

import itertools
import json
import random
import threading

from tests.faults.records import CODECS, LARGEST, bad_records, padded, question, questions

QUESTIONS_A_SECOND = 4
BURST = 200


class Load:
    def __init__(self, site, seed):
        self._site = site
        self._random = random.Random(seed)
        site.create("questions")
        fresh = {"enable_idempotence": True, "topic_metadata_refresh_interval_ms": 1000}
        self._producers = [site.producer(compression_type=codec, **fresh) for codec in CODECS]
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_asking)
        self._numbers = itertools.count(1)
        self._errors = []
        self.good, self.aborted, self.bad = set(), set(), []

    def _ask(self):
        topic, number = self._site.cluster.topic("questions"), next(self._numbers)
        # One in five is sent again, so that there are always repeats to compare.
        which = self._random.randrange(number) if number % 5 == 0 else number
        asked = question(f"q-{which}", which, body=f"It began on day {which}.", author=which % 7)
        producer = self._random.choice(self._producers)
        producer.produce(topic, json.dumps(asked), asked["id"], on_delivery=lambda e, _: self._errors.append(e))
        producer.poll(0)
        self.good.add(asked["id"])

    def _keep_asking(self):
        while not self._stopping.wait(self._random.expovariate(QUESTIONS_A_SECOND)):
            self._ask()

    def burst(self):
        """So that the next blow finds a batch in hand."""
        for _ in range(BURST):
            self._ask()

    def send_oddities(self, name):
        bad = bad_records(name)
        producer = self._site.producer(compression_type=CODECS[len(self.bad) // len(bad) % len(CODECS)])
        self._site.send_all("questions", [r.value for r in bad], [r.key for r in bad], producer=producer)
        self.bad += bad
        self._site.send("questions", padded(question(f"{name}-long"), LARGEST))
        self.good.add(f"{name}-long")
        for outcome, ids in (("committed", self.good), ("aborted", self.aborted)):
            asked = questions(f"{name}-{outcome}", 8)
            self._site.transact("questions", asked, commit=outcome == "committed")
            ids.update(one["id"] for one in asked)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, failure, *_):
        self._stopping.set()
        self._thread.join()
        if not failure:
            assert not any(producer.flush(120) for producer in self._producers)
            assert not any(self._errors)
