"""`init` with new data keeps what the model knew, and with the old data is like a cold start."""

import numpy as np
import pytest

import crfc
from crfc.tagger import model_of
from support import DATA as CORPORA
from support import EDGE_TEMPLATE, EXAMPLES, TEMPLATE, Reference, needs_data, toy_data

DATA, TEST = toy_data(300, words=150), toy_data(400, words=150, seed=1)
FEW = toy_data(10, words=150, seed=2)
ALGORITHMS = [{"algorithm": name} for name in ("lbfgs", "iis", "sgd", "perceptron", "pa", "arow")]
SHAPES = [{"pairs": "seen"}, {"buckets": 100_000}, {"l1": 0.3}, {"min_count": 2}]


def f1(tagger, data=TEST):
    return crfc.evaluate(tagger, data).f1


def joined(*parts):
    return tuple([each for part in parts for each in part[side]] for side in (0, 1))


@pytest.mark.parametrize("options", [{}, {"template": EDGE_TEMPLATE}, *SHAPES[:3]], ids=str)
def test_resuming_begins_where_the_model_ended(options):
    options = {"template": TEMPLATE} | options
    first = crfc.train(DATA, **options)
    del options["template"]
    again = crfc.train(DATA, init=first.to_bytes(), **options).training
    assert again.history[0].objective == pytest.approx(first.training.objective, rel=1e-5)
    assert again.evaluations < first.training.evaluations


@pytest.mark.parametrize("options", [{}, {"l1": 0.1}, {"algorithm": "iis"}], ids=str)
def test_rounds_on_old_and_new_data_end_as_a_cold_start_does(options):
    data, tagger = DATA, crfc.train(DATA, template=TEMPLATE, max_passes=2, **options)
    for seed in (3, 4, 5):
        data = joined(data, toy_data(30, words=200, seed=seed))
        tagger = crfc.train(data, init=tagger, **options)
    cold = crfc.train(data, template=TEMPLATE, **options)
    assert tagger.training.objective == pytest.approx(cold.training.objective, rel=1e-2)
    assert f1(tagger) == pytest.approx(f1(cold), abs=0.01)


@pytest.mark.parametrize("options", ALGORITHMS + SHAPES, ids=str)
@pytest.mark.parametrize("template", [TEMPLATE, EDGE_TEMPLATE], ids=["plain", "edges"])
def test_a_few_sequences_lose_nothing(template, options):
    old = crfc.train(DATA, template=template, **options)
    new = crfc.train(FEW, init=old, **options)
    assert f1(new) > f1(old) - 0.015
    assert f1(new, FEW) >= f1(old, FEW)


@pytest.mark.parametrize("kind", ["dicts", "vectors", "large", "quantised", "crowded buckets"])
def test_a_few_sequences_lose_nothing_of_other_kinds_of_model(kind, tmp_path):
    table = np.random.default_rng(0).normal(size=(150, 100))

    def shaped(data):
        if kind in ("dicts", "large"):
            size = 1e9 if kind == "large" else 1
            return [[{w: 1, p: size} for w, p in rows] for rows in data[0]], data[1]
        if kind == "vectors":
            return [table[[int(w[1:]) for w, _ in rows]] for rows in data[0]], data[1]
        return data

    options = {"quantised": {"template": TEMPLATE, "l1": 0.1}, "crowded buckets": {"buckets": 300}}
    old = crfc.train(shaped(DATA), **options.get(kind, {}))
    old.save(tmp_path / "old", quantise=kind == "quantised")
    new = crfc.train(shaped(FEW), init=tmp_path / "old")
    assert f1(new, shaped(TEST)) > f1(old, shaped(TEST)) - 0.015


@pytest.mark.parametrize("options", [{}, {"l1": 0.2}, {"algorithm": "iis"}], ids=str)
@pytest.mark.parametrize("template", [TEMPLATE, EDGE_TEMPLATE], ids=["plain", "edges"])
def test_an_update_minimises_the_documented_objective(template, options):
    old = crfc.train(DATA, template=template)
    new = crfc.train(FEW, init=old, tolerance=1e-6, **options)
    reference, l1 = Reference.of_template(template, *FEW), options.get("l1", 0)
    before, after = reference.vector_of(old), reference.vector_of(new)
    is_right = np.concatenate([np.equal(old.tag(s), y) for s, y in zip(*FEW, strict=True)])
    shares = [
        (is_right @ np.vstack(values) ** 2 / len(is_right)).repeat(3**power)
        for power, values in ((1, reference.state_values), (2, reference.edge_values))
    ]
    if template == TEMPLATE:  # constant transitions count on every token
        shares[1][:] = is_right.mean()
    stiffness = 300 * (1 + 3000 / len(is_right))
    ridge, move = 1 + stiffness * np.concatenate(shares) * (before != 0), after - before
    loss, gradient = reference.objective(after, 0, 0)
    value = loss + l1 * np.abs(move).sum() + ridge @ move**2 / 2
    assert new.training.objective == pytest.approx(value, rel=1e-4)
    gradient += ridge * move
    slopes = np.where(move, gradient + l1 * np.sign(move), gradient - gradient.clip(-l1, l1))
    assert slopes @ (slopes / ridge) < 1e-3 * value


