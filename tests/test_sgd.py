import numpy as np
import pytest

import crfc
from crfc.corpus.splits import shuffled
from support import EDGE_TEMPLATE, TEMPLATE, Reference, all_paths, toy_data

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


def corrected(reference, orders, algorithm, **options):
    """The textbook rules, a sequence at a time, with the best paths found by enumeration."""
    count, c = len(reference.labels), options.get("aggressiveness", 1)
    w, iterates = np.zeros(reference.size), []
    variance = np.full(reference.size, options.get("variance", 1.0))
    for s in np.concatenate(orders):
        x, e, mask = reference.state_values[s], reference.edge_values[s][1:], reference.masks[s]
        scores = x @ w[: reference.split].reshape(-1, count)
        steps = (e @ w[reference.split :].reshape(-1, count**2)).reshape(-1, count, count)
        found = []
        for paths, totals in (all_paths(scores + extra, steps) for extra in (mask, 0)):
            path = min(paths[totals == totals.max()], key=lambda path: path[::-1].tolist())
            pairs = np.eye(count**2)[path[:-1] * count + path[1:]]
            found.append((path, np.append(x.T @ np.eye(count)[path], e.T @ pairs)))
        (gold, wanted), (best, got) = found
        if wrong := np.count_nonzero(gold != best):
            delta, weight = wanted - got, reference.weights[s]
            margins = {"one": 1, "root": wrong**0.5, "count": wrong}
            loss = margins["count" if algorithm == "arow" else options.get("margin", "root")]
            loss -= w @ delta
            if algorithm == "perceptron":
                w = w + weight * delta
            elif algorithm == "pa":
                steps = {
                    "none": loss / (delta @ delta),
                    "linear": min(c * weight, loss / (delta @ delta)),
                    "squared": loss / (delta @ delta + 0.5 / (c * weight**2)),
                }
                w = w + steps[options.get("slack", "linear")] * delta
            else:
                gamma = options.get("gamma", 1) / weight**2
                w = w + loss / (gamma + variance @ delta**2) * variance * delta
                variance = 1 / (1 / variance + delta**2 / gamma)
        iterates.append(w)
    return np.mean(iterates, axis=0) if options.get("average", algorithm != "arow") else w


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "perceptron"},
        {"algorithm": "perceptron", "average": False},
        {"algorithm": "pa", "aggressiveness": 0.1},
        {"algorithm": "pa", "slack": "none", "margin": "count", "average": False},
        {"algorithm": "pa", "slack": "squared", "margin": "one", "aggressiveness": 0.1},
        {"algorithm": "arow", "variance": 0.5, "gamma": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("partial", [False, True])
def test_mistakes_are_corrected_as_the_textbooks_say(options, partial):
    rows, labels = toy_data(25, longest=4, words=30)
    random = np.random.default_rng(1)
    # Real values leave no ties. `twin` shares a row with `word`, and `x` is on every token.
    sequences = [
        [{f"word{word}": 1, f"twin{word}": 1, "x": random.normal()} for word, _ in tokens]
        for tokens in rows
    ]
    labels = [[{"A", "C"} if partial and y == "C" else y for y in row] for row in labels]
    weights = random.choice([0.5, 1, 2], 25)
    reference = Reference.of_features(sequences, labels, weights=weights)
    orders = [shuffled(25, 0)[shuffled(25, 0, epoch)] for epoch in range(3)]
    tagger = crfc.train(sequences, labels, weights=weights, max_passes=3, **options)
    expected = corrected(reference, orders, **options)
    np.testing.assert_allclose(reference.vector_of(tagger), expected, atol=1e-4)


@pytest.mark.parametrize("algorithm", ["perceptron", "pa", "arow"])
def test_mistake_driven_rules_fit_separable_data_with_any_threads(algorithm):
    sequences, _ = toy_data(2000, words=20)
    labels = [[f"{tag}{int(word[1:]) % 2}" for word, tag in rows] for rows in sequences]
    for size in (1, 200):
        options = {"template": EDGE_TEMPLATE, "batch_size": size, "max_passes": 30}
        one, three = (
            crfc.train(sequences, labels, algorithm=algorithm, threads=threads, **options)
            for threads in (1, 3)
        )
        assert one.to_bytes() == three.to_bytes()
        assert one.training.objective == 0
        assert crfc.evaluate(one, sequences, labels).accuracy > 0.99


@pytest.mark.parametrize("slack", ["none", "linear", "squared"])
def test_a_mistake_that_no_weight_can_correct_changes_nothing(slack):
    tagger = crfc.train([[{}], [{}]], [["A"], ["C"]], algorithm="pa", slack=slack)
    assert tagger.marginals([{}]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "pa", "l2": 1},
        {"algorithm": "arow", "average": True},
        {"algorithm": "perceptron", "gamma": 2},
        {"batch_size": 2},
    ],
    ids=str,
)
def test_options_of_other_rules_are_refused(options):
    with pytest.raises(crfc.Error, match="cannot apply"):
        crfc.train(toy_data(), **options)
