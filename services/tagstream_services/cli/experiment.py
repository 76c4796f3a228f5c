"""`tagstream experiment`."""

import logging
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from tagstream_services.cli import options
from tagstream_training.experiments.sizes import MOST_TRIALS, QUICK, SEEDS, SIZES
from tagstream_training.settings import Settings
from tagstream_training.trmfg.hyperparameters import PAPER

log = logging.getLogger(__name__)

LIBRARIES = ("torch", "torch_geometric", "gensim", "matplotlib")
COUNT = click.IntRange(min=1)


def _size(name: str, text: str, kind: Any = COUNT) -> Callable[[options.Command], options.Command]:
    usual = " or ".join(dict.fromkeys(str(getattr(sizes, name)) for sizes in SIZES.values()))
    return options.option(f"--{name.replace('_', '-')}", type=kind, help=f"{text}  [default: {usual}]")


@click.command()
@click.argument("paper", type=click.Choice(list(SIZES)))
@click.argument("site", metavar="SITE_DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@options.option("--out", type=options.FOLDER, required=True, help="For the runs, tables, plots and results.json.")
@options.option("--quick", is_flag=True, help="One seed, no tuning, and fewer words and epochs.")
@options.option("--method", "only", multiple=True, metavar="NAME", help="Run only this one; may repeat.")
@options.option("--seeds", type=COUNT, help=f"Runs of each method.  [default: {SEEDS}]")
@_size("seed", "The first, which also draws the split and the examples.", click.IntRange(0, 2**31 - 1))
@options.option("--questions", type=COUNT, help="Only the newest so many.  [default: all]")
@_size("words", "How much of a question each method reads.")
@_size("width", "Of every network.")
@_size("epochs", "At most so many.")
@_size("batch", "Questions a step.")
@_size("trials", "Values of its setting that each method may try.", click.IntRange(1, MOST_TRIALS))
@options.option("--encoder", help="For trmfg: a hub name or a folder.  [default: RoBERTa, or XLM-RoBERTa, by language]")
@options.option(
    "--word-vectors",
    type=click.Path(exists=True, dir_okay=False),
    help="In word2vec's format, as text or as .bin.  [default: trained on the site]",
)
@_size("word_width", "Of word vectors trained on the site.")
@options.cache
@options.threads
def experiment(
    paper: str,
    site: Path,
    out: Path,
    quick: bool,
    only: tuple[str, ...],
    seeds: int | None,
    cache: Path,
    threads: int | None,
    **given: Any,
) -> None:
    """Rerun a paper's experiments on SITE_DIR, which holds train.*, test.* and tags.*.

    Finished runs in --out are kept, so the same command resumes. The report covers every site that has run there.
    """
    chosen: dict[str, Any] = (QUICK if quick else {}) | {k: v for k, v in given.items() if v is not None}
    sizes = replace(SIZES[paper], **chosen)
    if sizes.width % PAPER.heads:
        raise click.BadParameter(f"must be a multiple of the {PAPER.heads} attention heads", param_hint="--width")
    if missing := [name for name in LIBRARIES if not find_spec(name)]:
        raise click.ClickException(f'this command needs {missing[0]}: pip install ".[experiments]"')

    from tagstream_training.experiments.papers import PAPERS
    from tagstream_training.experiments.report import write_report
    from tagstream_training.experiments.runner import run_paper

    settings = Settings(device="cpu", threads=threads, cache=cache)
    run_paper(PAPERS[paper], site, out, sizes, settings, seeds or (1 if quick else SEEDS), only)
    write_report(out)
    log.info("the tables are in %s", out / f"{paper}.md")
