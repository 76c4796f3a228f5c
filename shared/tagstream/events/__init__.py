"""The JSON objects that a site and tagstream exchange, in topics, files and HTTP bodies."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
)
from pydantic_core import to_json

from tagstream import limits
from tagstream.errors import InputError
from tagstream.events.dates import parse_date
from tagstream.events.surrogates import mend_json, mend_text
from tagstream.events.values import is_missing, is_null, user_id


def _number_as_text(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("is not a finite number")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (int, float) else value


def _integer_as_text(value: object) -> object:
    # A float has already lost its spelling: 3.10 would become the tag 3.1.
    return str(value) if type(value) is int else value


def _null_as(default: object) -> BeforeValidator:
    return BeforeValidator(lambda value: default if is_null(value) else value)


def _date(value: object) -> datetime | None:
    return None if is_missing(value) else parse_date(value)


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("is out of range") from None


def _small(value: JsonValue) -> JsonValue:
    level = [value]
    for _ in range(limits.MAX_CONTEXT_DEPTH + 1):
        nested = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [child for children in nested for child in children]
        if not level:
            break
    else:
        raise ValueError(f"is nested more than {limits.MAX_CONTEXT_DEPTH} deep")
    if len(to_json(value)) > limits.MAX_CONTEXT_BYTES:
        raise ValueError(f"is larger than {limits.MAX_CONTEXT_BYTES} bytes")
    return value


_IdText = Annotated[str, StringConstraints(min_length=1, max_length=limits.MAX_ID_CHARS)]
_TagText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.MAX_TAG_CHARS)]
_TopK = Annotated[int, Field(ge=1, le=limits.MAX_TOP_K)]
Id = Annotated[_IdText, BeforeValidator(_number_as_text, json_schema_input_type=_IdText | int)]
TagName = Annotated[_TagText, BeforeValidator(_integer_as_text, json_schema_input_type=_TagText | int)]
_AllowedTags = Annotated[list[TagName], Field(max_length=limits.MAX_ALLOWED_TAGS)]
Tags = Annotated[list[TagName], Field(max_length=limits.MAX_TAGS), _null_as([])]
Text = Annotated[str, StringConstraints(min_length=0), _null_as(""), BeforeValidator(mend_text)]
OptionalId = Annotated[Id | None, BeforeValidator(lambda value: None if value == "" or is_null(value) else value)]
Author = Annotated[OptionalId, BeforeValidator(user_id, json_schema_input_type=OptionalId | dict[str, Any])]
Date = Annotated[
    Annotated[datetime, AfterValidator(_in_utc)] | None,
    BeforeValidator(_date, json_schema_input_type=str | float | None),
]
_RelatedCount = Annotated[int, Field(ge=0, le=limits.MAX_TOP_K)] | None
# A site's own record may have a list of links under this name.
_Related = Annotated[
    _RelatedCount,
    BeforeValidator(
        lambda value: None if is_null(value) or isinstance(value, list | dict) else value,
        json_schema_input_type=_RelatedCount | list[Any] | dict[str, Any],
    ),
]
_Ignored = Annotated[None, BeforeValidator(lambda _: None, json_schema_input_type=Any)]
Echoed = Annotated[JsonValue, AfterValidator(_small)]


def describe(error: ValidationError) -> str:
    """Name the first bad fields, and never their values: those are users' text."""
    problems = error.errors(include_url=False, include_input=False)[:3]
    return "; ".join(f"{'.'.join(map(str, p['loc'][:2])) or 'record'}: {p['msg']}" for p in problems)


