"""Trains TRMFG on batches of questions and the tags that they touch."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tagstream.compute.arrays import Array, find
from tagstream.compute.sparse import Sparse, row_of_cells
from tagstream.progress import progress
from tagstream.tags.catalogue import tag_key
from tagstream.tags.vocabulary import Tag
from tagstream_training.data.corpus import Corpus
from tagstream_training.trmfg.hyperparameters import Network
from tagstream_training.trmfg.network import Trmfg, matching_loss
from tagstream_training.trmfg.sampling import drawn_negatives, shown_tags

# Scales both sides, so that an untrained score is this squared times a cosine.
GAIN = 4.5
# Tags lose their memory now and then, so that the text alone can place a new tag.
FORGET = 0.3
# A tag hears from at most so many children in a batch.
FAN_IN = 4
# Up to so many possible negatives, every batch meets them all.
ALL_NEGATIVES = 2048
STOPPING_QUESTIONS = 2000
# The running mean takes in about so many rows of memory a step, so that a step costs the same on any site.
AVERAGED_ROWS = 2048


def parent_child_edges(tags: Sequence[Tag]) -> Array:
    columns = {tag_key(tag.name): column for column, tag in enumerate(tags)}
    pairs = [(columns[parent], child) for child, tag in enumerate(tags) for parent in tag.parents]
    return np.array(pairs, np.int64).reshape(-1, 2).T


def input_scaling(corpus: Corpus, network: Network) -> tuple[Tensor, Tensor, float]:
    """The axes that take a vector to the network's width, the mean to take off it first, and its gain."""
    axes, full = corpus.training_set.axes, corpus.vectors.shape[1]
    width = network.width or full
    axes = axes[:width] if network.width and width <= len(axes) else np.eye(full, dtype=np.float32)
    # Many encoders' vectors all point one way, so they are scaled by their spread.
    # The tags take part, so that a history of few questions or none still has one.
    vectors = np.concatenate([corpus.vectors[:: len(corpus) // 20_000 + 1], corpus.tag_vectors])
    mean, gain = vectors.mean(0), GAIN / max(math.sqrt(vectors.var(0).sum()), 0.01)
    return torch.from_numpy(axes.copy()), torch.from_numpy(mean), gain


class Fit:
    """A network in training on one corpus."""

    def __init__(self, corpus: Corpus, tags: Sequence[Tag], network: Network, seed: int, device: str) -> None:
        self.corpus, self.network, self.device = corpus, network, device
        self.random = np.random.default_rng(seed)
        torch.manual_seed(seed)
        self.used = np.flatnonzero(corpus.training_set.examples)
        self.edges = parent_child_edges(tags)
        self.tag_vectors = self._tensor(corpus.tag_vectors)
        self.possible_negatives = np.arange(len(tags)) if network.unseen_negatives else self.used
        axes, mean, gain = input_scaling(corpus, network)
        self.model = Trmfg(network, axes, mean, len(tags), gain).to(device)
        # The weights that are kept.
        self.average = copy.deepcopy(self.model).eval().requires_grad_(False)
        weights = [p for p in self.model.parameters() if p is not self.model.memory]
        adam = torch.optim.AdamW if network.decoupled_decay else torch.optim.Adam
        self.optimisers = [
            adam(weights, network.learning_rate, weight_decay=network.weight_decay, fused=True),
            # It touches only the batch's tags.
            torch.optim.SparseAdam([self.model.memory], 5 * network.learning_rate),
        ]
        self.steps = 0

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)

    def run(self, epochs: int, newest: Corpus | None = None) -> int:
        """Train for so many epochs, or until `newest` stops gaining. Returns the epochs that the weights had."""
        if not len(self.used):
            return 0
        best, best_epoch, best_state = math.inf, epochs, None
        with progress("TRMFG", epochs, "epochs") as bar:
            for epoch in range(1, epochs + 1):
                self.epoch()
                bar.update()
                if newest is None:
                    continue
                loss = self._loss_on(newest)
                if loss < best - 0.003:
                    best, best_epoch, best_state = loss, epoch, copy.deepcopy(self.average.state_dict())
                elif epoch - best_epoch >= self.network.patience:
                    break
        if best_state:
            self.average.load_state_dict(best_state)
        return best_epoch

    def epoch(self) -> float:
        """One pass over the corpus. Returns its mean loss."""
        size, network = len(self.corpus), self.network
        steps = max(min(network.least_steps_an_epoch, size), size // network.batch)
        losses = [self._step(rows, steps) for rows in np.array_split(self.random.permutation(size), steps)]
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] *= network.gamma
        return float(torch.stack(losses).mean())

    def _step(self, rows: Array, steps_an_epoch: int) -> Tensor:
        training_set, model, network = self.corpus.training_set, self.model, self.network
        labels, rejected = training_set.labels[rows], training_set.rejected[rows]
        shown = shown_tags(labels, self.random) if network.hide_targets else labels
        targets = labels - shown if network.hide_targets else labels
        scored, sampled = self._scored_tags(labels, rejected)
        nodes, edges = self._subgraph(scored)
        kept = self._tensor(self.random.random((len(nodes), 1)) > FORGET) & self._tensor(
            training_set.examples[nodes, None] > 0
        )
        memory = torch.nn.functional.embedding(self._tensor(nodes), model.memory, sparse=True)
        tags = model.embed_tags(self.tag_vectors[nodes], memory * kept, self._tensor(edges))
        given = np.stack([np.searchsorted(nodes, shown.indices), row_of_cells(shown)])
        facets = model.embed_questions(self._tensor(self.corpus.vectors[rows]), tags, self._tensor(given))
        scores = facets @ tags[-1][np.searchsorted(nodes, scored)].T
        wanted, carried = (m[:, scored].toarray() > 0 for m in (targets, labels + training_set.unreviewed[rows]))
        # Draws are uniform, so they leave out what is scored only for being another question's tag.
        rivals = ~carried & np.isin(scored, sampled) if network.draws else ~carried
        loss = matching_loss(
            scores, self._tensor(wanted), self._tensor(drawn_negatives(rivals, network.draws, self.random))
        )
        model.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        for optimiser in self.optimisers:
            optimiser.step()
        self.steps += 1
        self._update_average(max(1 / self.steps, 1 / min(steps_an_epoch, 200)) if network.averaged else 1.0)
        return loss.detach()

    @torch.no_grad()
    def _update_average(self, share: float) -> None:
        turns = len(self.tag_vectors) // AVERAGED_ROWS + 1 if self.network.averaged else 1
        for mean, value in zip(self.average.parameters(), self.model.parameters(), strict=True):
            if value is self.model.memory:
                rows = slice(self.steps % turns, None, turns)
                mean[rows].lerp_(value[rows], 1 - (1 - share) ** turns)
            else:
                mean.lerp_(value, share)

    def _scored_tags(self, labels: Sparse, rejected: Sparse) -> tuple[Array, Array]:
        """The batch's tags, and those of them that were sampled as negatives."""
        possible = self.possible_negatives
        if len(possible) <= ALL_NEGATIVES:
            return possible, possible
        sampled = self.random.choice(possible, self.network.negatives, replace=False)
        refused = rejected.indices[find(possible, rejected.indices)[0]]
        return np.union1d(sampled, np.union1d(labels.indices, refused)), sampled

    def _subgraph(self, scored: Array) -> tuple[Array, Array]:
        """The scored tags with their parents and a sample of their children, and the edges in their numbering."""
        parent, child = self.edges
        inside = np.zeros(len(self.tag_vectors), bool)
        inside[scored] = True
        chance = np.minimum(1, FAN_IN / np.maximum(1, np.bincount(parent, minlength=len(inside))))[parent]
        kept = inside[child] | (inside[parent] & (self.random.random(len(parent)) < chance))
        edges = self.edges[:, kept & (self.random.random(len(parent)) >= self.network.edge_dropout)]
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
                for m in (newest.training_set.labels, newest.training_set.unreviewed)
            )
            losses.append(float(matching_loss(facets @ tags[-1][self.used].T, wanted, ~wanted & ~unreviewed)))
        return float(np.mean(losses))
