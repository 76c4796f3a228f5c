"""The XML of a Stack Exchange dump: one `<row>` a record, its fields as attributes."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NoReturn
from xml.parsers import expat

from tagstream import limits
from tagstream.errors import InputError
from tagstream.readers.columns import Columns
from tagstream.readers.formats.text import TextFile
from tagstream.readers.table import LEADING_ROWS, TOO_LONG, Row, Table

# A row leaves out the attributes that it has no value for, so the first rows may not show these.
HEADERS = {
    "posts": ["Id", "Title", "Body", "Tags", "PostTypeId"],
    "tags": ["TagName"],
    "tagsynonyms": ["SourceTagName", "TargetTagName", "ApprovalDate"],
}
# The text is decoded by now, so a declaration can only mislead, or stand in the wrong place.
_DECLARATION = re.compile(r"<\?xml\s[^<>]*\?>")
# Dumps hold what XML forbids: control characters, and emoji as the two halves of their UTF-16.
_REFERENCES = re.compile(r"(?:&#(?!xA;|xD;)(?:x[0-9a-fA-F]{1,6}|[0-9]{1,7});)+")
_CONTROLS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def xml_table(text: TextFile, columns: Columns) -> Table:
    def rows() -> Iterator[Row]:
        return ((place, attributes) for place, name, attributes in _elements(text) if name == "row")

    leading = list(islice(_elements(text), LEADING_ROWS))
    root = leading[0][1]
    keys = [key for _, name, attributes in leading if name == "row" for key in attributes]
    headers = list(dict.fromkeys(HEADERS.get(root, []) + keys))
    return Table(text.name, headers, rows, is_verbatim=True, dump_root=root)


def _elements(text: TextFile) -> Iterator[tuple[str, str, dict[str, str]]]:
    found: list[tuple[str, str, dict[str, str]]] = []
    parser = expat.ParserCreate("utf-8")

    def refuse(cause: str) -> NoReturn:
        raise InputError(f"{text.name}, line {parser.CurrentLineNumber}: {cause}") from None

    def start(name: str, attributes: dict[str, str]) -> None:
        found.append((f"line {parser.CurrentLineNumber}", name.lower(), attributes))

    parser.StartElementHandler = start
    # Without a DOCTYPE there are no entities: none to expand, and none to fetch.
    parser.StartDoctypeDeclHandler = lambda *_: refuse("has a DOCTYPE, which is not read; dumps have none")
    in_row = 0
    for block in _blocks(text):
        try:
            parser.Parse(block.encode(errors="surrogateescape"), not block)
        except expat.ExpatError as error:
            yield from found
            refuse(f"is not valid XML: {expat.ErrorString(error.code)}" if block else "the XML is cut short")
        in_row = 0 if found else in_row + len(block)
        if in_row > limits.MAX_ROW_CHARS:
            refuse(TOO_LONG)
        yield from found
        found.clear()


def _blocks(text: TextFile) -> Iterator[str]:
    """The text, made legal, and then an empty block."""
    with text.open(follow=True) as stream:
        block = _DECLARATION.sub("", stream.read(2**16), count=1)
        while block:
            # End between references, and never between the two halves of a character.
            for character in islice(iter(lambda: stream.read(1), ""), 2**12):
                block += character
                if character not in "&#x;0123456789abcdefABCDEF":
                    break
            if legal := _CONTROLS.sub(lambda match: _allowed(match[0]), _REFERENCES.sub(_mend, block)):
                yield legal
            block = stream.read(2**18)
    yield ""


def _mend(references: re.Match[str]) -> str:
    codes = [int(n[1:], 16) if n[0] == "x" else int(n) for n in re.findall(r"#(\w+)", references[0])]
    halves = "".join(chr(code) for code in codes if code <= 0x10FFFF).encode("utf-16-le", "surrogatepass")
    return "".join(f"&#{ord(kept)};" for found in halves.decode("utf-16-le", "ignore") for kept in _allowed(found))


def _allowed(character: str) -> str:
    # A vertical tab or a form feed parts two words.
    return " " if character in "\v\f" else _CONTROLS.sub("", character)