class Event(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", hide_input_in_errors=True)

    @classmethod
    def parse(cls, source: bytes | str | Mapping[str, Any]) -> Self:
        """Read JSON text or a mapping, or raise `InputError`."""
        try:
            return cls.from_json(source) if isinstance(source, bytes | str) else cls.model_validate(source)
        except ValidationError as error:
            inputs = (problem["input"] for problem in error.errors() if problem["type"] == "missing")
            if any(isinstance(value, dict) and value.keys() == {"schema", "payload"} for value in inputs):
                raise InputError(
                    "it is in Kafka Connect's envelope: set value.converter.schemas.enable=false"
                ) from None
            raise InputError(describe(error)) from None

    @classmethod
    def from_json(cls, text: bytes | str) -> Self:
        """Raises pydantic's `ValidationError`."""
        if isinstance(text, str):
            text = str(mend_text(text)).encode(errors="surrogateescape")
        return cls.model_validate_json(mend_json(text))

    def to_json(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self, exclude_defaults=True)


class Question(Event):
    """A new or edited question."""

    id: Id | None = Field(None, description="Required, except over HTTP and in Python.")
    title: Text = ""
    body: Text = Field("", description="HTML, Markdown or plain text.")
    tags: Tags = Field([], description="Already given: used as evidence, never suggested.")
    rejected_tags: Tags = Field([], description="Removed by a person: never suggested.")
    allowed_tags: Annotated[_AllowedTags | None, _null_as(None)] = Field(None, description="Choose only among these.")
    top_k: Annotated[_TopK | None, _null_as(None)] = Field(None, description="Five by default.")
    related: _Related = Field(None, description="How many earlier questions like it to return; none by default.")
    author: Author = None
    created_at: Date = Field(None, description="ISO 8601, or an epoch in seconds to nanoseconds.")
    revision: Echoed = Field(None, description="Echoed, so that a stale suggestion can be dropped.")
    context: Echoed = Field(None, description="Any JSON up to 4 KB, echoed.")


class Decision(Question):
    """A question with the tags that the site settled on."""

    id: Id
    tags: Annotated[list[TagName], Field(max_length=limits.MAX_TAGS)] = Field(description="The final tags.")
    related: _Ignored = Field(None, description="Ignored.")
    auto_tags: Tags = Field([], description="Applied unreviewed: they count as neither right nor wrong.")
    suggested_tags: Tags = Field([], description="What the site showed.")
    model_version: OptionalId = Field(None, description="The model that suggested them.")


# The fields of a decision that say what became of a tag.
TAG_LISTS = ("tags", "auto_tags", "rejected_tags")


class CatalogueEntry(Event):
    """What a site says of one tag."""

    name: TagName
    description: Text = ""
    parents: Tags = []
    synonyms: Annotated[list[TagName], Field(max_length=limits.MAX_SYNONYMS), _null_as([])] = Field(
        [], description="Other names, old ones included, that now mean this tag."
    )
    blocked: Annotated[bool, _null_as(False)] = False
    auto_apply: Annotated[bool, _null_as(True)] = Field(True, description="If false, it is only ever suggested.")
    group: OptionalId = Field(None, description="Shared by tags that exclude one another: at most one is applied.")


class Reasons(Event):
    """What counted most for a suggested tag."""

    words: list[str] = Field([], description="The question's own words.")
    phrases: list[str] = Field([], description="The parts of the question in which they stand, the most telling first.")
    given_tags: list[str] = Field([], description="Given tags that it often goes with.")
    similar_questions: list[str] = Field([], description="Ids of similar questions that carry it.")
    author_questions: int = Field(0, description="How many of the author's earlier questions carry it.")
    facet: int | None = Field(None, description="The TRMFG facet that matched it best, from 0.")
    facet_tags: list[str] = Field([], description="The best tags that this facet found, which say what it is about.")

    def own(self) -> "Reasons":
        """Without what comes from other people's questions."""
        return self.model_copy(update={"similar_questions": [], "author_questions": 0})


class SuggestedTag(Event):
    name: str
    score: float = Field(ge=0, le=1, description="The probability that the question should carry this tag.")
    auto_apply: bool = Field(description="Safe to apply unreviewed, at the target precision.")
    reasons: Reasons | None = None


class RelatedQuestion(Event):
    id: str
    score: float = Field(ge=0, le=1, description="How far it stands out from the history. It is no probability.")


Reason = Literal["no_content", "invalid", "failed"]


class Suggestion(Event):
    """The answer to a question."""

    id: str | None = None
    tags: list[SuggestedTag] = Field(description="Best first.")
    model_version: str
    related: list[RelatedQuestion] = Field([], description="Earlier questions like it, best first, if it asked.")
    doubtful_tags: list[str] = Field([], description="Given tags that the text does not support.")
    off_topic: bool = Field(False, description="The question is unlike the site's, so no tag is applied.")
    reason: Reason | None = Field(None, description="Why there are no tags.")
    revision: JsonValue = None
    context: JsonValue = None

    @classmethod
    def answering(cls, question: Question, model_version: str, **fields: Any) -> Self:
        echoed = {"id": question.id, "revision": question.revision, "context": question.context}
        return cls(**{"tags": [], "model_version": model_version} | echoed | fields)
