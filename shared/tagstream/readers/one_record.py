"""A record of a stream, read as a row of a file is."""

from collections.abc import Iterator, Mapping
from typing import Any

from tagstream.errors import InputError
from tagstream.readers.advice import unread_text
from tagstream.readers.columns import Aliases, Columns
from tagstream.readers.formats.envelopes import unwrapped, wrapper_of
from tagstream.readers.layouts import Layout
from tagstream.readers.records import Records
from tagstream.readers.table import Table, Unreadable


class OneRecord:
    """With no column to go by, a cell that could be read in two ways is an error that names the option to give."""

    def __init__(
        self, record: Mapping[str, Any], fields: Aliases, columns: Columns, layout: Layout | None = None
    ) -> None:
        row = dict(unwrapped(record, wrapper_of([dict(record)], columns)))
        table = Table("record", list(row), lambda: iter([("the value", row)]), is_verbatim=True, is_one_record=True)
        self._records = Records(table, fields, columns, layout)
        # Where each field was found.
        self.headers = self._records.headers
        ((_, cells),) = self._records
        if isinstance(cells, Unreadable):
            raise InputError(cells.cause)
        assert isinstance(cells, dict)
        # By field, as the record has them.
        self.cells: dict[str, Any] = cells

    def unread_text(self) -> Iterator[str]:
        """Advice on the columns of prose, if the title or the body was not found."""
        has_both = "title" in self.headers and "body" in self.headers
        return iter(()) if has_both else unread_text(self._records)

    def values(self, *names: str) -> dict[str, Any]:
        """Of these fields, or of all. One that is there and empty is None. Raises `InputError`."""
        cells = {name: cell for name, cell in self.cells.items() if name in names or not names}
        values = self._records.parse(cells, dict)
        if isinstance(values, Unreadable):
            raise InputError(values.cause)
        return dict.fromkeys(cells) | values
