"""`tagstream` with one part broken: `python -m tests.faults.sabotage FAULT COMMAND...`."""

import asyncio
import sys
import threading

POISON = "zz-poison-zz"
PROGRAM = (sys.executable, "-m", "tests.faults.sabotage")


def sabotaged(fault):
    """Options for `start`."""
    return {"program": (*PROGRAM, fault)}


def _on_poison(react):
    """Calls `react(poisoned)` before each run of inference, in the embedder and in the tagger."""
    from tagstream.encoder import Encoder
    from tagstream.tagger import Tagger

    owner, name = (Encoder, "embed") if sys.argv[2] == "embedder" else (Tagger, "tag_embedded")
    real = getattr(owner, name)

    def infer(self, items, **options):
        titles = (getattr(item, "question", item).title for item in items)
        react(next((title for title in titles if POISON in title), None))
        return real(self, items, **options)

    setattr(owner, name, infer)


def one_record_fails():
    def react(poisoned):
        if poisoned:
            raise ValueError(f"cannot handle {poisoned!r}")

    _on_poison(react)


def inference_dies():
    dead = threading.Event()

    def react(poisoned):
        if poisoned or dead.is_set():
            dead.set()
            raise RuntimeError("the device is lost")

    _on_poison(react)


def inference_hangs():
    _on_poison(lambda poisoned: poisoned and threading.Event().wait())


def consumer_stalls():
    """As aiokafka's fetcher has been seen to: it stays in the group, and asks the broker for nothing."""
    from aiokafka.consumer.fetcher import Fetcher

    Fetcher._get_actions_per_node = lambda *_: ([], {}, 1, False, [])


def acknowledges_early():
    from tagstream_services.workers.worker import Worker

    real, pending = Worker._deliver, []

    async def deliver_later(self, records):
        pending.append(asyncio.create_task(real(self, records)))

    Worker._deliver = deliver_later


if __name__ == "__main__":
    from tagstream_services.cli import main

    globals()[sys.argv[1]]()
    main(sys.argv[2:], prog_name="tagstream")
