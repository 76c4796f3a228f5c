"""Speed beside the peers, in one run, on one core and start-up apart: `speed.py [PART...] [--sites ...]`."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks import frontier, http_load, peers, stream
from benchmarks.load import tag_per_cpu_second
from benchmarks.sites import ROOT, Site, kept_model, print_table, untagged
from tagstream.encoder import Encoder
from tagstream.text import clean
from tagstream_training.settings import ENGLISH_ENCODER, Settings, default_cache
from tagstream_training.train import train

# Whole questions take a ready-made runner so long that a few suffice.
WHOLE, CUT, TOKENS = 64, 256, 32


def tagged_a_cpu_second(site, preset="default"):
    return tag_per_cpu_second(kept_model(site, preset), [question.to_json() for question in untagged(site.test)])


def training_seconds(site):
    """With no vector cached. The encoder's export happens once a machine, and is start-up."""
    kept_model(Site("beer"))
    with tempfile.TemporaryDirectory() as cache:
        (Path(cache) / "encoders").symlink_to(default_cache() / "encoders")
        settings, start = Settings(device="cpu", threads=1, cache=Path(cache)), time.process_time()
        train(site.history, site.catalogue, ROOT / ".cache" / "models" / f"{site.name}-default", settings)
        return time.process_time() - start


def annif(sites):
    for site in sites:
        training = training_seconds(site)
        theirs = peers.tag("annif", site, {"all": site.test})
        rate = len(site.test) / theirs["sets"]["all"]["seconds"]
        default, fast = tagged_a_cpu_second(site), tagged_a_cpu_second(site, "fast")
        yield {
            "questions a CPU-second: Annif": rate,
            "default": default,
            "fast": fast,
            "default / Annif": default / rate,
            "fast / Annif": fast / rate,
            "training CPU-seconds: Annif": theirs["training"],
            "ours": training,
            "ours / Annif": training / theirs["training"],
        }


def runners(sites):
    sets = {}
    for site in sites:
        whole, cut = (site.test[:: len(site.test) // size] for size in (WHOLE, CUT))
        sets |= {f"{site.name} whole {batch}": (whole, None, batch) for batch in (1, 8)}
        sets |= {f"{site.name} cut {batch}": (cut, TOKENS, batch) for batch in (8, 32)}
    rates = {runner: peers.embed(runner, ENGLISH_ENCODER, sets) for runner in peers.RUNNERS}
    # At its defaults, a batch is 32 questions of like length, which takes a larger sample.
    usual = {site.name: (site.test[:: len(site.test) // (3 * WHOLE)], None, 32) for site in sites}
    defaults = peers.embed("sentence-transformers", ENGLISH_ENCODER, usual)
    for site in sites:
        whole, cut = (
            {
                r: max(v for name, v in found.items() if name.startswith(f"{site.name} {kind}"))
                for r, found in rates.items()
            }
            for kind in ("whole", "cut")
        )
        job, encoder = tagged_a_cpu_second(site), _encoded_a_cpu_second(site, sets[f"{site.name} cut 8"][0])
        yield {
            "questions a CPU-second: `tag`": job,
            "sentence-transformers at its defaults": defaults[site.name],
            **whole,
            "`tag` / sentence-transformers": job / defaults[site.name],
            "`tag` / the fastest runner": job / max(whole.values()),
            f"on {TOKENS} tokens: our transformer": encoder,
            "the fastest runner": max(cut.values()),
            "ours / the fastest runner": encoder / max(cut.values()),
        }


def _encoded_a_cpu_second(site, questions):
    encoder = Encoder.from_model(kept_model(site), device="cpu", threads=1)
    texts = [f"{question.title} {question.body}" for question in map(clean, questions)]
    start = time.process_time()
    encoder.transformer.sums([encoder.lead("", text) for text in texts])
    return len(texts) / (time.process_time() - start)


def kafka(sites):
    return (stream.measure(kept_model(site), site.folder) for site in sites)


def http(sites):
    return (http_load.measure(kept_model(site), site.folder) for site in sites)


def main():
    parts = {part.__name__: part for part in (annif, runners, kafka, http)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join([*parts, "frontier"]))
    parser.add_argument("--sites", nargs="+", default=["onstartups", "biology", "cooking"])
    options = parser.parse_args()
    sites = [Site(name) for name in options.sites]
    for part in options.parts or [*parts, "frontier"]:
        if part == "frontier":
            frontier.measure(sites[0])
            continue
        found = dict(zip(options.sites, parts[part](sites), strict=True))
        rows = [{part: name} | {site: found[site][name] for site in found} for name in found[options.sites[0]]]
        print_table([row | {"geometric mean": _mean([row[site] for site in found])} for row in rows])


def _mean(values):
    return statistics.geometric_mean(values) if all(values) else 0.0


if __name__ == "__main__":
    main()
