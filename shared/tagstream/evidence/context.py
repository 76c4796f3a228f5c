"""What evidence may consult: the training questions, and the tags under today's catalogue."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tagstream.compute.arrays import Array
from tagstream.compute.search import Clusters, Index, InvertedFile, Search
from tagstream.compute.sparse import Sparse
from tagstream.retrieval.names import TagNames
from tagstream.retrieval.products import TagKeys
from tagstream.retrieval.training_set import TrainingSet
from tagstream.tags.denied import DeniedNames
from tagstream.tags.vocabulary import Vocabulary


@dataclass(frozen=True)
class EvidenceContext:
    """One model under one catalogue."""

    training_set: TrainingSet
    vocabulary: Vocabulary
    language: str
    search: Search
    questions: Index  # of the history's points
    # Those of each large index of tags: as the model folder has them, and as they are once it is built.
    stored_clusters: Mapping[str, Clusters] = field(default_factory=dict)
    clusters: dict[str, Clusters] = field(default_factory=dict)

    @cached_property
    def suggestible(self) -> tuple[Array, Array]:
        """The tags that may be suggested: those with examples, and those with none."""
        seen = self.training_set.examples > 0
        return self.vocabulary.active & seen, self.vocabulary.active & ~seen

    @cached_property
    def denied_names(self) -> DeniedNames:
        return DeniedNames(self.vocabulary)

    @cached_property
    def names(self) -> TagNames:
        return TagNames(self.vocabulary.aliases, self.training_set, self.language)

    def tag_keys(self, name: str, keys: Array, facets: int = 1) -> TagKeys:
        """`name` is that under which the model folder keeps the indexes' clusters."""

        def build_index(keys: Array, unseen: bool) -> Index:
            own = f"{name}-unseen" if unseen else name
            index = self.search.index(
                keys, self.suggestible[unseen].nonzero()[0], facets, self.stored_clusters.get(own)
            )
            if isinstance(index, InvertedFile):
                self.clusters[own] = index.clusters
            return index

        return TagKeys(keys, self.vocabulary.trained, build_index)


class SomeTags:
    """Columns of the vocabulary, to be prepared."""

    def __init__(self, context: EvidenceContext, columns: Array) -> None:
        self._context, self.columns = context, columns
        self.keys = [context.vocabulary.keys[column] for column in columns]
        self.vectors = context.vocabulary.vectors[columns]

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def mentions(self) -> Sparse:
        """Training questions x these tags, as `TagNames.in_history` has it."""
        context = self._context
        aliases = [context.vocabulary.aliases[column] for column in self.columns]
        return TagNames(aliases, context.training_set, context.language).in_history()
