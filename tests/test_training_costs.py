"""Each saving of time or memory in training, by counting what it saves."""

import numpy as np

import crfc
from _crfc.features.attributes import Attributes
from _crfc.training import indexing
from support import TEMPLATE, toy_data


def test_all_attributes_that_always_occur_together_share_a_row():
    tokens, together = 200, 3
    offsets = np.arange(tokens + 1) * together
    ids = np.arange(tokens * together, dtype=np.int32)
    lists = Attributes.of(offsets[:1], offsets, ids, None)
    groups, counts, _ = indexing.survey(lists, np.arange(tokens), len(ids))
    assert groups.tolist() == (ids // together).tolist()
    assert counts.tolist() == [1] * tokens


def test_a_preset_stops_short_of_the_optimum_unless_given_a_tolerance():
    data = toy_data(60)
    quick, exact = (crfc.train(data, **more).training for more in ({}, {"tolerance": 1e-3}))
    assert quick.evaluations < 0.7 * exact.evaluations
    assert exact.objective < quick.objective < 1.05 * exact.objective


def test_a_template_keeps_the_usual_tolerance():
    data = toy_data(60)
    usual, given = (
        crfc.train(data, template=TEMPLATE, **more).training for more in ({}, {"tolerance": 1e-3})
    )
    assert (usual.evaluations, usual.objective) == (given.evaluations, given.objective)
