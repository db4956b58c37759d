"""The default trainer, against a float64 objective that SciPy minimises."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

import crfc
from crfc.training.objective import objective
from support import EDGE_TEMPLATE, TEMPLATE, Reference, toy_data

SHARED_IDS = "U%x[0,0]\nU%x[1,0]\nU%x[1,0]\nU:%x[0,0]/%x[-2,1]!\nU\nB\nB\nB2\n"
TIGHT = {"tolerance": 1e-6}


def assert_optimal(tagger, reference, l1=0.0, l2=1.0, free=None):
    reached, _ = reference.objective(reference.vector_of(tagger), l1, l2)
    assert tagger.training.objective == pytest.approx(reached, rel=1e-5)
    assert reached == pytest.approx(reference.minimum(l1, l2, free), rel=2e-5)


@pytest.mark.parametrize("template", [TEMPLATE, EDGE_TEMPLATE, "U:%x[0,0]", "B:%x[-1,1]/%x[0,1]"])
@pytest.mark.parametrize(("l1", "l2", "min_count"), [(0, 1, 1), (0.4, 0.05, 3)])
def test_reaches_the_optimum(template, l1, l2, min_count):
    data = toy_data(25)
    tagger = crfc.train(data, template=template, l1=l1, l2=l2, min_count=min_count, **TIGHT)
    reference = Reference.of_template(template, *data, min_count=min_count)
    assert tagger.training.weights == reference.size
    assert_optimal(tagger, reference, l1, l2)


def test_equal_strings_share_weights_and_repeats_count_twice():
    data = toy_data(25)
    tagger = crfc.train(data, template=SHARED_IDS, **TIGHT)
    # All the constant B lines end up in one matrix: 2 B + B2 has the penalty of sqrt(5) B.
    reference = Reference.of_template(SHARED_IDS.replace("B\nB\nB2", "B"), *data)
    reference.edge_values = [values * 5**0.5 for values in reference.edge_values]
    assert tagger.training.weights == reference.size + 9
    assert tagger.training.objective == pytest.approx(reference.minimum(), rel=2e-5)
    assert sorted(tagger.attributes()) == reference.state_names


@pytest.mark.parametrize("count", [1, 2, 17, 33, 300])
def test_the_gradient_vanishes_for_any_number_of_labels(count):
    labels = [f"y{n}" for n in range(count)]
    sequences = [
        [(f"w{n % 5}",) for n in range(first, count, 40)] for first in range(min(count, 40))
    ]
    answers = [labels[first::40] for first in range(min(count, 40))]
    tagger = crfc.train(sequences, answers, template="U:%x[0,0]\nB\n", **TIGHT)
    reference = Reference.of_template("U:%x[0,0]\nB\n", sequences, answers)
    vector = np.zeros(reference.size)
    for name, start, width in [(n, k * count, 1) for k, n in enumerate(reference.state_names)] + [
        ("B", reference.split, 2)
    ]:
        for key, weight in tagger.weights(name).items():
            places = [reference.labels.index(label) for label in ([key] if width == 1 else key)]
            vector[start + np.ravel_multi_index(places, (count,) * width)] = weight
    value, gradient = reference.objective(vector)
    assert tagger.training.objective == pytest.approx(value, rel=1e-5, abs=1e-5)
    assert gradient @ gradient / 2 <= 1e-4 * max(value, 0.01)


def test_real_values_of_either_sign():
    random = np.random.default_rng(0)
    rows, labels = toy_data(25)
    sequences = [
        [{w: 1, "x": random.normal(0, 5), "minus": -2, "off": 0} for w, _ in s] for s in rows
    ]
    assert_optimal(crfc.train(sequences, labels, **TIGHT), Reference.of_features(sequences, labels))


@pytest.mark.parametrize("template", [TEMPLATE, EDGE_TEMPLATE])
def test_sequence_weights_and_partial_labels(template):
    random = np.random.default_rng(1)
    sequences, labels = toy_data(25)
    weights = random.choice([0.3, 1, 4], 25)
    labels = [[[y, y, y, None, {y, "A"}][random.integers(5)] for y in row] for row in labels]
    tagger = crfc.train(sequences, labels, template=template, weights=weights, **TIGHT)
    assert_optimal(tagger, Reference.of_template(template, sequences, labels, weights=weights))


def test_weight_zero_is_the_same_as_absence():
    sequences, labels = toy_data(30)
    weighted = crfc.train(sequences, labels, template=TEMPLATE, weights=[1] * 20 + [0] * 10)
    without = crfc.train(sequences[:20], labels[:20], template=TEMPLATE)
    assert weighted.to_bytes() == without.to_bytes()


@pytest.mark.parametrize("template", [TEMPLATE, EDGE_TEMPLATE])
def test_seen_pairs(template):
    data = toy_data(20, labels=tuple("ACDFGHJK"))
    reference = Reference.of_template(template, *data)
    seen = sum(reference.counts(np.zeros(reference.size), s, True)[1] for s in range(20)) > 0
    tagger = crfc.train(data, template=template, pairs="seen", **TIGHT)
    assert tagger.training.weights == seen.sum() < reference.size
    assert_optimal(tagger, reference, free=seen)


def many_labels(count=100):
    """Each label has few successors, so that most transitions are never seen."""
    random = np.random.default_rng(0)
    paths = [np.cumsum([n, *random.integers(1, 3, n % 7)]) % count for n in range(count)]
    sequences = [[(f"w{(y + random.integers(2)) % 9}",) for y in path] for path in paths]
    return sequences, [[f"y{y:03}" for y in path] for path in paths]


# The last penalty lets the transitions out of the range in which blocks serve.
@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "iis"}, {"l2": 1e-6, "max_passes": 150}], ids=str
)
def test_seen_transitions_among_many_labels(options):
    data, template = many_labels(), "U:%x[0,0]\nB\n"
    tagger = crfc.train(data, template=template, pairs="seen", tolerance=1e-5, **options)
    reference = Reference.of_template(template, *data)
    vector = reference.vector_of(SimpleNamespace(weights=cache(tagger.weights)))
    value, gradient = reference.objective(vector, l2=options.get("l2", 1))
    assert tagger.training.objective == pytest.approx(value, rel=1e-5)
    if "l2" not in options:
        assert (gradient[vector != 0] ** 2).sum() / 2 < 1e-4 * value
    else:
        assert np.abs(vector[reference.split :]).max() > 15


@pytest.mark.parametrize("template", ["B\n", TEMPLATE, EDGE_TEMPLATE])
def test_the_warm_start_ends_training_only_near_the_optimum(template):
    """Alternating labels are the hard case: each token's marginals say nothing of the pairs."""
    sequences, labels = toy_data(300, longest=20)
    alternating = [["AC"[(n + t) % 2] for t in range(len(row))] for n, row in enumerate(labels)]
    for answers in alternating, labels:
        default, tight = (
            crfc.train(sequences, answers, template=template, **more).training
            for more in ({}, {"l1": 1e-9, **TIGHT})  # with L1, L-BFGS has the last word
        )
        assert default.objective == pytest.approx(tight.objective, rel=1e-3)
    assert (default.stop_reason, default.history[-1].stage) == ("converged", "warm start")


