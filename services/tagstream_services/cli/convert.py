"""`tagstream convert`: see how files are read."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tagstream_services.cli import options

if TYPE_CHECKING:
    from tagstream.readers import Columns


@click.command()
@options.files
@options.option("--catalogue", "as_catalogue", is_flag=True, help="Print the tags that the files describe.")
@options.columns
def convert(files: tuple[Path, ...], as_catalogue: bool, columns: "Columns") -> None:
    """Print the questions in FILES as they were read, as JSON Lines.

    Files that hold only a catalogue are printed as one.
    """
    from pydantic_core import to_json

    from tagstream.readers import NoQuestions, read_catalogue, read_decisions

    out = click.get_binary_stream("stdout")
    if not as_catalogue:
        try:
            # As decisions, so that a converted history keeps its `auto_tags`.
            for question in read_decisions(files, columns=columns, untagged=True):
                fields = {"id": question.id, "title": "", "body": ""} | question.model_dump(exclude_defaults=True)
                out.write(to_json(fields) + b"\n")
        except NoQuestions:
            as_catalogue = True
    if as_catalogue:
        for entry in read_catalogue([], history_files=files, columns=columns):
            out.write(to_json(entry.model_dump(exclude_unset=True)) + b"\n")
