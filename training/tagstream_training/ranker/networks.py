"""Fits the ranker: a few small networks, each blind to a different part of the held-out questions."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from tagstream.compute.arrays import Array, row_blocks
from tagstream.compute.weights import Weights
from tagstream.evidence.base import Feature
from tagstream.scoring.ranker import NO_SCALING, Library, network_logits
from tagstream_training.export.networks import export_networks
from tagstream_training.ranker.folds import Examples
from tagstream_training.ranker.trees import fit_trees

# Features further than this many deviations from their mean say no more than at that distance.
CLIP = 8
MEMBERS = 4
HIDDEN = (48, 24)
BATCH = 1024
LEARNING_RATE = 6e-3
# Divided by the number of questions: the fewer there are, the nearer the ranker stays to its prior.
WEIGHT_DECAY, MOST_DECAY = 1200, 4
EPOCHS = 4
LEAST_STEPS, MOST_STEPS = 150, 1600
# Together with the features' priors, the logit of a site with no history.
PRIOR_BIAS = -4.5
# The logit that an asker chooses a tag that suits.
CHOSEN_BIAS = 2.5
# In deviations. Without it, the ranker of unseen tags would learn to recognise the tags that stand in for them.
DISGUISE = 1.0

TORCH = Library(
    linear=lambda inputs, weights, bias: torch.baddbmm(bias, inputs.expand(MEMBERS, -1, -1), weights),
    relu=torch.relu_,
    softplus=softplus,
)


def fit_ranker(
    features: Sequence[Feature],
    examples: Examples | None,
    seed: int,
    *,
    trees: bool,
    disguised: bool = False,
    importance: Array | None = None,
) -> tuple[Weights, Array]:
    """The ranker's weights, and each example's probability by the member that did not learn from it."""
    generator = torch.Generator().manual_seed(seed)
    net = _initial(len(features), generator)
    prior = np.array([feature.prior for feature in features], np.float32)
    fixed = {"mean": np.zeros_like(prior), "spread": np.ones_like(prior), "prior": prior}
    fixed |= {"lowest": np.zeros_like(prior), "highest": np.zeros_like(prior), "scaling": NO_SCALING}
    if examples is None or not examples.right.any():
        return _exported(fixed, net), np.zeros(len(examples.tag) if examples else 0)

    spread = examples.features.std(0)
    # A feature that never varied, such as the author on a site without any, must not move a score later.
    fixed |= {"mean": examples.features.mean(0), "spread": np.where(spread > 1e-4, spread, np.inf)}
    inputs = torch.from_numpy(np.clip((examples.features - fixed["mean"]) / fixed["spread"], -CLIP, CLIP)).float()
    fixed |= {"lowest": inputs.amin(0).numpy(), "highest": inputs.amax(0).numpy()}
    offset = torch.from_numpy(examples.features @ prior)
    blind = torch.from_numpy(examples.question % MEMBERS) == torch.arange(MEMBERS)[:, None]
    weight = torch.from_numpy(examples.weight if importance is None else examples.weight * importance)
    right = torch.from_numpy(examples.right).float()

    noisy = [column for column, feature in enumerate(features) if feature.of_tag and disguised]
    steps = int(np.clip(EPOCHS * len(inputs) / BATCH, LEAST_STEPS, MOST_STEPS))
    decayed = [value.requires_grad_() for name, value in net.items() if "bias" not in name]
    biases = [value.requires_grad_() for name, value in net.items() if "bias" in name]
    decay = min(MOST_DECAY, WEIGHT_DECAY / len(np.unique(examples.question)))
    groups = [{"params": decayed, "weight_decay": decay}, {"params": biases, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, LEARNING_RATE, fused=True)
    # Most candidates are plainly wrong. Right ones are drawn more often, and weighted back down.
    chance = weight.sqrt() * (1 + 7 * right) + 1e-9
    draws = torch.multinomial(chance, steps * BATCH, replacement=True, generator=generator).view(steps, BATCH)
    offsets, wanted, counts = offset[draws], right[draws], (weight / chance * ~blind).T[draws].mT
    for step, rows in enumerate(draws):
        for group in optimiser.param_groups:
            group["lr"] = LEARNING_RATE * min((step + 1) / 20, 1 - step / steps)
        shown = inputs.index_select(0, rows)
        if noisy:
            shown[:, noisy] += DISGUISE * torch.randn((BATCH, len(noisy)), generator=generator)
        logits = network_logits(net, shown, offsets[step], TORCH)
        loss = binary_cross_entropy_with_logits(logits, wanted[step].expand_as(logits), counts[step])
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()

    with torch.no_grad():
        blocks = row_blocks(len(inputs), BATCH)
        logits = torch.cat([network_logits(net, inputs[rows], offset[rows], TORCH) for rows in blocks], 1)
    held_out, parts = (logits * blind).sum(0).numpy(), examples.question % MEMBERS
    graph, blended = fit_trees(examples, held_out, parts) if trees else (None, held_out)
    weights = _exported(fixed, net)
    return {**weights, "trees": graph} if graph else weights, expit(blended)


def _exported(fixed: Weights, net: dict[str, Tensor]) -> Weights:
    arrays = {**fixed, **{name: value.detach().numpy() for name, value in net.items()}}
    return arrays | {"networks": export_networks(arrays)}


def _initial(features: int, generator: torch.Generator) -> dict[str, Tensor]:
    """A network that adds nothing to the prior."""
    first, second = HIDDEN
    return {
        "first": torch.randn(MEMBERS, features, first, generator=generator) / math.sqrt(3 * features),
        "first_bias": torch.zeros(MEMBERS, 1, first),
        "second": torch.randn(MEMBERS, first, second, generator=generator) / math.sqrt(first),
        "second_bias": torch.zeros(MEMBERS, 1, second),
        "last": torch.zeros(MEMBERS, second, 2),
        "direct": torch.zeros(MEMBERS, features, 2),
        "bias": torch.tensor([PRIOR_BIAS, CHOSEN_BIAS]).repeat(MEMBERS, 1, 1),
    }