@pytest.mark.parametrize(
    "options", [{}, {"pairs": "seen"}, {"algorithm": "iis"}, {"algorithm": "pa"}], ids=str
)
def test_edge_attributes_where_most_transitions_are_forbidden(options, monkeypatch):
    sequences, _ = toy_data(12, longest=6, words=4)
    entities = [["S-X"], ["B-X", "I-X", "E-X"], ["B-Y", "E-Y"], ["O"], ["B-Y", "I-Y", "E-Y"]]
    labels = [[y for k in range(3) for y in entities[(n + k * k) % 5]] for n in range(12)]
    sequences = [(rows * 9)[: len(row)] for rows, row in zip(sequences, labels, strict=True)]
    options = {"template": EDGE_TEMPLATE, "constrain": True, "max_passes": 6} | options
    listed = crfc.train(sequences, labels, **options).training
    monkeypatch.setattr(objective, "listed_pairs", lambda *_: [])
    whole = crfc.train(sequences, labels, **options).training
    assert listed.objective == pytest.approx(whole.objective, rel=1e-4)
    assert listed.objective < listed.history[0].objective


@pytest.mark.parametrize("algorithm", ["lbfgs", "pa"])
def test_blocks_agree_with_whole_matrices_on_any_threads(algorithm, monkeypatch):
    sequences, labels = (part * 4 for part in many_labels())
    labels[3] = [None, *labels[3][1:]]
    options = {"template": "U:%x[0,0]\nB\n", "pairs": "seen", "algorithm": algorithm}
    one, three = (crfc.train(sequences, labels, threads=n, max_passes=5, **options) for n in (1, 3))
    assert one.to_bytes() == three.to_bytes()
    monkeypatch.setattr(objective, "listed_pairs", lambda *_: [])
    whole = crfc.train(sequences, labels, max_passes=5, **options).training
    assert one.training.objective == pytest.approx(whole.objective, rel=1e-4)


