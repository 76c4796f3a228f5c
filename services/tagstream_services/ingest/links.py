"""A copy of the site's join table and table of tags. The site's topics expire, so it is kept in one of ours."""

from tagstream.events import Event, Id, TagName
from tagstream_services.history.disk_map import scratch_database

LINK_KEY, TAG_KEY = "link ", "tag "


class Link(Event):
    """A row of the join table. It has the tag's name, or its id."""

    question_id: Id
    tag: TagName | None = None
    tag_id: Id | None = None


class Tag(Event):
    id: Id
    name: TagName


class Links:
    def __init__(self) -> None:
        self._sql = scratch_database().execute
        self._sql("CREATE TABLE links (key TEXT PRIMARY KEY, question_id TEXT, tag TEXT, tag_id TEXT)")
        self._sql("CREATE INDEX by_question ON links (question_id)")
        self._sql("CREATE INDEX by_tag ON links (tag_id)")
        self.names: dict[str, str] = {}  # by the tag's id

    def apply(self, key: str, value: bytes | None) -> None:
        """A record of the topic. Raises `InputError` for one that something else put there."""
        if value is None:
            self._sql("DELETE FROM links WHERE key = ?", [key])
        elif key.startswith(TAG_KEY):
            tag = Tag.parse(value)
            self.names[tag.id] = tag.name
        else:
            link = Link.parse(value)
            self._sql("REPLACE INTO links VALUES (?, ?, ?, ?)", [key, link.question_id, link.tag, link.tag_id])

    def get(self, key: str) -> Link | None:
        for question_id, tag, tag_id in self._sql("SELECT question_id, tag, tag_id FROM links WHERE key = ?", [key]):
            return Link(question_id=question_id, tag=tag, tag_id=tag_id)
        return None

    def name_of(self, link: Link) -> str | None:
        """None until the tag's own row has come."""
        return link.tag or self.names.get(link.tag_id or "")

    def tags_of(self, question_id: str, but_for: str = "") -> list[str]:
        """`but_for` is the key of a row to leave out."""
        query = "SELECT tag, tag_id FROM links WHERE question_id = ? AND key != ? ORDER BY rowid"
        names = (tag or self.names.get(tag_id) for tag, tag_id in self._sql(query, [question_id, but_for]))
        return list(dict.fromkeys(name for name in names if name))

    def questions_with(self, tag_id: str) -> list[str]:
        return [found for (found,) in self._sql("SELECT DISTINCT question_id FROM links WHERE tag_id = ?", [tag_id])]
