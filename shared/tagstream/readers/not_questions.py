"""Rows that stand among questions and are something else."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tagstream.events.values import is_missing
from tagstream.readers.table import Skipped

Cells = Mapping[str, Any]

# Dumps since 2025 end with a question and an answer that were never posted.
PLACEHOLDER_IDS = {"1000000001", "1000000010"}
TOTALS = {"total", "totals", "grand total", "sum"}
_NO = {"0", "false", "f", "no", "n"}
# What a column that may not be null has for no date.
_NO_DATES = ("0000-00-00", "0001-01-01", "1970-01-01")
_OF_A_QUESTION = re.compile("question|post|topic|thread|issue|ticket|discussion")
DELETED, PRIVATE = Skipped("deleted posts"), Skipped("private messages")
REPLIES, PULL_REQUESTS = Skipped("replies"), Skipped("pull requests")


def _word(cell: Any) -> str:
    return "" if is_missing(cell) else str(cell).strip().removesuffix(".0").casefold()


def _is_set(cell: Any) -> bool:
    """A flag, a date or an object. Parquet gives an absent object as one whose values are all null."""
    if isinstance(cell, dict):
        return any(value is not None for value in cell.values()) or len(cell) < 2
    return _word(cell) not in ("", *_NO) and not _word(cell).startswith(_NO_DATES)


def _is_an_answer(parent: Any, cells: Cells) -> bool:
    return _is_set(parent) and is_missing(cells.get("title")) and is_missing(cells.get("tags") or None)


class Sign(NamedTuple):
    field: str
    holds: Callable[[Any, Cells], bool]  # given that field's cell, and all of them
    skipped: Skipped
    # Whether a sound export may consist mostly of these.
    is_common: bool = False


# The first that holds counts: a deleted reply is a reply, and does not delete its question.
SIGNS = (
    Sign("post_type_id", lambda cell, _: _word(cell) == "2", Skipped("answers"), True),
    Sign("post_type_id", lambda cell, _: _word(cell) not in ("", "1"), Skipped("tag wikis and the like"), True),
    Sign("parent_id", _is_an_answer, Skipped("answers"), True),
    Sign("typename", lambda cell, _: _word(cell) == "answer", Skipped("answers"), True),
    Sign("post_number", lambda cell, _: _word(cell) not in ("", "1"), REPLIES, True),
    Sign("pull_request", lambda cell, _: _is_set(cell), PULL_REQUESTS),
    Sign("typename", lambda cell, _: _word(cell) in ("pullrequest", "mergerequest"), PULL_REQUESTS),
    Sign("archetype", lambda cell, _: _word(cell) == "private_message", PRIVATE),
    Sign("deletion_date", lambda cell, _: _is_set(cell), DELETED),
    Sign("is_deleted", lambda cell, _: _is_set(cell), DELETED),
    Sign("status", lambda cell, _: _word(cell) == "deleted", DELETED),
    Sign("post_type_id", lambda _, cells: str(cells.get("id")) in PLACEHOLDER_IDS, Skipped("placeholder posts"), True),
)


def sign_in(cells: Cells) -> Sign | None:
    """What shows that a row is no live question."""
    return next((sign for sign in SIGNS if sign.field in cells and sign.holds(cells[sign.field], cells)), None)


def links_a_question(link: Cells) -> bool:
    """Whether a row of a join table is not of a user or the like, whose id may be a question's too."""
    kind = _word(link.get("question_type"))
    return not kind or bool(_OF_A_QUESTION.search(kind))


def is_decoration(values: Cells) -> bool:
    """Spreadsheets have rows with a sum or a unit in them, and no text, tags or real id."""
    is_total = str(values.get("id")).rstrip(":").casefold() in TOTALS
    return not (values.get("title") or values.get("body")) and (is_total or not (values.get("tags") or "id" in values))
