"""The JSON that only HTTP uses. Questions and suggestions are the events of the stream."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from tagstream import limits
from tagstream.events import CatalogueEntry, Decision, Event, Question, Suggestion
from tagstream.tags.vocabulary import TagInfo


class Questions(Event):
    questions: list[Question] = Field(max_length=limits.MAX_REQUEST_QUESTIONS, fail_fast=True)


class Suggestions(Event):
    suggestions: list[Suggestion] = Field(description="One for each question, in the same order.")


class Decisions(Event):
    decisions: list[Decision] = Field(max_length=limits.MAX_REQUEST_RECORDS, fail_fast=True)


class Entries(Event):
    entries: list[CatalogueEntry] = Field(max_length=limits.MAX_REQUEST_RECORDS, fail_fast=True)


class Accepted(BaseModel):
    accepted: int = Field(description="How many records are now safe from a crash.")


class LastRun(BaseModel):
    finished_at: datetime
    outcome: str
    message: str
    version: str | None


class Training(BaseModel):
    state: Literal["idle", "waiting", "training"] = Field(description="`waiting` is for its turn.")
    progress: str = Field(description="What a training last reported.")
    last_run: LastRun | None


class Companion(BaseModel):
    name: str
    questions: int = Field(description="How many training questions carry both tags.")


@dataclass(frozen=True)
class TagDetails(TagInfo):
    companions: list[Companion]


class FoundTags(BaseModel):
    tags: list[TagInfo]


class ModelDetails(BaseModel):
    version: str
    created_at: datetime
    preset: str
    encoder: str
    provider: str = Field(description="The ONNX Runtime provider that runs it.")
    questions: int = Field(description="How many it was trained on.")
    tags: int = Field(description="How many it can suggest under today's catalogue.")
    facets: int
    max_tags: int = Field(description="The site's limit a question, which `auto_apply` keeps to.")
    target_precision: float
    auto_threshold: float | None = Field(description="The lowest score that is applied; null if none is safe.")
    validation: dict[str, float] = Field(description="Figures on questions held out during training.")


class Problem(BaseModel):
    detail: str = Field(description="What is wrong. It never quotes the request.")
    fields: list[str] = Field([], description="With 422: the bad fields, as in `questions.3.top_k`.")
