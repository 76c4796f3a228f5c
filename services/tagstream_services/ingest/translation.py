"""From a batch of the site's changes to questions, decisions and tombstones."""

from collections.abc import Mapping
from typing import Any

from tagstream.errors import InputError
from tagstream.events import TAG_LISTS, Decision, Question
from tagstream.readers.table import Skipped
from tagstream.tags.catalogue import tag_key
from tagstream_services.history.sending import as_record
from tagstream_services.ingest.attribution import COMMITTED, Moment, attributed, committed_in
from tagstream_services.ingest.links import LINK_KEY, TAG_KEY, Link, Tag
from tagstream_services.ingest.rows import FULL_ROWS, LinkRow, QuestionRow
from tagstream_services.ingest.settings import IngestSettings
from tagstream_services.ingest.sources import Change
from tagstream_services.ingest.state import State
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.sending import Outgoing
from tagstream_services.kafka.specs import LINKS_TOPIC


class Translation:
    """Each method raises `InputError` for a change that cannot be used.

    Deliver `questions`, then `decisions`, then `links`. Each is worked out from the state that the later ones make, so
    in another order a crash between two would lose the first.
    """

    def __init__(self, state: State, cluster: Cluster, settings: IngestSettings) -> None:
        self._state, self._cluster, self._settings = state, cluster, settings
        # What this batch has decided, which the state shows only once it is delivered.
        self._pending: dict[str, Decision | None] = {}
        self.questions: list[Outgoing] = []
        self.decisions: list[Outgoing] = []
        self.links: list[Outgoing] = []

    def question(self, row: QuestionRow, change: Change, moment: Moment) -> Skipped | None:
        known = self._known(row.id)
        _check_repository(known, change)
        if row.is_deleted:
            # The store may have a question that the topic has not.
            if known or (change.action == "delete" and not self._is_deleted(row.id)):
                self._pending[row.id] = None
                self.decisions.append(Outgoing(self._cluster.topic("decisions"), row.id.encode(), None))
                return None
            return Skipped("deleted or private questions that the history does not have")
        if self._is_overtaken(row.id, known, change):
            return Skipped("changes that a later one, a deletion or an erasure has overtaken")
        if row.lacks_text and not known:
            raise InputError(f"leaves out a text that the history does not have: take a snapshot, or {FULL_ROWS}")
        stated = {name: value for name, value in row.fields.items() if name != "tags" or not self._settings.join_topic}
        earlier = dict(known) if known else {"tags": self._state.links.tags_of(row.id)}
        decision = Decision.parse(earlier | stated | {"id": row.id})
        # Never for a change of tags alone, which is how our own come back.
        asks = change.action == "create" or (change.action == "update" and _text(decision) != _text(known))
        if "context" not in stated:
            decision = _with_context(decision, {**change.context, **_commit_of(moment, asks)})
        # A site that says which tags are ours knows best.
        if "auto_tags" not in stated:
            decision = self._attributed(decision, known, moment)
        self._decide(decision, known, asks)
        return None

    def link(self, row: LinkRow, change: Change, moment: Moment) -> Skipped | None:
        key, links = LINK_KEY + row.key, self._state.links
        new = None if change.action == "delete" else row.link
        old = links.get(key) or (None if new else row.link)
        if new and not (new.tag or self._settings.tags_topic):
            raise InputError("names its tag by id: give the topic of the tags' table as --tags-topic")
        if not (old or new):
            # It may be of something other than a question, or have been handled before a restart.
            return Skipped("deletions of rows that were never seen")
        if old and old != new and links.name_of(old) not in links.tags_of(old.question_id, but_for=key):
            self._retag(old, moment, is_added=False)
        if new:
            self._retag(new, moment, is_added=True)
        self._keep(key, new.to_json() if new else None)
        return None

    def tag(self, tag: Tag) -> None:
        """A tag that is renamed, or whose row comes after its links."""
        old = self._state.links.names.get(tag.id)
        if old == tag.name:
            return
        for known in filter(None, map(self._known, self._state.links.questions_with(tag.id))):
            lists = {name: [tag.name if own == old else own for own in getattr(known, name)] for name in TAG_LISTS}
            lists["tags"] = list(dict.fromkeys([*lists["tags"], tag.name]))
            self._decide(Decision.parse(dict(known) | lists), known, asks=False)
        self._keep(TAG_KEY + tag.id, tag.to_json())

    def _retag(self, link: Link, moment: Moment, is_added: bool) -> None:
        """A question that is still to come takes its tags from the links then."""
        known, name = self._known(link.question_id), self._state.links.name_of(link)
        if not (known and name) or is_added == (tag_key(name) in map(tag_key, known.tags)):
            return
        tags = [*known.tags, name] if is_added else [tag for tag in known.tags if tag_key(tag) != tag_key(name)]
        decision = self._attributed(Decision.parse(dict(known) | {"tags": tags}), known, moment)
        # The asker gave this tag with the question, whose suggestion was made without it.
        asks = is_added and moment.committed_at_ms is not None and moment.committed_at_ms == committed_in(known.context)
        self._decide(decision, known, asks)

    def _attributed(self, decision: Decision, known: Decision | None, moment: Moment) -> Decision:
        return attributed(decision, known, self._state.suggested.get(decision.id), moment, self._settings.write_back)

    def _decide(self, decision: Decision, known: Decision | None, asks: bool) -> None:
        record = as_record(self._cluster.topic("decisions"), decision)
        if asks:
            question = Question.parse({name: getattr(decision, name) for name in Question.model_fields})
            self.questions.append(as_record(self._cluster.topic("questions"), question))
        if not known or dict(decision) != dict(known):
            self._pending[decision.id] = decision
            self.decisions.append(record)

    def _keep(self, key: str, value: bytes | None) -> None:
        self._state.links.apply(key, value)
        self.links.append(Outgoing(self._cluster.topic(LINKS_TOPIC), key.encode(), value))

    def _known(self, question_id: str) -> Decision | None:
        if question_id in self._pending:
            return self._pending[question_id]
        return self._state.decisions.entries.get(question_id)

    def _is_deleted(self, question_id: str) -> bool:
        if question_id in self._pending:
            return self._pending[question_id] is None
        return question_id in self._state.decisions.deleted

    def _is_overtaken(self, question_id: str, known: Decision | None, change: Change) -> bool:
        """Webhooks come in any order, and a row may outlive its question's erasure."""
        if not known and self._state.decisions.deleted.get(question_id):
            return change.action != "create"
        updated = change.context.get("updated_at")
        if updated is None:
            return False
        return self._is_deleted(question_id) or str(updated) < str(_context(known).get("updated_at", ""))


def _text(decision: Decision | None) -> tuple[list[str], list[str]]:
    """Its words. An export and a change may differ in their line ends."""
    return (decision.title.split(), decision.body.split()) if decision else ([], [])


def _context(decision: Decision | None) -> Mapping[str, Any]:
    return decision.context if decision and isinstance(decision.context, dict) else {}


def _with_context(decision: Decision, facts: Mapping[str, Any]) -> Decision:
    return Decision.parse(dict(decision) | {"context": {**_context(decision), **facts}}) if facts else decision


def _commit_of(moment: Moment, asks: bool) -> dict[str, int]:
    return {COMMITTED: moment.committed_at_ms} if asks and moment.committed_at_ms else {}


def _check_repository(known: Decision | None, change: Change) -> None:
    repositories = {_context(known).get("repository_id"), change.context.get("repository_id")}
    if len(repositories - {None}) > 1:
        raise InputError("has the number of another repository's issue: pass --column id=id")
