"""What a method learns from, and what it is asked."""

from collections.abc import Iterable
from functools import cached_property

from pydantic import BaseModel

from tagstream.compute.sparse import Sparse, indicator
from tagstream.events import CatalogueEntry, Decision, Question


class Probe(BaseModel, frozen=True):
    """Questions with only the tags that a method may see, and for each the tags to find."""

    questions: list[Question]
    truth: list[list[str]]

    @classmethod
    def of(cls, cases: Iterable[tuple[Question, list[str], list[str]]]) -> "Probe":
        """From each question, the tags given with it and those to find. One with none to find is left out."""
        kept = [(question, given, wanted) for question, given, wanted in cases if wanted]
        return cls(
            questions=[Question(**question.model_dump(exclude={"tags"}), tags=given) for question, given, _ in kept],
            truth=[wanted for *_, wanted in kept],
        )


class Task(BaseModel, frozen=True):
    site: str
    split: str
    tags: list[CatalogueEntry]
    train: list[Decision]
    validation: Probe
    # "test" is the comparison's; the others serve one study each.
    probes: dict[str, Probe]

    @cached_property
    def names(self) -> list[str]:
        return [tag.name for tag in self.tags]

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @cached_property
    def labels(self) -> Sparse:
        return self.marked(question.tags for question in self.train)

    def marked(self, tags: Iterable[Iterable[str]]) -> Sparse:
        return indicator([[self.columns[name] for name in row] for row in tags], len(self.tags))
