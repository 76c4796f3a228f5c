from dataclasses import replace

import numpy as np
import pytest

from tagstream.compute.sparse import indicator
from tagstream.scoring.calibration import HabitCalibration

LOGITS = np.linspace(-6, 6, 50)


@pytest.mark.parametrize(("lately", "sign"), [(1, -1), (2, 0), (3, 1)])
def test_probabilities_follow_the_number_of_tags_that_people_lately_give(tagger, lately, sign):
    labels = indicator([range(2)] * 3000 + [range(lately)] * 500, 3)
    training_set = replace(tagger.model.training_set, labels=labels, unreviewed=indicator([[]] * 3500, 3))
    shifts = HabitCalibration(training_set).shifts(LOGITS, np.ones(50, bool))
    assert np.sign(shifts[0].round(3)) == sign
    # The surest scores, on which auto_apply acts, hardly move, and no two tags change places.
    assert abs(shifts[-1]) < 0.01
    assert (np.diff(LOGITS + shifts) > 0).all()


def test_one_bulk_filing_is_no_habit(tagger):
    labels = indicator([range(2)] * 3300 + [range(3)] * 150 + [range(2)] * 50, 3)
    training_set = replace(tagger.model.training_set, labels=labels, unreviewed=indicator([[]] * 3500, 3))
    assert HabitCalibration(training_set).shifts(LOGITS, np.ones(50, bool)).max() < 0.01
