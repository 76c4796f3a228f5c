"""Trains TRMFG on batches of questions and the tags that they touch."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tagstream.arrays import Array, Sparse, matrix, row_of_cells
from tagstream.catalogue import tag_key
from tagstream.progress import progress
from tagstream.vocabulary import Tag
from tagstream_training.corpus import Corpus
from tagstream_training.trmfg.hyperparameters import Network
from tagstream_training.trmfg.network import Trmfg, matching_loss

# Scales both sides, so that an untrained score is this squared times a cosine.
GAIN = 4.5
# Half the questions come with no tags, as in service; the rest show each of theirs with this chance.
SHOWN = 0.4
# Tags lose their memory and their edges now and then, so that the text alone can place a new tag.
FORGET, EDGE_DROPOUT = 0.3, 0.2
# A tag hears from at most so many children in a batch.
FAN_IN = 16
PATIENCE = 2
LEAST_STEPS_AN_EPOCH = 8
STOPPING_QUESTIONS = 2000


def parent_child_edges(tags: Sequence[Tag]) -> Array:
    columns = {tag_key(tag.name): column for column, tag in enumerate(tags)}
    pairs = [(columns[parent], child) for child, tag in enumerate(tags) for parent in tag.parents]
    return np.array(pairs, np.int64).reshape(-1, 2).T


class Fit:
    """A network in training on one corpus."""

    def __init__(self, corpus: Corpus, tags: Sequence[Tag], network: Network, seed: int, device: str) -> None:
        self.corpus, self.network, self.device = corpus, network, device
        self.random = np.random.default_rng(seed)
        torch.manual_seed(seed)
        self.used = np.flatnonzero(corpus.history.examples)
        self.edges = parent_child_edges(tags)
        self.tag_vectors = self._tensor(corpus.tag_vectors)
        history, full = corpus.history, corpus.vectors.shape[1]
        axes = history.axes[: network.width] if network.width <= len(history.axes) else np.eye(full, dtype=np.float32)
        mean = torch.from_numpy(corpus.vectors.sum(0) / (len(corpus) + 10))
        self.model = Trmfg(network, torch.from_numpy(axes.copy()), mean, len(tags), GAIN).to(device)
        # The running mean of the weights is what is kept: it is smoother than any one step's.
        self.average = copy.deepcopy(self.model).eval().requires_grad_(False)
        weights = [p for p in self.model.parameters() if p is not self.model.memory]
        groups = [{"params": weights}, {"params": [self.model.memory], "lr": 5 * network.learning_rate}]
        self.optimiser = torch.optim.AdamW(groups, network.learning_rate, weight_decay=network.weight_decay, fused=True)
        self.steps = 0

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)

    def run(self, epochs: int, newest: Corpus | None = None) -> int:
        """Train for so many epochs, or until `newest` stops gaining. Returns the epochs that the weights had."""
        if not len(self.used):
            return 0
        best, best_epoch, best_state = math.inf, epochs, None
        steps = max(min(LEAST_STEPS_AN_EPOCH, len(self.corpus)), len(self.corpus) // self.network.batch)
        with progress("TRMFG", epochs, "epochs") as bar:
            for epoch in range(1, epochs + 1):
                for rows in np.array_split(self.random.permutation(len(self.corpus)), steps):
                    self._step(rows, steps)
                bar.update()
                if newest is None:
                    continue
                loss = self._loss_on(newest)
                if loss < best - 0.003:
                    best, best_epoch, best_state = loss, epoch, copy.deepcopy(self.average.state_dict())
                elif epoch - best_epoch >= PATIENCE:
                    break
        if best_state:
            self.average.load_state_dict(best_state)
        return best_epoch

    def _step(self, rows: Array, steps_an_epoch: int) -> None:
        history, model = self.corpus.history, self.model
        labels, rejected = history.labels[rows], history.rejected[rows]
        shown = self._some_of(labels)
        scored = self._scored_tags(labels, rejected)
        nodes, edges = self._subgraph(scored)
        kept = self._tensor(self.random.random((len(nodes), 1)) > FORGET) & self._tensor(
            history.examples[nodes, None] > 0
        )
        tags = model.embed_tags(self.tag_vectors[nodes], model.memory[nodes] * kept, self._tensor(edges))
        # Only shown tags are edges. Were the targets among them, the network would learn to copy.
        given = np.stack([np.searchsorted(nodes, shown.indices), row_of_cells(shown)])
        facets = model.embed_questions(self._tensor(self.corpus.vectors[rows]), tags, self._tensor(given))
        scores = facets @ tags[-1][np.searchsorted(nodes, scored)].T
        wanted, carried = (
            self._tensor(m[:, scored].toarray() > 0) for m in (labels - shown, labels + history.unreviewed[rows])
        )
        self.optimiser.zero_grad()
        matching_loss(scores, wanted, ~carried).backward()  # type: ignore[no-untyped-call]
        self.optimiser.step()
        self.steps += 1
        share = max(1 / self.steps, 1 / min(steps_an_epoch, 200))
        torch._foreach_lerp_(list(self.average.parameters()), [p.detach() for p in model.parameters()], share)

    def _some_of(self, labels: Sparse) -> Sparse:
        rows = row_of_cells(labels)
        shown = (self.random.random(labels.nnz) < SHOWN) & (self.random.random(labels.shape[0]) < 0.5)[rows]
        shown &= (np.bincount(rows, shown, labels.shape[0]) < np.diff(labels.indptr))[rows]
        return matrix(rows[shown], labels.indices[shown], labels.shape)

    def _scored_tags(self, labels: Sparse, rejected: Sparse) -> Array:
        """A tag with no example is never a negative: nobody could have chosen it."""
        if len(self.used) <= self.network.negatives:
            return self.used
        sampled = self.random.choice(self.used, self.network.negatives, replace=False)
        return np.union1d(sampled, np.union1d(labels.indices, np.intersect1d(rejected.indices, self.used)))

    def _subgraph(self, scored: Array) -> tuple[Array, Array]:
        """The scored tags with their parents and a sample of their children, and the edges in their numbering."""
        parent, child = self.edges
        inside = np.zeros(len(self.tag_vectors), bool)
        inside[scored] = True
        chance = np.minimum(1, FAN_IN / np.maximum(1, np.bincount(parent, minlength=len(inside))))[parent]
        kept = inside[child] | (inside[parent] & (self.random.random(len(parent)) < chance))
        edges = self.edges[:, kept & (self.random.random(len(parent)) > EDGE_DROPOUT)]
        nodes = np.union1d(scored, edges)
        return nodes, np.searchsorted(nodes, edges)

    @torch.no_grad()
    def tag_embeddings(self) -> list[Tensor]:
        return self.average.embed_tags(self.tag_vectors, self.average.memory, self._tensor(self.edges))

    @torch.no_grad()
    def _loss_on(self, newest: Corpus) -> float:
        tags, losses = self.tag_embeddings(), []
        rows = np.arange(len(newest))[-STOPPING_QUESTIONS:]
        for block in np.array_split(rows, len(rows) // 256 + 1):
            facets = self.average.embed_questions(
                self._tensor(newest.vectors[block]), tags, self._tensor(self.edges[:, :0])
            )
            wanted, unreviewed = (
                self._tensor(m[block][:, self.used].toarray() > 0)
                for m in (newest.history.labels, newest.history.unreviewed)
            )
            losses.append(float(matching_loss(facets @ tags[-1][self.used].T, wanted, ~wanted & ~unreviewed)))
        return float(np.mean(losses))
