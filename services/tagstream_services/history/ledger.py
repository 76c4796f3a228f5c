"""A compacted topic's meaning: the last record for each id or name, whether or not compaction has run.

Compaction keeps the last record under each key's bytes, whatever it holds. Where that would change the meaning, or
keep a deleted text, the ledger lists the id as unsettled, and the trainer restates it: it writes the id's present
state to the topic.
"""

from collections.abc import Callable, MutableMapping
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

from tagstream.errors import InputError
from tagstream.events import CatalogueEntry, Decision
from tagstream.tags.catalogue import tag_key
from tagstream_services.history.retags import has_text, with_text_of
from tagstream_services.kafka.batches import Unread
from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.keys import read_key

# Marks a null value as the work of `tagstream forget`.
ERASED_HEADER = "tagstream-erased"
# On a restatement: the offset of the last record for that id which its writer had read.
RESTATES_HEADER = "tagstream-restates"

Entry = TypeVar("Entry", Decision, CatalogueEntry)


class Trail(NamedTuple):
    """What the topic holds for one id."""

    # Where the site last wrote to it. A restatement does not count.
    partition: int
    offset: int
    # When anyone last did.
    timestamp: int
    # The keys whose last record has a value. `42` and `{"id": 42}` are one id, and two keys.
    keys: tuple[bytes, ...]


class Ledger(Generic[Entry]):
    def __init__(self, kind: type[Entry], field: str, normalise: Callable[[str], str]) -> None:
        self._kind: type[Entry] = kind
        self._field = field
        self._normalise = normalise
        self.entries: MutableMapping[str, Entry] = {}  # in the order of their last records
        self.deleted: dict[str, bool] = {}  # whether the last record is marked as an erasure
        self.erased: set[str] = set()
        self.trails: dict[str, Trail] = {}
        self.unsettled: set[str] = set()
        # By partition, the offset that comes next.
        self.positions: dict[int, int] = {}

    def apply(self, record: Record) -> None:
        """Raises `InputError` for a record that can never succeed, which changes no entry."""
        self.positions[record.partition] = record.offset + 1
        if record.value is None:
            self._delete(record)
            return
        try:
            name, entry = self._read(record)
            if self._follow(name, record):
                self._put(name, entry, record)
        except InputError:
            self._pass_over(record)
            raise

    def _read(self, record: Record) -> tuple[str, Entry]:
        if isinstance(record.value, Unread):
            raise InputError(record.value.why)
        entry = self._kind.parse(record.value)
        own = getattr(entry, self._field)
        name = self._normalise(own)
        # Compaction goes by the key, so such a record could be lost to another's, and never be deleted.
        if record.key not in (None, own.encode()) and self._named_by(record) != name:
            raise InputError(f"the key is not the record's {self._field}")
        return name, entry

    def _named_by(self, record: Record) -> str:
        """A key is taken as it stands if it is known so, since an id may itself look like JSON."""
        if record.key is None:
            raise InputError("a null value needs a key, to say what it deletes")
        with suppress(UnicodeDecodeError):
            literal = self._normalise(record.key.decode())
            if literal in self.trails or _is_erasure(record):
                return literal
        return self._normalise(read_key(record.key, self._field))

    def _put(self, name: str, entry: Entry, record: Record) -> None:
        self.entries.pop(name, None)
        self.deleted.pop(name, None)
        self.entries[name] = entry
        self.unsettled.discard(name)

    def _delete(self, record: Record) -> None:
        name = self._named_by(record)
        if not self._follow(name, record):
            return
        self._remove(name)
        still_erased = _restated_offset(record) is not None and self.deleted.get(name, False)
        self.deleted[name] = _is_erasure(record) or still_erased
        if self.deleted[name]:
            self.erased.add(name)
        if self.trails[name].keys:
            self.unsettled.add(name)
        else:
            self.unsettled.discard(name)

    def _remove(self, name: str) -> None:
        self.entries.pop(name, None)

    def _pass_over(self, record: Record) -> None:
        """Compaction would put a bad record in the place of the good one before it."""
        with suppress(InputError):
            name = self._named_by(record)
            self._follow(name, record)
            if name in self.entries or name in self.deleted:
                self.unsettled.add(name)

    def _follow(self, name: str, record: Record) -> bool:
        """Adds to the trail. False for a restatement that a record of the site's overtook, which counts for nothing."""
        trail, restated = self.trails.get(name), _restated_offset(record)
        keys = tuple(key for key in (trail.keys if trail else ()) if key != record.key)
        if record.key is not None and record.value is not None:
            keys += (record.key,)
        if trail and restated is not None and trail.partition == record.partition and restated < trail.offset:
            self.trails[name] = trail._replace(keys=keys)
            self.unsettled.add(name)
            return False
        offset = record.offset if restated is None else restated
        self.trails[name] = Trail(record.partition, offset, record.timestamp, keys)
        return True


class Retag(NamedTuple):
    decision: Decision
    record: Record


class DecisionLedger(Ledger[Decision]):
    """A decision with no text is a retag: the id's earlier text, with new tags."""

    def __init__(self, entries: MutableMapping[str, Decision] | None = None) -> None:
        """`entries` is an empty mapping to keep them in, other than memory."""
        super().__init__(Decision, "id", str)
        if entries is not None:
            self.entries = entries
        # Those whose earlier text is not in the topic.
        self.without_text: dict[str, Retag] = {}

    def lend_text(self, earlier: Decision) -> None:
        """Complete the retag of this id, if there is one, from a decision that was kept elsewhere."""
        if has_text(earlier) and (retag := self.without_text.pop(earlier.id, None)):
            self.entries[earlier.id] = with_text_of(earlier, retag.decision)
            self.unsettled.add(earlier.id)

    def _put(self, name: str, entry: Decision, record: Record) -> None:
        if has_text(entry):
            self.without_text.pop(name, None)
            super()._put(name, entry, record)
        elif name in self.entries:
            super()._put(name, with_text_of(self.entries[name], entry), record)
            self.unsettled.add(name)
        elif name in self.deleted:
            raise InputError("has no text, and its question was deleted")
        else:
            self.without_text[name] = Retag(entry, record)

    def _remove(self, name: str) -> None:
        super()._remove(name)
        self.without_text.pop(name, None)


def _is_erasure(record: Record) -> bool:
    return any(name == ERASED_HEADER for name, _ in record.headers)


def _restated_offset(record: Record) -> int | None:
    value = dict(record.headers).get(RESTATES_HEADER)
    return int(value) if value and value.isdigit() and len(value) < 20 else None


def catalogue_ledger() -> Ledger[CatalogueEntry]:
    return Ledger(CatalogueEntry, "name", tag_key)
