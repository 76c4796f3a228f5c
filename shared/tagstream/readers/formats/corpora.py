"""The corpora of fastText and Annif: a text and its tags on each line, with no header."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from tagstream.readers.formats.text import TextFile
from tagstream.readers.table import LEADING_ROWS, Row, Table, Unreadable

# A corpus has one text a record. One that is longer than any site's titles is a body.
LONGEST_TITLE = 300
_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_SUBJECTS = re.compile(r"(?:<[^<>]+> *)*")

Parse = Callable[[str], tuple[str, list[str]] | None]


def _fasttext(line: str) -> tuple[str, list[str]]:
    # fastText's own examples have a comma after the labels.
    return _LABEL.sub("", line).strip().removeprefix(", "), _LABEL.findall(line)


def _annif(line: str) -> tuple[str, list[str]] | None:
    text, _, subjects = line.partition("\t")
    return (text.strip(), re.findall(r"<([^<>]+)>", subjects)) if _SUBJECTS.fullmatch(subjects.strip()) else None


PARSERS: dict[str, Parse] = {"fastText": _fasttext, "Annif": _annif}


def corpus_table(text: TextFile) -> Table | None:
    """None unless most of the first lines have tags as one of the corpora writes them."""
    leading = [line for line in islice(text.lines(), LEADING_ROWS) if line.strip()]
    for name, parse in PARSERS.items():
        tagged = [parsed for parsed in map(parse, leading) if parsed and parsed[1]]
        if 2 * len(tagged) > len(leading):
            return _table(text, name, parse)
    return None


def _table(text: TextFile, name: str, parse: Parse) -> Table:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(text.lines(follow=True), 1):
            if not line.strip():
                continue
            if parsed := parse(line):
                words, tags = parsed
                yield f"line {number}", {"title" if len(words) <= LONGEST_TITLE else "body": words, "tags": tags}
            else:
                yield f"line {number}", Unreadable(f"is not a line of {name}'s corpus")

    return Table(text.name, ["title", "body", "tags"], rows, [f"read as {name}'s corpus"], is_verbatim=True)
