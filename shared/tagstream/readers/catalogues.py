"""Catalogue entries from files: lists of tags, tables of synonyms, and what a dump knows of its tags."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tagstream.errors import InputError
from tagstream.events import CatalogueEntry
from tagstream.events.values import is_missing
from tagstream.readers.columns import Columns
from tagstream.readers.contents import Contents, contents
from tagstream.readers.records import Records
from tagstream.readers.table import Skipped
from tagstream.readers.tally import Tally
from tagstream.readers.unpacking import label
from tagstream.tags.catalogue import merge_entries, tag_key

EXCERPT_POST = "4"


def read_catalogue(
    paths: Iterable[Path | str], *, history_files: Iterable[Path | str] = (), columns: Columns | None = None
) -> list[CatalogueEntry]:
    """One entry a tag. A later file wins in each field that it sets, and `paths` win over dumps in the history."""
    columns = columns or Columns()
    tally = Tally(columns)
    entries: list[CatalogueEntry] = []
    with ExitStack() as scratch:
        files = [scratch.enter_context(contents(Path(path), columns)) for path in history_files]
        histories = list(files)
        for path in map(Path, paths):
            files.append(found := scratch.enter_context(contents(path, columns)))
            # An empty file is an empty catalogue, and Posts.xml has the excerpts of a Tags.xml beside it.
            if not found.catalogue and not any(not r.table.headers or _are_posts(r) for r in found.questions):
                raise InputError(f"{label(path)}: this is no catalogue; name its tags with --column name=HEADER")
        for found in files:
            for records in found.catalogue:
                # A history's join table names only tags that its questions carry.
                if records.table in found.join_tables and any(found is history for history in histories):
                    continue
                entries += _entries(records, _excerpts(records, found, files), tally)
    tally.end()
    return merge_entries(entries)


def _are_posts(records: Records) -> bool:
    return "post_type_id" in records.headers


def _excerpts(tags: Records, own: Contents, files: list[Contents]) -> dict[str, str]:
    """By post id. Ids are a site's own, so the posts of another whole dump are never used."""
    if "excerpt_post_id" not in tags.headers:
        return {}
    tables = own.questions or [records for found in files if not found.catalogue for records in found.questions]
    rows = (row for records in tables if _are_posts(records) for _, row in records if isinstance(row, dict))
    excerpts = (row for row in rows if str(row.get("post_type_id")) == EXCERPT_POST)
    return {str(row.get("id")): row.get("body") or "" for row in excerpts if is_missing(row.get("deletion_date"))}


def _entries(records: Records, excerpts: Mapping[str, str], tally: Tally) -> Iterator[CatalogueEntry]:
    are_synonyms = "source_tag_name" in records.headers
    synonyms: dict[str, list[str]] = {}

    def build(values: dict[str, Any]) -> CatalogueEntry | Skipped:
        if "approval_date" in records.headers and is_missing(values.get("approval_date")):
            return Skipped("synonyms with no approval date")
        if excerpt := excerpts.get(str(values.get("excerpt_post_id")), "").strip():
            values["description"] = excerpt
        if not are_synonyms:
            return CatalogueEntry.parse(values)
        if "source_tag_name" not in values:
            raise InputError(f"{records.headers['source_tag_name']}: is empty")
        # A row for each synonym, so they add up.
        key = tag_key(CatalogueEntry.parse({"name": values.get("name")}).name)
        entry = CatalogueEntry.parse(values | {"synonyms": [*synonyms.get(key, []), values.get("source_tag_name")]})
        synonyms[key] = entry.synonyms
        return entry

    for place, row in records:
        outcome = records.parse(row, build) if isinstance(row, dict) else row
        tally.count(records, place, outcome)
        if isinstance(outcome, CatalogueEntry):
            yield outcome
    unread = [header for header in records.table.headers if header and header not in records.headers.values()]
    # A misspelt `auto_apply` would otherwise pass in silence. A dump's other columns are no mistake.
    if unread and not records.table.dump_root:
        records.table.notes.append(f"not read: {', '.join(unread)} (--column FIELD=HEADER names one)")
    tally.end_table(records, "synonyms" if are_synonyms else "tags")
