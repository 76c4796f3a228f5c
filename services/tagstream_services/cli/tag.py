"""`tagstream tag`."""

import gc
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tagstream import limits
from tagstream.scoring.policy import Policy
from tagstream_services.cli import options
from tagstream_services.cli.model_source import policy, stored_model

if TYPE_CHECKING:
    from tagstream.tagger import Tagger

BATCH = 1024
SMALL_FILE_BYTES = 16_000


def load_tagger(
    model: Path,
    restrictions: dict[str, Any],
    policy: Policy,
    catalogue_files: tuple[Path],
    columns: Any,
    device: str,
    threads: int | None,
) -> "Tagger":
    from tagstream.readers import read_catalogue
    from tagstream.tagger import Tagger
    from tagstream.tags.misspelt import warn_of_misspelt_rules

    catalogue = read_catalogue(catalogue_files, columns=columns) if catalogue_files else []
    policy = replace(policy, **restrictions)
    tagger = Tagger(model, catalogue=catalogue, policy=policy, device=device, threads=threads)
    if catalogue:
        warn_of_misspelt_rules(tagger.vocabulary.catalogue, (tag.name for tag in tagger.model.tags if tag.examples))
    return tagger


@click.command()
@options.files
@stored_model(required=True)
@policy
@options.catalogue_files
@options.option("--top-k", type=click.IntRange(1, limits.MAX_TOP_K), default=limits.DEFAULT_TOP_K, help="Tags each.")
@options.option(
    "--related", type=click.IntRange(0, limits.MAX_TOP_K), default=0, help="Earlier questions like each, by their ids."
)
@options.option("--explain", is_flag=True, help="Say why each tag was suggested.")
@options.columns
@options.device
@options.threads
def tag(files: tuple[Path], top_k: int, related: int, explain: bool, **loading: Any) -> None:
    """Suggest tags for each question of FILES, as JSON Lines in the same order."""
    from tagstream.compute.kernels import interpret_at_first
    from tagstream.events import Question, Suggestion
    from tagstream.progress import progress
    from tagstream.readers import read_batches

    if all(file.is_file() and file.stat().st_size <= SMALL_FILE_BYTES for file in files):
        interpret_at_first()
    tagger = load_tagger(**loading)
    # The libraries and the model stay to the end, and the collector would go through them again and again.
    gc.freeze()
    with progress("tagging") as bar:
        for rows in read_batches(files, BATCH, columns=loading["columns"]):
            questions = [row for row in rows if isinstance(row, Question)]
            if related:
                questions = [q.model_copy(update={"related": related}) if q.related is None else q for q in questions]
            answers = iter(tagger.tag_many(questions, top_k=top_k, explain=explain))
            for row in rows:
                if isinstance(row, Question):
                    answer = next(answers)
                else:
                    answer = Suggestion(id=row.id, tags=[], model_version=tagger.version, reason="invalid")
                sys.stdout.buffer.write(answer.to_json() + b"\n")
            sys.stdout.flush()
            bar.update(len(rows))
