"""`tagstream audit`."""

import sys
from pathlib import Path
from typing import Any

import click

from tagstream_services.cli import options
from tagstream_services.cli.model_source import stored_model
from tagstream_services.cli.spreadsheet import as_csv
from tagstream_training.settings import Settings


@click.command()
@options.files
@options.catalogue_files
@stored_model(required=False)
@options.option("--limit", type=click.IntRange(min=1), default=50, help="So many of each kind.")
@options.option("--csv", "for_spreadsheet", is_flag=True, help="Write the review queue, for a spreadsheet.")
@options.columns
@options.training
def audit(
    files: tuple[Path],
    catalogue_files: tuple[Path],
    model: Path | None,
    limit: int,
    for_spreadsheet: bool,
    columns: Any,
    settings: Settings,
    **_: Any,
) -> None:
    """List the likeliest wrong and missing tags of FILES, as JSON Lines.

    Each question is judged by a model that has not seen it, so this takes a few trainings' time.
    A model that you name judges at once, if it was not trained on FILES.
    """
    from tagstream.readers import read_catalogue, read_decisions
    from tagstream.tags.catalogue import Catalogue
    from tagstream_training.audit import audit
    from tagstream_training.evaluation.findings import review_queue

    decisions = list(read_decisions(files, columns=columns, untagged=for_spreadsheet))
    catalogue = read_catalogue(catalogue_files, history_files=files, columns=columns)
    report = audit(decisions, catalogue, settings, model)
    if for_spreadsheet:
        findings = [*report.mistakes, *report.omissions, *report.untagged]
        queue = review_queue(findings, {decision.id: decision for decision in decisions}, Catalogue(catalogue), limit)
        rows = [(found.kind, found.id, found.title, found.tag, found.score) for found in queue]
        sys.stdout.buffer.write(as_csv([("kind", "id", "title", "tag", "score"), *rows]))
        return
    for finding in report.mistakes[:limit] + report.omissions[:limit]:
        sys.stdout.buffer.write(finding.to_json() + b"\n")
