"""Tells a file's format from its content. A format's library is imported only when a file needs it."""

import re

from tagstream.errors import InputError
from tagstream.readers.columns import Columns
from tagstream.readers.formats.corpora import corpus_table
from tagstream.readers.formats.delimited import delimited_table
from tagstream.readers.formats.json import json_table
from tagstream.readers.formats.parquet import parquet_table
from tagstream.readers.formats.text import TextFile, encoding_of
from tagstream.readers.formats.xlsx import xlsx_tables
from tagstream.readers.formats.xml import xml_table
from tagstream.readers.table import Table
from tagstream.readers.unpacking import SAMPLE_BYTES, Source

# An array, an object, or either below a broken first line. A title such as `[draft]` is none of them.
_JSON = re.compile(r'\s*+((\[\s*)+[{\]]|\{\s*["}]|[^\n]*\n\s*(\[\s*)?\{\s*"|\Z)')
# Not a record a line: XML, a JSON array, or an object that goes on in the next line.
_DOCUMENT = re.compile(r"\s*+(<[?!\w]|(\[\s*)+(\{|\Z)|\{([^\n]*[\[{,])?\s*\n)")
_XML = re.compile(r"\s*<[?!\w]")


def open_tables(source: Source, columns: Columns) -> list[Table]:
    tables = _tables(source, columns)
    # The first lines of a pipe may not show what it holds: titles can stand above a header.
    while source.pipe and not (tables[0].is_json_lines or columns.kind(tables[0].headers)):
        seen = source.pipe.size
        if seen > SAMPLE_BYTES or not source.pipe.wait_for_more(seen):
            source.pipe.wait_for_end()
            return _tables(source, columns)
        source.pipe.wait_for_pause(SAMPLE_BYTES)
        tables = _tables(source, columns)
    return tables


def _tables(source: Source, columns: Columns) -> list[Table]:
    head = source.head()
    if head.startswith(b"PAR1"):
        return [parquet_table(source, columns)]
    if head.startswith(b"PK\3\4"):
        return xlsx_tables(source, columns)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{source.name}: this is an old or encrypted Office file; save it as xlsx or CSV")
    if not (encoding := columns.encoding or encoding_of(source)):
        if source.is_member:
            return [Table(source.name, [], lambda: iter(()))]
        raise InputError(f"{source.name}: this is not text, nor of a known format. If it is text, give --encoding")
    text = TextFile(source, encoding)
    with text.open() as stream:
        start = stream.read(2**16)
    if source.pipe and _DOCUMENT.match(start):
        source.pipe.wait_for_end()
        return _tables(source._replace(pipe=None), columns)
    read = xml_table if _XML.match(start) else json_table if _JSON.match(start) else delimited_table
    table = read(text, columns)
    if read is delimited_table and columns.recognised(table.headers) < 2:
        table = corpus_table(text) or table
    if not encoding.lower().startswith("utf-8"):
        table.notes.append(f"decoded as {encoding}")
    return [table]
