"""Telling the tags that the site applied on our advice from those that a person gave."""

from typing import NamedTuple

from tagstream import limits
from tagstream.events import Decision, Event, Suggestion
from tagstream.tags.catalogue import tag_key

COMMITTED = "committed_at_ms"
# The site's producer and the broker each stamp records by their own clock.
CLOCK_SKEW_MS = 5000


class Moment(NamedTuple):
    in_kafka_ms: int
    # By the database's clock, where that is known. The changes of one transaction share it.
    committed_at_ms: int | None = None

    def may_follow(self, suggested: "Moment") -> bool:
        """Whether the site can have read that suggestion by now."""
        if self.committed_at_ms and self.committed_at_ms == suggested.committed_at_ms:
            return False
        return self.in_kafka_ms >= suggested.in_kafka_ms - CLOCK_SKEW_MS


class Suggested(Event):
    """What a question's suggestions have said."""

    # Each tag that was marked `auto_apply`, by its `tag_key`, and when it first was.
    to_apply: dict[str, Moment]
    # These are of the first one, which saw the question before any of our tags.
    tags: list[str]
    model_version: str
    moment: Moment


def with_suggestion(earlier: Suggested | None, suggestion: Suggestion, timestamp: int) -> Suggested:
    moment = Moment(timestamp, committed_in(suggestion.context))
    to_apply = {tag_key(tag.name): moment for tag in suggestion.tags if tag.auto_apply}
    if earlier:
        return earlier.model_copy(update={"to_apply": to_apply | earlier.to_apply})
    names = [tag.name for tag in suggestion.tags]
    return Suggested(to_apply=to_apply, tags=names, model_version=suggestion.model_version, moment=moment)


def committed_in(context: object) -> int | None:
    committed = context.get(COMMITTED) if isinstance(context, dict) else None
    return committed if isinstance(committed, int) else None


def attributed(
    decision: Decision, earlier: Decision | None, suggested: Suggested | None, moment: Moment, write_back: bool
) -> Decision:
    """With our tags in `auto_tags`, and those of them that are gone in `rejected_tags`.

    A tag that was ours stays ours if it is removed and comes back. So the result is the same when changes repeat, and
    for a site that saves tags by deleting them all and inserting them again.
    """
    before = {tag_key(tag) for tag in earlier.tags} if earlier else set()
    now = {tag_key(tag): tag for tag in decision.tags}
    ours = [*decision.auto_tags, *decision.rejected_tags]
    facts: dict[str, object] = {}
    if suggested and now.keys() != before:
        offers = {key: offered for key, offered in suggested.to_apply.items() if write_back and key not in before}
        ours += [tag for key, tag in now.items() if key in offers and moment.may_follow(offers[key])]
        if moment.may_follow(suggested.moment) and not decision.suggested_tags:
            facts = {"suggested_tags": suggested.tags, "model_version": suggested.model_version}
    by_key = {tag_key(tag): tag for tag in ours}
    applied = [tag for key, tag in now.items() if key in by_key]
    rejected = [tag for key, tag in by_key.items() if key not in now][: limits.MAX_TAGS]
    return decision.model_copy(update=facts | {"auto_tags": applied, "rejected_tags": rejected})
