"""Speed beside the peers and the release, in one run on one core: `speed.py [PART...] [--sites ...]`."""

import argparse
import json
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import floors, frontier, http_load, peers, release, stream
from benchmarks.load import cpu_flags, tag_per_cpu_second
from benchmarks.sites import ENGLISH, ROOT, SHARED, BenchmarkSite, kept_model, print_table, untagged
from tagstream import Tagger
from tagstream.compute.runtime import Runtime
from tagstream.model.model import Model
from tagstream.text.cleaning import clean
from tagstream_training.evaluation.evaluate import evaluate
from tagstream_training.settings import ENGLISH_ENCODER, Settings, default_cache
from tagstream_training.train import train

# Whole questions take a ready-made runner so long that a few suffice.
WHOLE, CUT, TOKENS = 64, 256, 32
# The floors are for the geometric mean over these.
SITES = ["onstartups", "biology", "cooking"]
LEAST = {
    "default / Annif": 4 if "avx512_vnni" in cpu_flags() else 1.5,
    "fast / Annif": 12,
    "fast: nDCG@5 / the best peer's": 1.02,
    "the lowest on a site with bodies": 1,
    "`tag` / the fastest runner": 2,
    "ours / the fastest runner": 1,
    "cpu_ratio": stream.MIN_CPU_RATIO,
    "cpu_ratio, fast": 0.6,
    "ratio": 0.8,
    "ratio_with_8_clients": 0.65,
    "ms for one question, default: times as fast": 2.5,
    "ms for one question, fast: times as fast": 5,
    "`tag`, start to exit: times as fast": 2,
    "a catalogue change: times as fast": 20,
    "training on `tate`: times as fast": 3,
    "scoring at Zhihu's size: times as fast": 3,
    "loading at Zhihu's size: times as fast": 5,
}
MOST = {"ours / Annif": 2, "idle_ratio": stream.MAX_IDLE_RATIO, "presets that a peer beats on both": 0}


def tagged_a_cpu_second(site, preset="default"):
    return tag_per_cpu_second(kept_model(site, preset), [question.to_json() for question in untagged(site.test)])


def training_seconds(site):
    """With no vector cached. The encoder's export happens once a machine, and is start-up."""
    kept_model(BenchmarkSite("beer"))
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
    rates, ours = {}, {}
    for runner in peers.RUNNERS:
        rates[runner] = peers.embed(runner, ENGLISH_ENCODER, sets)
        # Straight after each runner, since the machine's speed drifts.
        ours[runner] = {site.name: _encoded_a_cpu_second(site, sets[f"{site.name} cut 8"][0]) for site in sites}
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
        job, encoder = tagged_a_cpu_second(site), ours[max(cut, key=cut.get)][site.name]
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
    encoder = Model.load_encoder(kept_model(site), Runtime(threads=1))
    texts = [f"{question.title} {question.body}" for question in map(clean, questions)]
    encoder.encode(texts[:4])
    start = time.process_time()
    encoder.transformer.sums([encoder.lead("", text) for text in texts])
    return len(texts) / (time.process_time() - start)


def kafka(sites):
    for site in sites:
        fast = stream.measure(kept_model(site, "fast"), site.folder, backlog_only=True)
        default = stream.measure(kept_model(site), site.folder)
        yield default | {f"{name}, fast": figure for name, figure in fast.items()}


def http(sites):
    return (http_load.measure(kept_model(site), site.folder) for site in sites)


def fast_quality():
    """With no tag given, on all the English sites."""
    recorded, ratios, with_bodies = json.loads((SHARED / "bench" / "peers.json").read_text()), {}, []
    for site in map(BenchmarkSite, ENGLISH):
        ndcg = evaluate(Tagger(kept_model(site, "fast")), site.test).figures()["all"]["ndcg@5"]
        ratios[site.name] = ndcg / max(recorded[site.name]["cold"].values())
        with_bodies += [ratios[site.name]] * any(question.body for question in site.test)
    print_table([ratios])
    return {
        "fast: nDCG@5 / the best peer's": _mean(ratios.values()),
        "the lowest on a site with bodies": min(with_bodies),
    }


def by_site(part, sites):
    """Prints the part's table, and returns its means."""
    found = dict(zip((site.name for site in sites), part(sites), strict=True))
    means = {name: _mean([own[name] for own in found.values()]) for name in found[sites[0].name]}
    print_table(
        [
            {part.__name__: name} | {site: own[name] for site, own in found.items()} | {"geometric mean": mean}
            for name, mean in means.items()
        ]
    )
    return means


def once(part, sites):
    """For a part that chooses its own site."""
    figures = part(sites)
    print_table([{part.__name__: name, "found": figure} for name, figure in figures.items()])
    return figures


def main():
    parts = {part.__name__: partial(by_site, part) for part in (annif, runners, kafka, http, release.one_question)}
    parts |= {part.__name__: partial(once, part) for part in (release.start_up, release.tate, release.zhihu)}
    parts |= {"frontier": lambda sites: frontier.measure(sites[0]), "fast": lambda _: fast_quality()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--sites", nargs="+", default=SITES)
    options, figures = parser.parse_args(), {}
    sites = [BenchmarkSite(name) for name in options.sites]
    for part in options.parts or parts:
        print(f"\n{part}, on a CPU with {' '.join(cpu_flags()) or 'none of the usual flags'}", flush=True)
        figures |= parts[part](sites)
    if options.sites == SITES:
        floors.check(figures, LEAST, MOST)


def _mean(values):
    return statistics.geometric_mean(values) if all(values) else 0.0


if __name__ == "__main__":
    main()
