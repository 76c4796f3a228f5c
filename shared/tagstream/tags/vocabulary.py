"""The tags that a model scores, under today's catalogue. Each is a column of every score matrix."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from tagstream.compute.arrays import Array, unit
from tagstream.encoding.encoder import Encoder
from tagstream.tags.catalogue import Catalogue, tag_key
from tagstream.text.cleaning import clean_description
from tagstream.text.words import digest

PARENTS_WEIGHT = 0.5


class Tag(BaseModel, frozen=True):
    """A node of the tag graph."""

    name: str
    description: str = ""
    parents: list[str] = []  # keys; inferred where the catalogue names none
    examples: int = 0


@dataclass(frozen=True)
class TagInfo:
    """A tag as the site knows it. Its parents and children are the catalogue's, never those that training inferred."""

    name: str
    description: str
    parents: list[str]
    children: list[str]
    synonyms: list[str]
    examples: int


def embed_tags(encoder: Encoder, tags: Sequence[Tag]) -> Array:
    """From name, description and parents. The name counts on its own too, because descriptions begin alike."""
    names = [as_words(tag.name) for tag in tags]
    vectors = encoder.encode([encoder.info.tag_prompt + name for name in names])
    described = [row for row, tag in enumerate(tags) if tag.description]
    vectors[described] += encoder.encode(
        [f"{names[row]}: {clean_description(tags[row].description)}" for row in described]
    )
    children = [row for row, tag in enumerate(tags) if tag.parents]
    vectors[children] += PARENTS_WEIGHT * encoder.encode([as_words(", ".join(tags[row].parents)) for row in children])
    return unit(vectors)


def as_words(name: str) -> str:
    return re.sub(r"[-_\s]+", " ", name)


