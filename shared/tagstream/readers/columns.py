"""Which column holds which field, and what a user can say about files that do not explain themselves."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tagstream.errors import InputError
from tagstream.readers.layouts import Layout, layout_of
from tagstream.readers.nesting import plain

Aliases = Mapping[str, list[str]]


def _aliases(**others: str) -> Aliases:
    return {name: [name.replace("_", ""), *headers.split()] for name, headers in others.items()}


# Each field's usual headers as `plain` spells them, the most trusted first.
QUESTION_FIELDS = _aliases(
    id="questionid postid qid topicid threadid number postlink issuekey issueid ticketid bugid pk",
    title="questiontitle subject headline question postlink topictitle summary",
    body="questionbody bodymarkdown bodyhtml bodytext content text questiontext raw cooked "
    "details description abstract excerpt",
    tags="questiontags tagnames taglist labels keywords topics tag tagname label topictags labelnames subjecturis",
    author="authorid owneruserid ownerid userid owner user username asker userlink reporter requesterid requester",
    created_at="creationdate created createdon createddate createdutc askedat postedat date timestamp createdatutc",
    rejected_tags="",
    allowed_tags="",
    top_k="",
    related="",
    revision="",
    context="",
    auto_tags="",
    suggested_tags="",
    model_version="",
    # These tell a question from other rows.
    post_type_id="",
    parent_id="",
    post_number="",
    pull_request="ispullrequest diffurl headrefname sourcebranch",
    typename="itemtype",
    archetype="topicarchetype",
    deletion_date="deletedat deletedon",
    is_deleted="deleted",
    status="",
)
CATALOGUE_FIELDS = _aliases(
    name="tagname tag targettagname totag",
    description="excerpt tagexcerpt wikiexcerpt",
    parents="parent",
    synonyms="synonym aliases",
    blocked="",
    auto_apply="",
    group="taggroup groups",
    excerpt_post_id="",
    source_tag_name="fromtag",
    approval_date="",
)
# A join table, and the table of the tags that it may refer to by id.
LINK_FIELDS = _aliases(
    question_id="postid qid topicid threadid issueid ticketid taggableid objectid id",
    tag="tagname label labelname name",
    tag_id="labelid",
    # Where one table has the tags of several kinds of thing.
    question_type="taggabletype objecttype",
)
TAG_TABLE_FIELDS = {"tag": LINK_FIELDS["tag"] + ["title"], "tag_id": ["id", *LINK_FIELDS["tag_id"]]}
FIELDS = {**QUESTION_FIELDS, **CATALOGUE_FIELDS}
NUMBERED_TAG = re.compile(r"(?:tag|label)s?\d+(?:name)?")


@dataclass(frozen=True)
class Columns:
    headers: Mapping[str, str] = field(default_factory=dict)  # or paths, by field; an empty one leaves the field out
    tag_separator: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    encoding: str | None = None
    skip_bad_rows: bool = False

    def __post_init__(self) -> None:
        for name in self.headers:
            if name not in (known := [*FIELDS, *LINK_FIELDS]):
                raise InputError(f"--column takes FIELD=HEADER, and {name!r} is none of {', '.join(known)}")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding: {self.encoding!r} is not a text encoding") from None

    def locate(self, headers: Iterable[str], fields: Aliases, layout: Layout | None = None) -> dict[str, str]:
        """The header or path of each field that these headers hold. A layout is told from them, if none is given."""
        return {name: paths[0] for name, paths in self.paths(headers, fields, layout).items()}

    def paths(self, headers: Iterable[str], fields: Aliases, layout: Layout | None = None) -> dict[str, list[str]]:
        """As `locate`, with the others to try where a layout's path leads to nothing."""
        free = {plain(header): header for header in sorted(headers, key=lambda header: header in fields)}
        layout = layout or layout_of(free)
        named = {name: path for name, path in self.headers.items() if name in fields}
        taken = set(map(plain, named.values()))
        found = {}
        for name, aliases in fields.items():
            if named.get(name) == "":
                continue
            known = [path for path in layout.paths.get(name, "").split() if plain(path) not in taken]
            usual = [free[alias] for alias in aliases if alias in free and alias not in taken]
            paths = _present([named[name]] if name in named else [], free) or _present(known, free) + usual[:1]
            if paths:
                # A header says where a field is even when its cell is empty. A path does not.
                last = next((place for place, path in enumerate(paths) if path in free.values()), len(paths))
                found[name] = paths[: last + 1]
        return found

    def recognised(self, headers: Sequence[str]) -> int:
        """How many different fields a row would name, were it the header."""
        return max(len(set(self.locate(headers, fields).values())) for fields in (FIELDS, LINK_FIELDS))

    def kind(self, headers: list[str]) -> Literal["questions", "catalogue"] | None:
        question = self.locate(headers, QUESTION_FIELDS)
        entry = self.locate(headers, CATALOGUE_FIELDS)
        # `description` is a question's body, unless it stands beside a tag's name.
        # So it is with `summary`, unless the tags have a column of their own.
        has_tags = question.get("tags") not in (None, entry.get("name"))
        has_title = "title" in question and (plain(question["title"]) != "summary" or has_tags)
        if "name" in entry and not has_title and question.get("body") in (None, entry.get("description")):
            return "catalogue"
        return "questions" if "title" in question or "body" in question else None


def _present(paths: list[str], headers: Mapping[str, str]) -> list[str]:
    """Those that are one of the headers, or start at one. `headers` go by their `plain` spelling."""
    starting = [path for path in paths if plain(path) in headers or plain(path.partition(".")[0]) in headers]
    return [headers.get(plain(path), path) for path in starting]
