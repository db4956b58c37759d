"""Features and sequence weights of any allowed size train as well as ordinary ones."""

import importlib

import numpy as np
import pytest
from scipy.optimize import minimize

import crfc
from crfc import pycrfsuite
from support import Reference, toy_data

DATA, TEST = toy_data(40, words=15), toy_data(200, words=15, seed=5)
ALGORITHMS = ["lbfgs", "iis", "sgd", "perceptron", "pa", "arow"]


def telling(label, random):
    """From 0 to 1, and larger for later labels."""
    return ("ACD".index(label) + random.uniform(0, 1.5)) / 3.5


KINDS = {
    "noise": lambda size, label, random: {"x": size * random.uniform(0.1, 1)},
    "signal": lambda size, label, random: {"x": size * telling(label, random)},
    "negative": lambda size, label, random: {"x": -size * telling(label, random)},
    "many": lambda size, label, random: {
        f"x{n}": size ** (n / 4) * random.uniform() for n in range(1, 5)
    },
    "collinear": lambda size, label, random: {
        "start": size / 2,
        "end": size / 2 * (1 + telling(label, random) / 100),
    },
    "outliers": lambda size, label, random: {
        "x": size if random.random() < 0.02 else telling(label, random)
    },
}


def features(data, kind, size):
    random = np.random.default_rng(0)
    return [
        [
            {word: 1.0, tag: 1.0} | KINDS[kind](size, label, random)
            for (word, tag), label in zip(rows, labels, strict=True)
        ]
        for rows, labels in zip(*data, strict=True)
    ], data[1]


def accuracy(kind, size, **options):
    tagger = crfc.train(features(DATA, kind, size), **options)
    return crfc.evaluate(tagger, features(TEST, kind, size)).f1


def excess(tagger, reference, l1, l2):
    """How far SciPy gets below the tagger's objective in float64, with standardised features."""
    sizes = np.ones(reference.size)
    largest = np.abs(np.vstack(reference.state_values)).max(axis=0)
    sizes[: reference.split] = largest.clip(min(l2, 1) ** 0.5).repeat(len(reference.labels))
    vector = reference.vector_of(tagger)
    reached = reference.objective(vector, l1, l2)[0]
    assert tagger.training.objective == pytest.approx(reached, rel=1e-4)

    def relative(parts):
        plus, minus = parts.reshape(2, -1) / sizes
        value, gradient = reference.objective(plus - minus, 0, l2)
        slopes = np.append((l1 + gradient) / sizes, (l1 - gradient) / sizes)
        return 100 * (value + l1 * (plus + minus).sum()) / reached, 100 * slopes / reached

    start = np.append(vector * sizes, -vector * sizes).clip(0)
    bounds = [(0, None)] * len(start)
    return 100 / minimize(relative, start, jac=True, bounds=bounds, options={"maxfun": 25}).fun - 1


@pytest.mark.parametrize(
    ("kind", "size", "options"),
    [
        ("noise", 1e12, {}),
        ("signal", 1e9, {}),
        ("negative", 1e4, {"l1": 0.3}),
        ("many", 1e12, {}),
        ("many", 1e12, {"algorithm": "iis"}),
        ("signal", 1e-7, {"l2": 1e-14}),
        ("signal", 1e-9, {}),
        ("signal", 1e12, {"weights": np.full(40, 1e6), "l2": 1e6}),
        ("signal", 1e12, {"weights": np.full(40, 1e-6), "l2": 1e-6}),
    ],
)
def test_converged_is_true(kind, size, options):
    data = features(DATA, kind, size)
    tagger = crfc.train(data, **options)
    assert tagger.training.stop_reason == "converged" or options.get("l2") == 1e-14
    reference = Reference.of_features(*data, weights=options.get("weights"))
    allowed = 1e-2 if "algorithm" in options else 1e-3
    if "converged" in tagger.training.stop_reason:
        assert excess(tagger, reference, options.get("l1", 0), options.get("l2", 1)) < allowed
    assert crfc.evaluate(tagger, features(TEST, kind, size)).f1 > 0.65


@pytest.mark.parametrize("algorithm", ["lbfgs", "iis"])
@pytest.mark.parametrize("kind", ["collinear", "outliers"])
def test_converged_is_not_said_where_progress_cannot_show_it(kind, algorithm):
    tagger = crfc.train(features(DATA, kind, 1e12), algorithm=algorithm, max_passes=200)
    assert tagger.training.stop_reason != "converged"
    assert crfc.evaluate(tagger, features(TEST, kind, 1e12)).f1 > 0.7


@pytest.mark.parametrize(
    "options",
    [
        *({"algorithm": name} for name in ALGORITHMS),
        {"algorithm": "sgd", "update": "momentum"},
        {"algorithm": "sgd", "clip": 5, "l1": 0.1},
        {"pairs": "seen"},
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", ["noise", "signal", "many"])
def test_every_trainer_takes_large_features(kind, options):
    ordinary = accuracy(kind, 1, **options)
    assert min(accuracy(kind, size, **options) for size in (1e3, 1e12)) > ordinary - 0.07


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_tiny_features_are_learnt_without_a_penalty(algorithm):
    options = {"algorithm": algorithm, "l2": 0, "max_passes": 60}
    assert accuracy("signal", 1e-8, **options) > accuracy("signal", 1, **options) - 0.05


def test_features_too_small_for_a_model_are_not_said_to_converge():
    tiny = [[{word: 1e-14} for word, _ in rows] for rows in DATA[0]]
    tagger = crfc.train(tiny, DATA[1], l2=0)
    assert tagger.training.stop_reason != "converged"
    assert crfc.Tagger.load(tagger.to_bytes()).labels == tagger.labels
    assert "scale them" in crfc.train(tiny, DATA[1]).training.notes[0]


@pytest.mark.parametrize(
    "options",
    [{"algorithm": "perceptron"}, {"algorithm": "sgd", "update": "momentum"}, {"algorithm": "sgd"}],
    ids=str,
)
def test_extreme_sequence_weights_do_not_wreck_online_trainers(options):
    ordinary, has_penalty = accuracy("signal", 1, **options), options["algorithm"] == "sgd"
    for size in (1e-6, 1e6):
        scaled = {"weights": np.full(40, size), "l2": size * has_penalty}
        assert accuracy("signal", 1, **options, **scaled) == pytest.approx(ordinary, abs=0.02)
    if options != {"algorithm": "sgd"}:  # AdaGrad follows the weights as they are
        assert accuracy("signal", 1, **options, weights=[1e6] + [1] * 39) > ordinary - 0.1


def test_large_values_in_vectors_and_through_other_interfaces():
    (sequences, labels), (held, answers) = (features(d, "signal", 1e11) for d in (DATA, TEST))
    wanted = accuracy("signal", 1) - 0.03
    names = sorted({name for tokens in sequences for token in tokens for name in token})

    def matrices(sequences):
        return [np.array([[t.get(n, 0) for n in names] for t in tokens]) for tokens in sequences]

    assert (
        crfc.evaluate(crfc.train(matrices(sequences), labels), matrices(held), answers).f1 > wanted
    )
    pytest.importorskip("sklearn")
    estimator = importlib.import_module("crfc.sklearn").CRF
    assert estimator().fit(sequences, labels).score(held, answers) > wanted
    trainer = pycrfsuite.Trainer(verbose=False)
    for example in zip(sequences, labels, strict=True):
        trainer.append(*example)
    trainer.train("")
    assert crfc.evaluate(trainer.native, held, answers).f1 > wanted
    assert crfc.check_gradient(sequences, labels)