class Vocabulary:
    """The trained tags keep their columns. Tags added since follow them, and merged tags share a name."""

    def __init__(
        self,
        trained: Sequence[Tag],
        vectors: Array,
        catalogue: Catalogue,
        encoder: Encoder,
        earlier: "Vocabulary | None" = None,
    ) -> None:
        """`earlier` is the same model's under another catalogue. What it has embedded is not embedded again."""
        self.catalogue = catalogue
        self.encoder = encoder
        self.trained_tags, self.trained_vectors = trained, vectors
        self.trained = len(trained)
        means = {catalogue.resolve(tag.name) for tag in trained if tag.examples} | {tag_key(t.name) for t in trained}
        added = [key for key in sorted(catalogue.parents) if key not in means]
        self.tags = [self._updated(tag) for tag in [*trained, *(Tag(name=catalogue.entries[k].name) for k in added)]]
        self.keys = [catalogue.resolve(tag.name) for tag in self.tags]
        entries = [catalogue.entries.get(key) for key in self.keys]
        self.names = [entry.name if entry else tag.name for entry, tag in zip(entries, self.tags, strict=True)]

        self._columns: dict[str, list[int]] = {}
        for column in sorted(range(len(self.tags)), key=lambda c: not self.tags[c].examples):
            tag, key = self.tags[column], self.keys[column]
            # A name with no examples needs a column only if nothing with examples was merged into it.
            if tag.examples or (key == tag_key(tag.name) and key in catalogue.entries and key not in self._columns):
                self._columns.setdefault(key, []).append(column)
        # Columns that another column's name already covers.
        self.merged = sum(len(columns) - 1 for columns in self._columns.values())
        self.active = np.zeros(len(self.tags), bool)
        self.active[[c for key, columns in self._columns.items() for c in columns if not catalogue.is_blocked(key)]] = 1

        self.changed = [c for c, tag in enumerate(self.tags) if c >= len(trained) or tag is not trained[c]]
        self.vectors = np.zeros((len(self.tags), encoder.width), np.float32)
        self.vectors[: len(trained)] = vectors
        # As in training, an inferred parent is no part of a tag's text.
        self._column_of_text = {self._text(c): c for c in self.changed}
        known = earlier._column_of_text if earlier else {}
        new = [(text, column) for text, column in self._column_of_text.items() if text not in known]
        new_tags = [Tag(name=name, description=about, parents=list(parents)) for (name, about, parents), _ in new]
        self.vectors[[column for _, column in new]] = embed_tags(encoder, new_tags)
        if earlier:
            kept = [text for text in self._column_of_text if text in known]
            self.vectors[[self._column_of_text[text] for text in kept]] = earlier.vectors[[known[t] for t in kept]]

    def _text(self, column: int) -> tuple[str, str, tuple[str, ...]]:
        """All that decides a changed tag's vector."""
        tag = self.tags[column]
        return tag.name, tag.description, tuple(self.catalogue.parents.get(self.keys[column], []))

    def _updated(self, tag: Tag) -> Tag:
        key = tag_key(tag.name)
        if key not in self.catalogue.parents:
            return tag
        description = self.catalogue.entries[key].description or tag.description
        parents = self.catalogue.parents[key] or tag.parents
        if (description, parents) == (tag.description, tag.parents):
            return tag
        return Tag(name=tag.name, description=description, parents=parents, examples=tag.examples)

    def __len__(self) -> int:
        return len(self.tags)

    def columns(self, names: Iterable[str]) -> list[int]:
        """Every column that these names mean. Unknown names mean none."""
        return [column for name in names for column in self._columns.get(self.catalogue.resolve(name), [])]

    def spell(self, name: str) -> str:
        """A name as suggestions would give it."""
        key = self.catalogue.resolve(name)
        return self.names[self._columns[key][0]] if key in self._columns else key

    @cached_property
    def aliases(self) -> list[list[str]]:
        """Every name by which a question might mention each column."""
        synonyms = self.catalogue.synonyms()
        return [[key, *synonyms.get(key, [])] for key in self.keys]

    @cached_property
    def parents(self) -> list[list[int]]:
        """Each column's in the tag graph."""
        nodes = {tag_key(tag.name): c for c, tag in enumerate(self.tags)} | {k: c[0] for k, c in self._columns.items()}
        return [[nodes[key] for key in tag.parents if key in nodes] for tag in self.tags]

    @cached_property
    def digests(self) -> Array:
        """A column with the same digest in another vocabulary of the model has the same examples, names and vector."""
        texts = {column: text for text, column in self._column_of_text.items()}
        columns = enumerate(self.aliases)
        return np.array([digest(repr((min(c, self.trained), names, texts.get(c)))) for c, names in columns], np.uint64)

    @cached_property
    def name_order(self) -> Array:
        """Each column's place in alphabetical order, which breaks ties."""
        return np.argsort(np.argsort(np.array(self.keys, dtype=object), kind="stable"))

    def info(self, name: str) -> TagInfo | None:
        columns = [column for column in self.columns([name]) if self.active[column]]
        if not columns:
            return None
        first = columns[0]
        entry = self.catalogue.entries.get(self.keys[first])

        def listed(relatives: Mapping[str, list[str]]) -> list[str]:
            others = self.columns(relatives.get(self.keys[first], []))
            return sorted({self.names[other] for other in others if self.active[other]})

        return TagInfo(
            name=self.names[first],
            description=clean_description((entry and entry.description) or self.tags[first].description),
            parents=listed(self.catalogue.parents),
            children=listed(self._children),
            synonyms=self.aliases[first][1:],
            examples=sum(self.tags[column].examples for column in columns),
        )

    def search(self, text: str, limit: int = 10) -> list[TagInfo]:
        """Tags with `text` in a name: the exact one, those that begin with it, then the rest, most used first."""
        exact = tag_key(text)
        typed = as_words(exact)
        matches = []
        for key, (first, *_) in self._columns.items():
            names = self._aliases_as_words[first]
            if self.active[first] and any(typed in name for name in names):
                begins = any(name.startswith(typed) for name in names)
                matches.append((key != exact, typed not in names, not begins, -self.tags[first].examples, key))
        return [info for *_, key in sorted(matches)[:limit] if (info := self.info(key))]

    @cached_property
    def _aliases_as_words(self) -> list[list[str]]:
        """People type `red wine` for `red-wine`."""
        return [list(map(as_words, names)) for names in self.aliases]

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {}
        for child, parents in self.catalogue.parents.items():
            for parent in parents:
                children.setdefault(parent, []).append(child)
        return children
