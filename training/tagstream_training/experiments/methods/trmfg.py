"""The product's TRMFG with the paper's settings, its ablations, and its sweep over facets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from tagstream.events import Question
from tagstream_training.experiments.inputs import Inputs
from tagstream_training.experiments.learning import LEAST_STEPS_AN_EPOCH, learn, mask, trainable_parameters
from tagstream_training.experiments.method import BLOCK, Fitted, Method
from tagstream_training.experiments.methods.matching import LEARNING_RATES, tag_question_edges
from tagstream_training.experiments.task import Probe
from tagstream_training.trmfg.fitting import Fit
from tagstream_training.trmfg.hyperparameters import CHILD_TO_PARENT, PAPER, PARENT_TO_CHILD, TAG_TO_QUESTION

# Section 5.8 names no threshold, and the loss leaves raw scores free to shift. So a facet retrieves the tags that
# have this share of its softmax.
RETRIEVED_SHARE = 0.1


def _variant(name: str, **changes: Any) -> Method:
    def fit(inputs: Inputs, learning_rate: float, seed: int) -> Fitted:
        task, sizes = inputs.task, inputs.sizes
        network = replace(
            PAPER,
            width=sizes.width if sizes.width < inputs.corpus.vectors.shape[1] else None,
            batch=sizes.batch,
            least_steps_an_epoch=LEAST_STEPS_AN_EPOCH,
            learning_rate=learning_rate,
            **changes,
        )
        training = Fit(inputs.corpus, inputs.graph, network, seed, "cpu")

        def by_facet(questions: Sequence[Question]) -> Tensor:
            tags, given = training.tag_embeddings(), tag_question_edges(task.marked(q.tags for q in questions))
            vectors = torch.from_numpy(inputs.vectors(questions))
            return training.average.embed_questions(vectors, tags, given) @ tags[-1].T

        def retrieved(probe: Probe) -> dict[str, float]:
            found = right = 0
            for start in range(0, len(probe.questions), BLOCK):
                questions, truth = probe.questions[start : start + BLOCK], probe.truth[start : start + BLOCK]
                given = mask(task.marked(question.tags for question in questions))
                shares = by_facet(questions).masked_fill(given[:, None], -torch.inf).softmax(2)
                tags = shares.amax(1) >= RETRIEVED_SHARE
                found, right = found + int(tags.sum()), right + int((tags & mask(task.marked(truth))).sum())
            return {"retrieved": found / len(probe.truth), "retrieved_right": right / len(probe.truth)}

        # Section 4.4: a tag's score is that of its best facet.
        fitted = learn(inputs, training.average, training.epoch, lambda questions: by_facet(questions).amax(1))
        return replace(fitted, parameters=trainable_parameters(training.model), figures=retrieved)

    return Method(name, fit, "learning rate", LEARNING_RATES, variant_of="TRMFG" if changes else None)


TRMFG = _variant("TRMFG")
ABLATIONS = (
    _variant("TRMFG w/o Multi-Faceted", facets=1),
    _variant("TRMFG w/o Q-T", relations=(PARENT_TO_CHILD, CHILD_TO_PARENT)),
    _variant("TRMFG w/o C-P", relations=(TAG_TO_QUESTION, PARENT_TO_CHILD)),
    _variant("TRMFG w/o P-C", relations=(TAG_TO_QUESTION, CHILD_TO_PARENT)),
)
# The first trains as the authors' code does, and the second as the default model does.
DEPARTURES = (
    _variant("TRMFG with targets shown", hide_targets=False),
    _variant("TRMFG with seen negatives", unseen_negatives=False),
)
SWEEP = {count: replace(_variant(f"TRMFG with {count} facets", facets=count), split="edge") for count in (2, 3, 6)}
FACETS = dict(sorted((SWEEP | {1: ABLATIONS[0], PAPER.facets: TRMFG}).items()))
