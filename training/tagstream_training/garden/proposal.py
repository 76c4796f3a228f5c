"""A proposed change to the vocabulary."""

from typing import Literal

from pydantic import Field

from tagstream.events import Event, Question

EXAMPLES = 3


class Example(Event):
    id: str | None
    title: str = ""
    tags: list[str] = Field([])

    @classmethod
    def of(cls, question: Question) -> "Example":
        return cls(id=question.id, title=question.title, tags=question.tags)


class Proposal(Event):
    kind: Literal["merge", "new"]
    name: str
    into: str | None = Field(None, description="For a merge, the tag that stays.")
    score: float = Field(description="From 0 to 1. It orders the proposals of a kind, and is no probability.")
    evidence: str
    examples: list[Example]
