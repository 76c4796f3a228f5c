"""A table's rows as fields with plain values. What one cell cannot tell is decided from its whole column."""

import functools
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from tagstream.errors import InputError
from tagstream.events.dates import parse_date
from tagstream.events.values import is_missing, user_id
from tagstream.readers.cells import as_flag, as_id, as_name, as_text, escaping, has_entity, linked, unescaped
from tagstream.readers.columns import QUESTION_FIELDS, Aliases, Columns
from tagstream.readers.dates import is_day_first
from tagstream.readers.layouts import NO_LAYOUT, Layout, layout_of
from tagstream.readers.nesting import names_in, plain, value_at
from tagstream.readers.table import LEADING_ROWS, Ambiguous, BadCell, Row, Table, Unreadable
from tagstream.readers.tag_columns import tag_columns
from tagstream.readers.tag_lists import SEPARATORS, Spaces, TagStyle, choose_style, plain_names

log = logging.getLogger("tagstream.readers")

T = TypeVar("T")

LISTS = ("tags", "rejected_tags", "allowed_tags", "auto_tags", "suggested_tags", "parents", "synonyms")
_OF_PHRASES = re.compile(".*(?:labels|topics|category|categories|components?)")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class Records:
    def __init__(self, table: Table, fields: Aliases, columns: Columns, layout: Layout | None = None) -> None:
        self.table = table
        self.columns = columns
        are_questions = fields is QUESTION_FIELDS
        self.layout = layout or (layout_of(table.headers) if are_questions else NO_LAYOUT)
        self.headers = columns.locate(table.headers, fields, self.layout)
        # JSON Lines under our own keys are events, and must mean in a file what they mean in a topic.
        self.are_events = table.is_json_lines and all(name == header for name, header in self.headers.items())
        self.tag_columns = tag_columns(table, self.headers, columns) if are_questions else None
        # The first rows that were read, as the file has them.
        self.leading: list[Mapping[str, Any]] = []
        self._links = [name for name, header in self.headers.items() if plain(header) in ("postlink", "userlink")]
        self._paths = functools.lru_cache(256)(lambda keys: list(columns.paths(keys, fields, self.layout).items()))
        has_numbers = self.layout.project and "id" not in columns.headers
        self._project_paths = self.layout.project.split() if has_numbers else []
        self._styles: dict[str, TagStyle] = {}
        self._escaped: dict[str, bool] = {}
        self._convert: dict[str, Callable[[Any], Any]] = {
            name: functools.partial(self._list, name) for name in LISTS
        } | {"created_at": self._date}
        if not (self.are_events and fields.keys() & {"id", "name"}):
            self._convert |= dict.fromkeys(("id", "group", "question_id", "tag_id"), as_id)
            self._convert |= dict.fromkeys(("name", "source_tag_name", "tag"), as_name)
            self._convert |= {"title": self._title, "body": self._body, "description": as_text}
            self._convert |= {"author": lambda cell: as_id(user_id(cell)), "blocked": as_flag, "auto_apply": as_flag}

    @property
    def has_tags(self) -> bool:
        return "tags" in self.headers or self.tag_columns is not None

    def headers_read(self) -> set[str]:
        return {*self.headers.values(), *(self.tag_columns.headers if self.tag_columns else ())}

    def __iter__(self) -> Iterator[Row]:
        """Each row's cells by field, as the file has them."""
        for place, row in self.table.rows():
            if isinstance(row, dict):
                if len(self.leading) < LEADING_ROWS:
                    self.leading.append(row)
                row = self._cells(row)
            yield place, row

    def _cells(self, row: Mapping[str, Any]) -> dict[str, Any] | Unreadable:
        cells = {name: _first_at(row, paths) for name, paths in self._paths(tuple(row))}
        for name in self._links:
            cells[name] = linked(cells.get(name), "title" if name == "title" else "id")
        if "title" in self._links and cells["title"] is None and "body" not in self.headers:
            return Unreadable("its link holds no title; name the column with --column title=HEADER")
        if self.tag_columns:
            cells["tags"] = self.tag_columns.tags(row)
            if isinstance(cells["tags"], BadCell) and not (cells.get("title") or cells.get("body")):
                del cells["tags"]  # a row of units or totals
            elif isinstance(cells["tags"], BadCell):
                return Unreadable(f"tags: {cells['tags']}; name their columns with --column tags=HEADER,HEADER")
        if self._project_paths:
            cells["project"] = _first_at(row, self._project_paths)
        return cells

    def parse(self, cells: Mapping[str, Any], build: Callable[[dict[str, Any]], T]) -> T | Unreadable:
        """What `build` makes of the cells that hold something, or why this row is bad."""
        values = {}
        for name, cell in cells.items():
            if cell is None or cell != cell or (cell == "" and not self.are_events):  # NaN is pandas' None
                continue
            try:
                values[name] = self._convert[name](cell) if name in self._convert else cell
            except BadCell as error:
                return Unreadable(f"{name}: {error}")
        try:
            return build({name: value for name, value in values.items() if value is not None})
        except InputError as error:
            if any(isinstance(cell, str) and _STRAY_BYTE.search(cell) for cell in cells.values()):
                return Unreadable("has bytes of another encoding; name it with --encoding")
            return Unreadable(str(error))

    def _column(self, name: str) -> Iterator[tuple[str, str]]:
        if self.table.is_followed:
            option = {"title": "", "created_at": " --date-order would say."}.get(name, " --tag-separator would say.")
            log.warning(
                "%s: waiting for its end, to tell how the column %s is written.%s", self.table.name, name, option
            )
        return ((place, row[name]) for place, row in self if isinstance(row, dict) and isinstance(row.get(name), str))

    def _decide(self, name: str, decide: Callable[[Iterator[tuple[str, str]]], T]) -> T:
        try:
            return decide(self._column(name))
        except Ambiguous as error:
            where = f"{name}:" if self.table.is_one_record else f"{self.table.name},"
            raise InputError(f"{where} {error}") from None

    def _list(self, name: str, cell: Any) -> Any:
        if isinstance(cell, str):
            cell = self._split(name, cell)
        elif self.are_events:
            return cell
        return [name for name in map(as_name, names_in(cell)) if name not in (None, "")]

    def _split(self, name: str, cell: str) -> list[str]:
        # Choosing a style reads the whole column, and so would wait for a pipe's end.
        undecided = name not in self._styles and self.columns.tag_separator is None
        names = plain_names(cell) if undecided or not cell.strip() else None
        return self._style(name).split(cell) if names is None else names

    def _style(self, name: str) -> TagStyle:
        if name not in self._styles:
            if self.table.dump_root == "posts":
                style = TagStyle(True, " ")
            elif self.columns.tag_separator is not None:
                style = TagStyle(False, self.columns.tag_separator)
            else:
                style = self._decide(name, functools.partial(choose_style, spaces=self._spaces(name)))
                if style.separator and not style.bracketed:
                    self.table.notes.append(f"{name} split at {SEPARATORS.get(style.separator, 'spaces')}")
                elif name == "tags" and not style.bracketed:
                    self.table.notes.append("one tag a cell")
            self._styles[name] = style
        return self._styles[name]

    def _spaces(self, name: str) -> Spaces:
        header = plain(self.headers.get(name, name))
        if header in ("tag", "tagname", "label", "parent", "synonym"):
            return "are in names"
        if name in ("parents", "synonyms") and any(" " in tag.strip() for _, tag in self._column("name")):
            return "are in names"
        if self.table.is_one_record:
            return "are unknown"
        return "may be in names" if _OF_PHRASES.fullmatch(header) else "part tags"

    def _date(self, cell: Any) -> Any:
        try:
            return None if is_missing(cell) else parse_date(cell, lambda: self._day_first)
        except InputError:
            raise
        except ValueError as error:
            raise BadCell(f"{error}, or leave it out with --column created_at=") from None

    @functools.cached_property
    def _day_first(self) -> bool:
        order = self.columns.date_order
        return order == "dmy" if order else self._decide("created_at", is_day_first)

    def _title(self, cell: Any) -> Any:
        title = as_text(cell)
        if not isinstance(title, str):
            return title
        return (unescaped(title) if has_entity(title) and self._is_escaped("title") else title).strip()

    def _body(self, cell: Any) -> Any:
        body = as_text(cell)
        looks_escaped = isinstance(body, str) and "&" in body and escaping(body) > 0
        # Cleaning decodes a body's entities anyway, outside code, so that is not worth waiting for a pipe's end.
        return unescaped(body) if looks_escaped and (self.table.is_followed or self._is_escaped("body")) else body

    def _is_escaped(self, name: str) -> bool:
        """The Stack Exchange API escapes a whole column. In a dump, `What is &amp; for?` means what it says."""
        if self.table.is_verbatim or self.layout.name:
            return False
        if name not in self._escaped:
            self._escaped[name] = sum(escaping(text) for _, text in self._column(name)) >= 0
            if self._escaped[name]:
                self.table.notes.append(f"HTML entities in {'titles' if name == 'title' else 'bodies'} decoded")
        return self._escaped[name]


def _first_at(row: Mapping[str, Any], paths: list[str]) -> Any:
    for path in paths:
        if (value := value_at(row, path)) is not None:
            return value
    return None
