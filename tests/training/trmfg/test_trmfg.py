"""TRMFG against section 4 of its paper, written out a node at a time, and its export against torch."""

import math

import numpy as np
import pytest
import torch

from tagstream.compute.runtime import Runtime, Session
from tagstream.compute.search import Exact
from tagstream.evidence.graph import GRID
from tagstream_training.export.trmfg import export_trmfg
from tagstream_training.trmfg.hyperparameters import CHILD_TO_PARENT, PARENT_TO_CHILD, TAG_TO_QUESTION, Network
from tagstream_training.trmfg.network import Trmfg, matching_loss

WIDTH, HEADS, FACETS = 6, 2, 3
# Tag 4 has no edge, and question 2 no tag.
PARENT_CHILD = [(0, 1), (0, 2), (3, 2), (1, 5)]
TAG_QUESTION = [(1, 0), (2, 0), (3, 1)]


def edges(pairs):
    return torch.tensor(pairs).T


@pytest.fixture(scope="module")
def graph():
    torch.manual_seed(0)
    model = Trmfg(Network(facets=FACETS, heads=HEADS), torch.randn(WIDTH, 8), torch.randn(8), 6, 0.5)
    for parameter in model.eval().requires_grad_(False).parameters():
        parameter.normal_(0, 0.5)
    model.memory[5] = 0
    tag_vectors, question_vectors = torch.randn(6, 8), torch.randn(3, 8)
    tags = model.embed_tags(tag_vectors, model.memory, edges(PARENT_CHILD))
    return (
        model,
        tag_vectors,
        question_vectors,
        tags,
        model.embed_questions(question_vectors, tags, edges(TAG_QUESTION)),
    )


def updated(layer, own, query, senders):
    """Attention over every (sender, relation) that a node hears, a head at a time, then the residual."""
    if not senders:
        return own
    heads = []
    for head in range(HEADS):
        part = slice(head * WIDTH // HEADS, (head + 1) * WIDTH // HEADS)
        logits, messages = [], []
        for sender, relation in senders:
            bilinear = layer.key(sender)[part] @ layer.relation_attention[relation, head] @ query(own)[part]
            logits.append(bilinear * layer.relation_prior[relation, head] / math.sqrt(WIDTH))
            messages.append(layer.value(sender)[part] @ layer.relation_message[relation, head])
        heads.append(torch.stack(logits).softmax(0) @ torch.stack(messages))
    return own + torch.cat(heads)


def test_the_layers_follow_the_equations(graph):
    model, tag_vectors, question_vectors, found_tags, found_facets = graph
    tags = list(model.tag_input((tag_vectors - model.mean) * model.gain) + model.memory)
    facets = [list(model.facet((vector - model.mean) * model.gain).view(FACETS, WIDTH)) for vector in question_vectors]
    for layer in model.layers:
        for question, own in enumerate(facets):
            senders = [(tags[tag], TAG_TO_QUESTION) for tag, asked in TAG_QUESTION if asked == question]
            facets[question] = [updated(layer, facet, layer.question_query, senders) for facet in own]
        tags = [
            updated(
                layer,
                own,
                layer.tag_query,
                [(tags[parent], PARENT_TO_CHILD) for parent, child in PARENT_CHILD if child == tag]
                + [(tags[child], CHILD_TO_PARENT) for parent, child in PARENT_CHILD if parent == tag],
            )
            for tag, own in enumerate(tags)
        ]
    torch.testing.assert_close(found_tags[-1], torch.stack(tags))
    torch.testing.assert_close(found_facets, torch.stack([torch.stack(own) for own in facets]))


def test_the_loss_pools_facets_by_their_mean_and_their_maximum():
    scores = torch.randn(2, FACETS, 4, generator=torch.Generator().manual_seed(0))
    wanted, rivals = [[0, 1], [2]], [[2, 3], [0, 3]]
    terms = [
        -(pooled[question, [tag, *rivals[question]]]).log_softmax(0)[0]
        for pooled in (scores.mean(1), scores.amax(1))
        for question in range(2)
        for tag in wanted[question]
    ]
    masks = (torch.tensor([[tag in row for tag in range(4)] for row in rows]) for rows in (wanted, rivals))
    torch.testing.assert_close(matching_loss(scores, *masks), torch.stack(terms).mean())


def senders_of(tags, senders):
    layers = torch.stack(tags[:-1], 1).numpy()
    return {"senders": layers[None, senders or [0]], "heard": np.array([[bool(senders)]], np.float32)}


def test_onnx_gives_the_facets_and_scores_of_torch(graph):
    model, _, question_vectors, tags, facets = graph
    weights = export_trmfg(model, tags)
    session = Session(weights["questions"], Runtime())
    index = Exact(weights["tags"][:, -1], np.arange(len(weights["tags"])))
    for question, vector in enumerate(question_vectors.numpy()):
        given = [tag for tag, asked in TAG_QUESTION if asked == question]
        (found,) = session.run({"vectors": vector[None]} | senders_of(tags, given))
        np.testing.assert_allclose(found[0], facets[question], atol=1 / GRID)
        expected, best = (facets[question] @ tags[-1].T).amax(0).topk(4), index.search(found, 4)
        assert best.keys[0].tolist() == expected.indices.tolist()
        np.testing.assert_allclose(best.products[0], expected.values, atol=0.1)


def test_the_tower_places_a_leaf_where_torch_does(graph):
    model, tag_vectors, _, tags, _ = graph
    tower = Session(export_trmfg(model, tags)["tower"], Runtime())
    (found,) = tower.run({"vectors": tag_vectors[[5]].numpy()} | senders_of(tags, [1]))
    np.testing.assert_allclose(found[0], torch.stack(tags, 1)[5], atol=1 / GRID)
