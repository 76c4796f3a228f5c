"""Today's code beside release 0.1.0, which `make bench` installs. Each side trains and opens its own models."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.peers import ONE_THREAD
from benchmarks.sites import ROOT, BenchmarkSite, untagged
from tagstream_training.settings import default_cache

ON_ONE_CORE = ("--device", "cpu", "--threads", "1")
STARTS = 5


@dataclass(frozen=True)
class Side:
    python: Path
    source: Path
    cache: Path

    def run(self, *arguments):
        done = subprocess.run(
            [self.python, *arguments], cwd=self.source, env=os.environ | ONE_THREAD, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{arguments[:3]} failed in {self.source}:\n{done.stderr[-3000:]}")
        return done.stdout

    def tagstream(self, *arguments):
        return self.run(self.python.with_name("tagstream"), *arguments, *ON_ONE_CORE)

    def train(self, site, out, preset, cache):
        files = site.folder / "train.jsonl.gz", "--tags", site.folder / "tags.jsonl"
        self.tagstream("train", *files, "--out", out, "--preset", preset, "--cache", cache)

    def model(self, site, preset="default"):
        folder = self.source / ".cache" / "models" / f"{site.name}-{preset}"
        if not folder.exists():
            self.train(site, folder, preset, self.cache)
        return folder

    def library_seconds(self, task, site, preset="default"):
        script = ROOT / "benchmarks" / "library_times.py"
        return float(self.run("-P", script, task, self.model(site, preset), site.folder / "test.jsonl.gz"))

    def start_to_exit(self, site):
        model, seconds = self.model(site), []
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch) / "one.jsonl").write_bytes(untagged(site.test[:1])[0].to_json())
            for _ in range(STARTS):
                start = time.perf_counter()
                self.tagstream("tag", "--model", model, path)
                seconds.append(time.perf_counter() - start)
        return median(seconds)

    def training_seconds(self, site):
        """With no vector cached. The encoder's export happens once a machine, and is start-up."""
        self.model(BenchmarkSite("beer"))
        with tempfile.TemporaryDirectory() as scratch:
            (Path(scratch) / "encoders").symlink_to(self.cache / "encoders")
            start = sum(os.times()[2:4])
            self.train(site, Path(scratch) / "model", "default", scratch)
            return sum(os.times()[2:4]) - start

    def at_scale(self):
        """By its own `benchmarks.scale`, whose vectors are as wide as its own default encoder's."""
        folder = f"pathlib.Path({str(self.source / '.cache' / 'models' / 'synthetic-1.0')!r})"
        start = "import json, pathlib; from benchmarks import scale; "
        if not (self.source / ".cache" / "models" / "synthetic-1.0" / "model").exists():
            self.run("-c", f"{start}scale.training(1.0, {folder})")
        return json.loads(self.run("-c", f"{start}print(json.dumps(scale.scoring({folder}), default=float))"))


TODAY = Side(Path(sys.executable), ROOT, default_cache())
RELEASE = Side(ROOT / ".venv-release/bin/python", ROOT / ".cache/release", ROOT / ".cache/release/.cache/vectors")


def compared(name, measure):
    theirs, ours = measure(RELEASE), measure(TODAY)
    return {f"{name}: the release": theirs, f"{name}: today": ours, f"{name}: times as fast": theirs / ours}


def one_question(sites):
    for site in sites:
        figures = {}
        for preset in ("default", "fast"):
            figures |= compared(f"ms for one question, {preset}", partial(_one_question_ms, site, preset))
        yield figures


def _one_question_ms(site, preset, side):
    return 1000 * side.library_seconds("one_question", site, preset)


def start_up(_):
    site = BenchmarkSite("cooking")
    figures = compared("`tag`, start to exit", lambda side: side.start_to_exit(site))
    return figures | compared("a catalogue change", lambda side: side.library_seconds("catalogue_change", site))


def tate(_):
    return compared("training on `tate`", lambda side: side.training_seconds(BenchmarkSite("tate")))


def zhihu(_):
    found = {side: side.at_scale() for side in (RELEASE, TODAY)}
    figures = compared("scoring at Zhihu's size", lambda side: found[side]["ms a question"])
    return figures | compared("loading at Zhihu's size", lambda side: found[side]["loading CPU-seconds"])
