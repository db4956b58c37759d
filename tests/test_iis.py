import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import logsumexp

import crfc
from support import EDGE_TEMPLATE, TEMPLATE, Reference, toy_data

PLAIN = {"algorithm": "iis", "accelerate": False}


def textbook_step(reference, vector, l2):
    """Solve each weight's equation by bisection, in float64."""
    sequences = range(len(reference.weights))
    totals = np.array(
        [reference.state_values[s].sum() + reference.edge_values[s].sum() for s in sequences]
    )
    expected = np.array([reference.counts(vector, s, False)[1] for s in sequences])
    observed = sum(reference.counts(vector, s, True)[1] for s in sequences)

    def excess(d, k):
        return (
            np.exp(min(logsumexp(d * totals, b=expected[:, k]), 700))
            + l2 * (vector[k] + d)
            - observed[k]
        )

    return np.array([brentq(excess, -50, 50, (k,), xtol=1e-12) for k in range(reference.size)])


@pytest.mark.parametrize("longest", [6, 400])
def test_the_update_solves_its_equation(longest):
    """Long sequences have totals in the thousands, where exp(d * total) overflows."""
    data = toy_data(6, longest=longest)
    template = TEMPLATE.replace("B\n", "B:%x[0,1]\n")
    reference, vector = Reference.of_template(template, *data), None
    for passes in (2, 3):
        vector = np.zeros(reference.size) if vector is None else vector
        step = textbook_step(reference, vector, 0.5)
        tagger = crfc.train(data, template=template, l2=0.5, max_passes=passes, **PLAIN)
        np.testing.assert_allclose(reference.vector_of(tagger) - vector, step, rtol=5e-3, atol=2e-6)
        vector = reference.vector_of(tagger)


@pytest.mark.parametrize("options", [{}, {"pairs": "seen"}, {"template": EDGE_TEMPLATE}], ids=str)
def test_the_plain_update_descends_to_the_optimum(options):
    data, options = toy_data(12, longest=3), {"template": TEMPLATE} | options
    training = crfc.train(data, tolerance=1e-5, **PLAIN, **options).training
    objectives = np.array([step.objective for step in training.history])
    assert (np.diff(objectives) <= 1e-6 * objectives[1:]).all()
    optimum = crfc.train(data, tolerance=1e-7, **options).training.objective
    assert training.objective == pytest.approx(optimum, rel=1e-4)


def test_acceleration_reaches_the_tolerance_much_sooner():
    data = toy_data(300, words=100, longest=30)
    optimum = crfc.train(data, template=TEMPLATE, tolerance=1e-6).training.objective
    fast = crfc.train(data, template=TEMPLATE, algorithm="iis").training
    assert fast.stop_reason == "converged"
    assert optimum * 0.9999 <= fast.objective <= optimum * 1.01
    assert (np.diff([step.objective for step in fast.history]) <= 0).all()
    plain = crfc.train(data, template=TEMPLATE, max_passes=2 * fast.evaluations, **PLAIN).training
    assert plain.objective > fast.objective


def test_real_values_and_sequence_weights():
    random = np.random.default_rng(0)
    rows, labels = toy_data(30)
    sequences = [[{word: random.random() * 3, "bias": 0.5} for word, _ in s] for s in rows]
    weights = random.uniform(0.5, 2, 30)
    training = crfc.train(
        sequences, labels, weights=weights, algorithm="iis", tolerance=1e-4
    ).training
    expected = Reference.of_features(sequences, labels, weights=weights).minimum()
    assert training.objective == pytest.approx(expected, rel=5e-4)


def test_what_iis_cannot_do_is_refused_with_the_reason():
    with pytest.raises(crfc.Error, match=r"l1 cannot apply to iis.*differentiable"):
        crfc.train(toy_data(), algorithm="iis", l1=1)
    with pytest.raises(crfc.DataError, match=r"at least 0.*slope is -2"):
        crfc.train([[{"a": 1, "slope": -2}]], [["A"]], algorithm="iis")
    with pytest.raises(crfc.Error, match="partly labelled"):
        crfc.train([["a", "b"]], [["A", None]], algorithm="iis")
