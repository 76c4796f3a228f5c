"""A tag that was applied and never reviewed is neither right nor wrong, in every kind of evidence."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from tagstream import Question, Tagger
from tagstream.evidence.ridge import Ridge

CHAIN = {"title": "Best way to clean and lube a filthy chain"}


@pytest.fixture(scope="module")
def features(tagger):
    """The evidence for `chain`, with its newer examples unreviewed, and with them gone."""
    model, (column,) = tagger.model, tagger.vocabulary.columns(["chain"])
    labels = model.training_set.labels
    carrying = np.flatnonzero(labels[:, [column]].toarray())
    newer = sparse.lil_array(labels.shape, dtype=np.float32)
    newer[carrying[len(carrying) // 2 :], column] = 1
    gone = replace(model.training_set, labels=sparse.csr_array(labels - newer))
    histories = {"unreviewed": replace(gone, unreviewed=newer.tocsr()), "gone": gone}

    found = {}
    for name, training_set in histories.items():
        evidence = dict(model.evidence) | {"ridge": Ridge.fit(training_set, None, None)}
        scorer = Tagger(replace(model, training_set=training_set, evidence=evidence, preparation=None)).scorer
        ((question, vector, _),) = tagger.encoder.embed([Question(**CHAIN)])
        values = scorer.extractor.weigh(scorer.extractor.batch([question], vector[None]))
        keys = list(scorer.extractor.features)
        (row,) = scorer.extractor.describe(values, np.array([0]), np.array([column]), keys)
        found[name] = dict(zip(keys, row.tolist(), strict=True))
    return found


@pytest.mark.parametrize("feature", [("neighbours", "wide"), ("ridge", "estimate"), ("recency", "lately")])
def test_it_counts_for_more_than_a_tag_that_was_left_off(features, feature):
    assert features["unreviewed"][feature] > features["gone"][feature] + 0.02