@pytest.mark.parametrize("l1", [0, 0.2])
def test_a_run_that_takes_over_stored_residuals_reaches_the_optimum(l1):
    data = toy_data(300, words=100)
    tuned = crfc.tune(data, template=TEMPLATE, dev=toy_data(30), l1=l1, l2=[0.5, 2, 30])
    tight = crfc.train(data, template=TEMPLATE, l1=l1, l2=tuned.best.l2, **TIGHT)
    assert tuned.tagger.training.objective == pytest.approx(tight.training.objective, rel=1e-3)


def test_the_mask_in_training():
    sequences, labels = toy_data(25, labels=("B-X", "B-X", "I-X", "O"))
    legal = [
        [
            "B-X" if y == "I-X" and before == "O" else y
            for before, y in zip(["O", *row], row, strict=False)
        ]
        for row in labels
    ]
    tagger = crfc.train(sequences, labels, template=TEMPLATE, constrain=True, **TIGHT)
    changed = np.not_equal(np.concatenate(labels), np.concatenate(legal)).sum()
    assert tagger.training.repaired_labels == changed > 0
    reference = Reference.of_template(TEMPLATE, sequences, legal)
    reference.forbidden[2, 1] = reference.forbidden_start[1] = -np.inf
    assert_optimal(tagger, reference)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l1": 0.1, "l2": 0},
        {"l2": 0.01},
        {"l2": 100},
        {"pairs": "seen"},
        {"template": EDGE_TEMPLATE},
    ],
    ids=str,
)
def test_the_default_stop_is_within_a_thousandth(options):
    data, options = toy_data(400, words=200, longest=15), {"template": TEMPLATE} | options
    default, tight = (
        crfc.train(data, **options).training,
        crfc.train(data, **options, **TIGHT).training,
    )
    assert default.stop_reason == "converged"
    assert default.objective <= tight.objective * 1.001


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l1": 0.2, "template": EDGE_TEMPLATE},
        {"pairs": "seen"},
        {"algorithm": "iis", "max_passes": 8},
        {"algorithm": "sgd", "clip": 2, "max_passes": 3},
    ],
    ids=str,
)
def test_threads_do_not_change_a_byte(options):
    data = toy_data(1500, labels=[f"y{n}" for n in range(20)], words=30_000, longest=20)
    options = {"template": TEMPLATE, "max_passes": 30} | options
    assert len({crfc.train(data, threads=n, **options).to_bytes() for n in (1, 2, 5)}) == 1


def test_huge_feature_values_give_no_nan():
    sequences = [[{"x": 1e4}, {"x": -1e4, "y": 1e4}], [{"y": 1e4}, {"x": 1e4}]]
    tagger = crfc.train(sequences, [["A", "C"], ["C", "A"]])
    assert tagger.tag_batch(sequences) == [["A", "C"], ["C", "A"]]
    np.testing.assert_allclose(
        tagger.marginals([{"x": 1e9}, {"y": -1e12}]).sum(axis=1), 1, rtol=1e-5
    )


@pytest.mark.parametrize(
    "options", [{"l2": 0}, {"l1": 1e6}, {"min_count": 10**6}, {"tolerance": 0}], ids=str
)
def test_extreme_settings_end(options):
    sequences = [[("a", "x"), ("b", "y")], [("b", "y")]]
    training = crfc.train(sequences, [["A", "C"], ["C"]], template=TEMPLATE, **options).training
    assert training.stop_reason in ("converged", "precision limit")
    assert -1e-4 <= training.objective <= 3 * np.log(2) + 1e-4


def test_the_warm_start_serves_long_sequences():
    """Errors spread evenly along a sequence must not pass for a single one."""
    data = toy_data(6, words=500, longest=3000)
    training = crfc.train(data, template=TEMPLATE).training
    optimum = crfc.train(data, template=TEMPLATE, **TIGHT).training.objective
    assert training.objective <= 1.001 * optimum
    assert [s for s in training.history if s.stage != "L-BFGS"][-1].objective < 1.05 * optimum


def test_an_objective_that_falls_to_zero_ends_training():
    sequences = [[(f"w{n}",), (f"v{n}",)] for n in range(50)]
    training = crfc.train(sequences, [["A", "C"]] * 50, template="U:%x[0,0]\nB", l2=0).training
    assert training.stop_reason == "converged"
    assert 1e-5 < training.objective < 1e-3