@pytest.mark.parametrize("options", [*ALGORITHMS, {"l1": 0.1}, {"pairs": "seen"}], ids=str)
def test_an_update_learns_new_labels_new_words_and_corrections(options):
    old = crfc.train(DATA, template=TEMPLATE, **options)
    sequences, labels = toy_data(24, words=150, seed=6)
    taught = {("novel", "p9"): "Z", ("w3", "p0"): "C", ("fresh", "p1"): "D"}
    assert old.tag([("w3", "p0")]) == ["A"]
    for number, (rows, tags) in enumerate(zip(sequences, labels, strict=True)):
        row, label = list(taught.items())[number % 3]
        rows.append(row)
        tags.append(label)
    new = crfc.train(sequences, labels, init=old, **options)
    assert new.labels == ["A", "C", "D", "Z"]
    for row, label in taught.items():
        assert np.mean([new.tag([*rows, row])[-1] == label for rows in TEST[0][:50]]) > 0.7
    assert f1(new) > f1(old) - 0.05  # the test data lack the correction
    unmet = {f"U0:w{n}" for n in range(150)} - {f"U0:{w}" for s in sequences for w, _ in s}
    assert all(new.weights(name) == old.weights(name) for name in unmet)


def test_every_label_column_keeps_what_it_knew():
    def columns(data):
        pairs = zip(*data, strict=True)
        return data[0], [
            [(y, f"t{int(w[1:]) % 4}") for (w, _), y in zip(*p, strict=True)] for p in pairs
        ]

    old = crfc.train(columns(DATA), template=TEMPLATE)
    new = crfc.train(columns(FEW), init=old)
    assert new.layers == 2
    assert f1(new, columns(TEST)) > f1(old, columns(TEST)) - 0.015


@pytest.mark.parametrize("size", [3, None], ids=["update", "retraining"])
def test_adjustments_stay_as_they_are(size):
    corpus = crfc.read(EXAMPLES / "medical.jsonl")
    data = corpus[:size] if size else corpus
    plain = crfc.train(corpus)
    kind, text = corpus.labels[0][0][2], "甲乙丙丁戊己"
    changes = {"bias": {"O": 2.5}, "threshold": 0.6, "force": {"thing": ["丙丁"]}}
    changes |= {"force_patterns": {"code": "[0-9]{3}x"}}
    terms = {"dictionaries": {kind: ["戊己"]}}
    tagger = plain.adjusted(**terms).adjusted(**changes)
    for _ in range(2):
        tagger = crfc.train(data, init=tagger)
    wanted = crfc.train(data, init=crfc.train(data, init=plain.adjusted(**terms)))
    unlisted = crfc.train(data, init=crfc.train(data, init=plain))

    def outside(tagger, text):
        return tagger.marginals(text)[..., tagger.labels.index("O")]

    assert outside(wanted, text)[-1] < outside(unlisted, text)[-1]
    wanted = wanted.adjusted(**changes)
    for each in (*corpus.sequences[:10], text + "123x"):
        np.testing.assert_allclose(outside(tagger, each), outside(wanted, each), atol=0.01)
    assert {"thing", "code"} <= {entity.label for entity in tagger.entities(text + "123x")}
    assert model_of(tagger).layers[0].threshold == pytest.approx(0.6)


def test_a_type_that_was_only_forced_can_be_learnt():
    old = crfc.train(EXAMPLES / "medical.jsonl").adjusted(force={"thing": ["丙丁"]})
    new = crfc.train(
        ["看到桌子了", "这桌子很好", "桌子坏了"],
        [[(n, n + 2, "thing")] for n in (2, 1, 0)],
        init=old,
    )
    assert [(each.text, each.label) for each in new.entities("看到桌子了")] == [("桌子", "thing")]


@needs_data
def test_ten_sentences_do_not_lower_a_presets_f1():
    train, test = (crfc.read(CORPORA / "cmedqaner" / name) for name in ("train.txt", "test.txt"))
    old = new = crfc.train(train[:200])
    for start in (200, 210, 220):
        new = crfc.train(train[start : start + 10], init=new)
    assert f1(new, test) > f1(old, test) - 0.005
