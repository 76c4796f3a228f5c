"""The queue as a moderator is shown it: less what has been answered, and with each question as it now stands."""

from collections.abc import Iterator, Mapping, Set

from pydantic import BaseModel, Field

from tagstream.events import Decision
from tagstream.tags.catalogue import Catalogue, tag_key
from tagstream.text.cleaning import clean
from tagstream_services.review.verdicts import Subject, fingerprint
from tagstream_services.store.queue import Queue
from tagstream_training.evaluation.findings import kind_now
from tagstream_training.garden.proposal import Example

EXCERPT_CHARS = 1500


class Shown(BaseModel):
    id: str
    title: str
    body: str = Field(description="Its start, as plain text.")
    tags: list[str]
    auto_tags: list[str]
    seen: str = Field(description="Send it with a verdict, which is refused if the question has changed.")

    @classmethod
    def of(cls, decision: Decision) -> "Shown":
        cleaned = clean(decision)
        body = cleaned.body[:EXCERPT_CHARS] + "…" * (len(cleaned.body) > EXCERPT_CHARS)
        tags = {"tags": decision.tags, "auto_tags": decision.auto_tags}
        return cls(id=decision.id, title=cleaned.title, body=body, seen=fingerprint(decision), **tags)


class Item(Subject):
    score: float = Field(description="For a question, the probability that it should carry the tag.")
    question: Shown | None = None
    evidence: str = Field("", description="For a proposal.")
    examples: list[Example] = Field([], description="For a proposal.")


def open_items(
    queue: Queue, decisions: Mapping[str, Decision], catalogue: Catalogue, answered: Set[str]
) -> Iterator[Item]:
    """In the queue's order, and still without their texts."""
    for found in queue.findings:
        if kind := kind_now(found, decisions.get(found.id or ""), catalogue):
            item = Item(kind=kind, id=found.id, tag=found.tag, score=found.score)
            # An accepted tag is a person's, and a tag that was applied again is unconfirmed again.
            if item.key() not in answered or kind == "unconfirmed":
                yield item
    for proposal in queue.proposals:
        facts = {"score": proposal.score, "evidence": proposal.evidence, "examples": proposal.examples}
        item = Item.parse({"kind": proposal.kind, "tag": proposal.name, "into": proposal.into} | facts)
        # The evidence was of each tag by itself, so it lapses when either is merged into any other.
        is_merged = any(catalogue.resolve(name) != tag_key(name) for name in (proposal.name, proposal.into or ""))
        is_created = proposal.kind == "new" and tag_key(proposal.name) in catalogue.entries
        if not (is_merged or is_created or item.key() in answered):
            yield item


def with_texts(item: Item, decisions: Mapping[str, Decision]) -> Item:
    """A question that has been deleted since is no example."""
    examples = [Example.of(clean(known)) for one in item.examples if (known := decisions.get(one.id or ""))]
    question = Shown.of(decisions[item.id]) if item.id else None
    return item.model_copy(update={"question": question, "examples": examples})
