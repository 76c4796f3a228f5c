"""TRMFG's layers and loss. Numbers in brackets are the paper's equations."""

import math

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import softmax

from tagstream_training.trmfg.hyperparameters import CHILD_TO_PARENT, PARENT_TO_CHILD, TAG_TO_QUESTION, Network


class Attention(MessagePassing):  # type: ignore[misc]
    """One layer. Tags are the only senders, to questions' facets or to other tags."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__(aggr="add", node_dim=0)
        self.heads, self.width = heads, width
        self.key, self.value, self.tag_query, self.question_query = (nn.Linear(width, width) for _ in range(4))
        per_head = torch.eye(width // heads).repeat(3, heads, 1, 1)
        self.relation_attention = nn.Parameter(per_head)
        # Messages start faint, so that training begins from the encoder's own cosine.
        self.relation_message = nn.Parameter(0.1 * per_head)
        self.relation_prior = nn.Parameter(torch.ones(3, heads))

    def sent(self, senders: Tensor, relation: int) -> tuple[Tensor, Tensor]:
        """Keys with all of [2] and [9] but the query, and the messages of [4] and [11]: senders x heads x width."""
        key, value = (layer(senders).unflatten(-1, (self.heads, -1)) for layer in (self.key, self.value))
        scale = self.relation_prior[relation, :, None] / math.sqrt(self.width)
        key = torch.einsum("nhd,hde->nhe", key, self.relation_attention[relation]) * scale
        return key, torch.einsum("nhd,hde->nhe", value, self.relation_message[relation])

    def forward(self, tags: Tensor, receivers: Tensor, edges: dict[int, Tensor]) -> Tensor:
        """`receivers` is nodes x facets x width. One softmax covers all that a node hears, in any relation."""
        keys, values, links, sent = [], [], [], 0
        heard, targets = torch.unique(torch.cat([pairs[1] for pairs in edges.values()]), return_inverse=True)
        if not len(heard):
            return receivers
        for relation, pairs in edges.items():
            senders, sources = torch.unique(pairs[0], return_inverse=True)
            key, value = self.sent(tags[senders], relation)
            keys.append(key)
            values.append(value)
            links.append(sources + sent)
            sent += len(senders)
        project = self.question_query if TAG_TO_QUESTION in edges else self.tag_query
        query = project(receivers[heard]).unflatten(-1, (self.heads, -1))
        update = self.propagate(
            torch.stack([torch.cat(links), targets]),
            key=torch.cat(keys),
            value=torch.cat(values),
            query=query,
            size=(sent, len(heard)),
        )
        return receivers.index_add(0, heard, update.flatten(-2))  # [7], [14]

    def message(self, key_j: Tensor, value_j: Tensor, query_i: Tensor, index: Tensor, size_i: int) -> Tensor:
        attention: Tensor = softmax((key_j[:, None] * query_i).sum(-1), index, num_nodes=size_i)  # [3], [10]
        return attention[..., None] * value_j[:, None]  # [6], [13]


class Trmfg(nn.Module):
    def __init__(self, network: Network, axes: Tensor, mean: Tensor, tags: int, gain: float) -> None:
        """`axes` takes a centred vector to the network's width, and is where the projections start."""
        super().__init__()
        width, self.facet_count = len(axes), network.facets
        self.mean: Tensor
        self.register_buffer("mean", mean)
        self.gain, self.relations = gain, network.relations
        self.facet = nn.Linear(axes.shape[1], network.facets * width)
        self.tag_input = nn.Linear(axes.shape[1], width, bias=False).requires_grad_(network.width is not None)
        # What a tag's examples teach beyond its text. The paper has none; without it two alike names stay alike.
        self.memory = nn.Parameter(torch.zeros(tags, width), requires_grad=network.memory)
        self.layers = nn.ModuleList(Attention(width, network.heads) for _ in range(network.layers))
        self.dropout = nn.Dropout(network.dropout)
        with torch.no_grad():
            self.facet.weight.mul_(0.3).add_(axes.repeat(network.facets, 1))
            self.facet.bias.zero_()
            self.tag_input.weight.copy_(axes)

    def embed_tags(self, vectors: Tensor, memory: Tensor, parent_child: Tensor) -> list[Tensor]:
        """The tags' embeddings before each layer, and after the last [15]."""
        embeddings = [self.tag_input((vectors - self.mean) * self.gain) + memory]
        edges = self._in_use({PARENT_TO_CHILD: parent_child, CHILD_TO_PARENT: parent_child.flip(0)})
        for layer in self.layers:
            embeddings.append(layer(embeddings[-1], embeddings[-1][:, None], edges)[:, 0])
        return embeddings

    def embed_questions(self, vectors: Tensor, tags: list[Tensor], tag_question: Tensor) -> Tensor:
        """Questions x facets x width [8]."""
        inputs = self.dropout((vectors - self.mean) * self.gain)
        facets: Tensor = self.facet(inputs).unflatten(-1, (self.facet_count, -1))  # [1]
        for layer, senders in zip(self.layers, tags, strict=False):
            facets = layer(senders, facets, self._in_use({TAG_TO_QUESTION: tag_question}))
        return facets

    def _in_use(self, edges: dict[int, Tensor]) -> dict[int, Tensor]:
        return {relation: pairs if relation in self.relations else pairs[:, :0] for relation, pairs in edges.items()}


def matching_loss(scores: Tensor, wanted: Tensor, rivals: Tensor) -> Tensor:
    """[16] to [19], on scores of questions x facets x tags: each wanted tag against its question's rivals.

    The maximum and the mean over the facets are two logits, as in the authors' code.
    """
    total = scores.new_zeros(())
    for logits in (scores.amax(1), scores.mean(1)):
        against = logits.masked_fill(~rivals, -1e4).logsumexp(1, keepdim=True)
        total = total + nn.functional.softplus((against - logits)[wanted]).sum()
    return total / (2 * wanted.sum().clamp(min=1))
