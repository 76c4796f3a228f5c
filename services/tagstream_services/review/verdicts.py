"""A moderator's verdict, and what it makes of a decision or of the catalogue."""

import hashlib
import json
from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from tagstream.events import TAG_LISTS, CatalogueEntry, Decision, Event, Id, TagName
from tagstream.tags.catalogue import Catalogue, tag_key

Kind = Literal["untagged", "mistake", "omission", "unconfirmed", "merge", "new"]
Answer = Literal["accept", "reject", "undo"]
PROPOSALS = ("merge", "new")

# Which of a decision's lists hold the tag after each answer. An applied tag that was removed stays among `auto_tags`,
# which is how the trainer knows that it was applied.
_MISSING: dict[Answer, set[str]] = {"accept": {"tags"}, "reject": {"rejected_tags"}, "undo": set()}
_LISTS_AFTER: dict[str, dict[Answer, set[str]]] = {
    "untagged": _MISSING,
    "omission": _MISSING,
    "mistake": {"accept": {"rejected_tags"}, "reject": {"tags"}, "undo": {"tags"}},
    "unconfirmed": {"accept": {"tags"}, "reject": {"auto_tags", "rejected_tags"}, "undo": {"tags", "auto_tags"}},
}


class Subject(Event):
    kind: Kind
    id: Id | None = Field(None, description="The question's. A `merge` or a `new` has none.")
    tag: TagName
    into: TagName | None = Field(None, description="For a `merge`, the tag that stays.")

    def key(self) -> str:
        """A question's tag has one verdict, whatever the kind."""
        about = [self.kind, tag_key(self.into or "")] if self.kind in PROPOSALS else ["question", self.id]
        return json.dumps([*about, tag_key(self.tag)], ensure_ascii=False)


class Verdict(Subject):
    """An answer to an item of the queue."""

    answer: Answer = Field(description="`accept` does what the item proposes, and `undo` takes either answer back.")
    seen: str = Field("", max_length=100, description="The question's `seen`, as it was shown.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.id is None) != (self.kind in PROPOSALS) or (self.into is None) == (self.kind == "merge"):
            raise ValueError("a merge has `into`, a new tag has neither `into` nor `id`, and the other kinds have `id`")
        return self


class Decided(Subject):
    """A verdict, as the site is told of it."""

    answer: Answer
    carries: bool | None = Field(description="Whether the question should now carry the tag; null for a proposal.")
    decided_at: datetime


def carries(verdict: Verdict) -> bool | None:
    return None if verdict.kind in PROPOSALS else "tags" in _LISTS_AFTER[verdict.kind][verdict.answer]


def fingerprint(decision: Decision) -> str:
    """Of all that a moderator judges by."""
    lists = [sorted(getattr(decision, name)) for name in TAG_LISTS]
    return hashlib.sha256(json.dumps([decision.title, decision.body, lists]).encode()).hexdigest()[:24]


def decided(decision: Decision, verdict: Verdict, catalogue: Catalogue) -> Decision:
    """Raises `InputError` if it would have too many tags."""
    key, lists = catalogue.resolve(verdict.tag), {}
    for name in TAG_LISTS:
        tags = getattr(decision, name)
        others = [tag for tag in tags if catalogue.resolve(tag) != key]
        if name in _LISTS_AFTER[verdict.kind][verdict.answer]:
            lists[name] = tags if len(others) < len(tags) else [*tags, verdict.tag]
        else:
            lists[name] = others
    return Decision.parse(dict(decision) | lists)


def entry_after(verdict: Verdict, catalogue: Catalogue) -> tuple[str, CatalogueEntry | None]:
    """For a proposal that is accepted, or whose acceptance is undone: the tag's name, and its entry if it keeps one."""
    name = verdict.into or verdict.tag
    entry = catalogue.entries.get(tag_key(name)) or CatalogueEntry(name=name)
    if verdict.kind == "merge":
        synonyms = [synonym for synonym in entry.synonyms if tag_key(synonym) != tag_key(verdict.tag)]
        synonyms += [verdict.tag] if verdict.answer == "accept" else []
        return entry.name, CatalogueEntry.parse(dict(entry) | {"synonyms": synonyms})
    # What someone has written of the new tag since is not ours to take back.
    is_bare = not entry.model_dump(exclude_defaults=True).keys() - {"name"}
    return entry.name, None if verdict.answer == "undo" and is_bare else entry
