"""Questions, decisions and catalogues from the files that sites export. See docs/files.md."""

from tagstream.readers.catalogues import read_catalogue
from tagstream.readers.columns import Columns
from tagstream.readers.questions import BadRow, NoQuestions, read_batches, read_decisions, read_questions

__all__ = ["BadRow", "Columns", "NoQuestions", "read_batches", "read_catalogue", "read_decisions", "read_questions"]
