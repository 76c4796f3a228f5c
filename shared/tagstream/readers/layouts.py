"""Where well-known products keep a field, when its usual header would mislead or is not there."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tagstream.readers.nesting import plain


class Layout(NamedTuple):
    name: str
    # Headers as `plain` spells them. Each must be there; of `a|b`, either.
    signs: str
    # By field, tried in order and before the usual headers.
    paths: Mapping[str, str]
    # Where a record names its project, if ids start again from 1 in each.
    project: str = ""


GITHUB = Layout(
    "GitHub",
    "number title labels|nodeid|htmlurl|pullrequest",
    {"id": "number", "author": "user.login author.login"},
    "repository_url repository.nameWithOwner repository.url",
)
LAYOUTS = (
    GITHUB,
    Layout(
        "GitLab",
        "iid title",
        {"id": "iid", "tags": "labels label_links", "author": "author.username author_username"},
        "project_id",
    ),
    Layout("GitLab", "issueid title authorusername", {"id": "issue_id", "author": "author_username"}),
    Layout(
        "Jira",
        "summary issuekey|key",
        {"id": "issue_key key", "title": "summary", "author": "reporter_id reporter creator"},
    ),
    Layout(
        "Discourse",
        "poststream title",
        {
            "body": "post_stream.posts.0.raw post_stream.posts.0.cooked",
            "post_number": "post_stream.posts.0.post_number",
        },
    ),
    Layout("Discourse", "posters title", {"author": "posters.0.user_id"}),
    Layout("Discourse", "postnumber topicid", {"id": "topic_id"}),
    # A table of answers, in any product.
    Layout("", "id questionid", {"parent_id": "question_id"}),
)
NO_LAYOUT = Layout("", "", {})


def layout_of(headers: Iterable[str]) -> Layout:
    present = set(map(plain, headers))
    for layout in LAYOUTS:
        if all(present.intersection(sign.split("|")) for sign in layout.signs.split()):
            return layout
    return NO_LAYOUT
