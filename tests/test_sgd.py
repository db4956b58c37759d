import numpy as np
import pytest

import crfc
from support import EDGE_TEMPLATE, TEMPLATE, Reference, toy_data

ONE_BATCH = {"template": EDGE_TEMPLATE, "algorithm": "sgd", "batch_size": 1000, "l2": 0}


@pytest.mark.parametrize("update", ["adagrad", "momentum"])
@pytest.mark.parametrize("clip", [None, 1.5])
@pytest.mark.parametrize("average", [False, True])
def test_steps_follow_the_formulas(update, clip, average):
    # Few words, so that no two attributes always occur together and share a row.
    data = toy_data(40, words=6)
    options = ONE_BATCH | {"template": "U0:%x[0,0]\nU1:%x[-1,0]\nB1:%x[0,1]\n"}
    reference = Reference.of_template(options["template"], *data)
    vector, sums, iterates = np.zeros(reference.size), 0, []
    for step in range(5):
        gradient, rate = reference.objective(vector, l2=0)[1], 0.02 * 0.5 ** (step // 2)
        gradient *= min(1, (clip or np.inf) / np.linalg.norm(gradient))
        sums = sums + gradient**2 if update == "adagrad" else 0.9 * sums + gradient
        vector = vector - rate * (gradient / np.sqrt(sums + 0.01) if update == "adagrad" else sums)
        iterates.append(vector)
    tagger = crfc.train(
        data, **options, update=update, clip=clip, average=average, learning_rate=0.02,
        decay=0.5, decay_every=2, max_passes=5,
    )  # fmt: skip
    expected = np.average(iterates, axis=0, weights=range(1, 6)) if average else vector
    np.testing.assert_allclose(reference.vector_of(tagger), expected, atol=2e-5)
    assert tagger.training.objective == pytest.approx(
        reference.objective(expected, l2=0)[0], rel=1e-4
    )


@pytest.mark.parametrize("options", [{}, {"update": "momentum"}], ids=str)
@pytest.mark.parametrize("penalty", [{"l2": 2}, {"l1": 0.5, "l2": 0.1}], ids=str)
def test_approaches_the_optimum(options, penalty):
    data = toy_data(300, words=30)
    optimum = crfc.train(data, template=TEMPLATE, **penalty).training.objective
    online = crfc.train(
        data, template=TEMPLATE, algorithm="sgd", max_passes=100, **options, **penalty
    )
    assert online.training.objective == pytest.approx(optimum, rel=0.02)


def test_the_seed_decides_the_model():
    data = toy_data(200)
    models = [
        crfc.train(data, algorithm="sgd", seed=seed, max_passes=2).to_bytes() for seed in (1, 1, 2)
    ]
    assert models[0] == models[1] != models[2]


@pytest.mark.parametrize("rate", [50, 1e12])
def test_divergence_is_explained(rate):
    with pytest.raises(crfc.Error, match=r"diverged.*learning_rate"):
        crfc.train(toy_data(200), algorithm="sgd", update="momentum", learning_rate=rate, l2=0)
