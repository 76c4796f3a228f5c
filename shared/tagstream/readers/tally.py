"""The account of a reading: what was read, what was skipped, and why."""

import logging
import re
from collections import Counter

from tagstream.errors import InputError
from tagstream.readers.columns import Columns
from tagstream.readers.records import Records
from tagstream.readers.table import Skipped, Unreadable

log = logging.getLogger("tagstream.readers")

BAD_ROWS_NAMED = 10


class Tally:
    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._bad_rows = 0
        self._first_bad_row = ""
        self._read_in_all = 0
        self._remedies: Counter[tuple[str, str]] = Counter()
        self._common: set[tuple[str, str]] = set()
        self.read = 0
        self.skipped: Counter[str] = Counter()

    def count(self, records: Records, place: str, outcome: object) -> None:
        if isinstance(outcome, Skipped):
            self.skipped[outcome.why] += 1
        elif isinstance(outcome, Unreadable):
            self._bad_row(f"{records.table.name}, {place}: {outcome.cause}")
        else:
            self.read += 1

    def could_mend(self, skipped: Skipped, remedy: str, *, is_common: bool = False) -> None:
        """What to advise if most rows are skipped so. `is_common`: only if no row at all is read."""
        self._remedies[skipped.why, remedy] += 1
        if is_common:
            self._common.add((skipped.why, remedy))

    def _bad_row(self, message: str) -> None:
        self.skipped["bad rows"] += 1
        self._bad_rows += 1
        self._first_bad_row = self._first_bad_row or message
        if self._bad_rows <= BAD_ROWS_NAMED:
            log.warning("%s", message)

    def end_table(self, records: Records, what: str) -> None:
        skipped = ", ".join(_counted(count, why) for why, count in self.skipped.most_common()) or "nothing"
        notes = "".join(f"; {note}" for note in records.table.notes)
        log.info("%s: read %s; skipped %s%s", records.table.name, _counted(self.read, what), skipped, notes)
        self._read_in_all += self.read
        self.read, self.skipped = 0, Counter()

    def end(self) -> None:
        """Fail only now, so that one run names the bad rows and still gives every good one."""
        odd = Counter({key: n for key, n in self._remedies.items() if key not in self._common or not self._read_in_all})
        if odd.total() > self._read_in_all:
            (((why, remedy), _),) = odd.most_common(1)
            log.warning("most rows were skipped, as %s; %s", why, remedy)
        if self._bad_rows and not self._columns.skip_bad_rows:
            raise InputError(
                f"{_counted(self._bad_rows, 'bad rows')} (the first is {self._first_bad_row}). "
                "Mend the file, or pass --skip-bad-rows"
            )


def _counted(count: int, plural: str) -> str:
    """The phrase's noun is its first word that ends in s."""
    words = plural.split()
    if count == 1:
        noun = next(index for index, word in enumerate(words) if word.endswith("s"))
        words[noun] = re.sub("ies$", "y", words[noun]).removesuffix("s")
    return f"{count:,} {' '.join(words)}"
