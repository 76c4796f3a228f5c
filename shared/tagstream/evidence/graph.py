"""TRMFG: each facet of the question against each tag's embedding in the tag graph."""

from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from tagstream.compute.arrays import Array, groups, row_blocks
from tagstream.compute.runtime import Session
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Evidence, Feature, Learners, Scores
from tagstream.evidence.context import EvidenceContext
from tagstream.retrieval.batch import QuestionBatch
from tagstream.retrieval.products import Computed, Products
from tagstream.retrieval.training_set import TrainingSet

# Facets and tag embeddings are multiples of 1/128, which makes their dot products exact in any batch.
GRID = 128
# A facet is named by so many tags.
FACET_TAGS = 3
TOWER_BATCH = 128


class Graph(Evidence):
    name = "graph"
    reads_given = True
    features = {"log_share": Feature(proposes=20, prior=0.3), "behind_best": Feature(), "score": Feature()}

    @classmethod
    def fit(cls, training_set: TrainingSet, vectors: Array, learners: Learners) -> Weights:
        return learners.graph_network()

    def __init__(self, context: EvidenceContext, weights: Weights) -> None:
        super().__init__(context, weights)
        self._questions = Session(weights["questions"], context.search.runtime)
        # For each tag, its embedding before each layer and after the last.
        self._layers = weights["tags"]
        self._place_new_tags(weights["tower"])
        self.tags = context.tag_keys(self.name, self._layers[:, -1], self._questions.shape("facets")[1])

    def _place_new_tags(self, graph: bytes) -> None:
        vocabulary = self.context.vocabulary
        new = {tag for tag in vocabulary.changed if not vocabulary.tags[tag].examples}
        if not new:
            return
        # A copy, because the trained rows are shared with the model under other catalogues.
        self._layers = np.pad(self._layers, ((0, len(vocabulary) - len(self._layers)), (0, 0), (0, 0)))
        tower = Session(graph, self.context.search.runtime)
        # A trained tag's inferred parent may since have become its child; only named parents are sure to be a DAG.
        named = {t: vocabulary.parents[t] if vocabulary.catalogue.parents.get(vocabulary.keys[t]) else [] for t in new}
        sorter = TopologicalSorter(named)
        sorter.prepare()
        while ready := sorter.get_ready():
            placed = np.array([tag for tag in ready if tag in new], int)
            for alike in groups(len(named[tag]) for tag in placed):
                for rows in row_blocks(len(alike), TOWER_BATCH):
                    tags = placed[alike[rows]]
                    inputs = {"vectors": vocabulary.vectors[tags]} | self._sources([named[tag] for tag in tags])
                    self._layers[tags] = tower.run(inputs)[0]
            sorter.done(*ready)

    def _sources(self, tags: list[list[int]]) -> dict[str, Array]:
        """The tags that send messages. Where there are none, one is sent with no weight."""
        senders = self._layers[[senders or [0] for senders in tags], :-1].astype(np.float32)
        return {"senders": senders, "heard": np.array([[bool(senders)] for senders in tags], np.float32)}

    def facets(self, batch: QuestionBatch) -> Array:
        given = batch.given_tags()
        if not any(given):
            return self._questions.run({"vectors": batch.vectors} | self._sources(given))[0]
        parts = groups(map(len, given))
        found = [
            self._questions.run({"vectors": batch.vectors[rows]} | self._sources([given[row] for row in rows]))[0]
            for rows in parts
        ]
        return np.asarray(np.concatenate(found)[np.argsort(np.concatenate(parts))])

    def weigh(self, batch: QuestionBatch) -> Mapping[str, Scores]:
        facets = self.facets(batch)
        score = Products(facets, self.tags)
        # Shares are of the best tags with examples, so that adding to the catalogue moves no other tag.
        leading = score.found(unseen=not self.context.suggestible[0].any())
        best = leading.products.max(1, initial=-1e4)
        total = np.log(np.maximum(np.exp(leading.products - best[:, None]).sum(1), 1))
        whole = best + total
        return {
            "log_share": Computed(lambda rows, tags: score.at(rows, tags) - whole[rows], score.highest),
            "behind_best": score.behind(best),
            "score": score.computed(),
            "facets": facets,
            "leading": leading.keys,
        }

    def explain(self, batch: QuestionBatch, found: Mapping[str, Any], row: int, tag: int) -> dict[str, Any]:
        facets, leading = found["facets"][row], found["leading"][row]
        facet = int(np.argmax(facets @ self.tags.keys[tag]))
        rivals = np.union1d(leading[leading >= 0], tag)
        products = self.tags.keys[rivals] @ facets.T
        own = products.argmax(1) == facet
        best_first = rivals[own][np.argsort(-products[own, facet], kind="stable")]
        names = dict.fromkeys(self.context.vocabulary.names[rival] for rival in best_first)
        return {"facet": facet, "facet_tags": list(names)[:FACET_TAGS]}
