"""The other toolkits as oracles, and the published figures."""

import re
import subprocess
import sys

import numpy as np
import pytest

import crfc
from support import DATA, EDGE_TEMPLATE, TEMPLATE, expand, needs_data, toy_data, write_columns


@pytest.mark.parametrize("pairs", ["all", "seen"])
@pytest.mark.parametrize(("l1", "l2"), [(0, 1), (0.5, 0.02)])
def test_the_optimum_is_crfsuites(tmp_path, pairs, l1, l2):
    pycrfsuite = pytest.importorskip("pycrfsuite")
    rows, labels = toy_data(200, labels=tuple("ACDFGHJKN"), words=60)
    sequences = [
        [
            dict(token) | {"odd": int(word[1:]) % 2 == 1}
            for token, (word, _) in zip(expand(TEMPLATE, s, "U"), s, strict=True)
        ]
        for s in rows
    ]
    every = {f"feature.possible_{part}": pairs == "all" for part in ("states", "transitions")}
    trainer = pycrfsuite.Trainer(
        params={"c1": l1, "c2": l2 / 2, "delta": 1e-8, **every}, verbose=False
    )
    for sequence, answers in zip(sequences, labels, strict=True):
        trainer.append(sequence, answers)
    trainer.train(str(tmp_path / "peer"))
    ours = crfc.train(sequences, labels, l1=l1, l2=l2, pairs=pairs, tolerance=1e-6)
    assert ours.training.weights == trainer.logparser.featgen_num_features
    assert ours.training.objective == pytest.approx(
        trainer.logparser.last_iteration["loss"], rel=5e-5
    )
    peer = pycrfsuite.Tagger()
    peer.open(str(tmp_path / "peer"))
    peer.set(sequences[0])
    theirs = [[peer.marginal(label, t) for label in ours.labels] for t in range(len(sequences[0]))]
    np.testing.assert_allclose(ours.marginals(sequences[0]), theirs, atol=0.01)


@pytest.mark.parametrize("min_count", [1, 4])
def test_the_optimum_is_crf_plus_pluss(tmp_path, min_count):
    pytest.importorskip("crfpy")
    template = EDGE_TEMPLATE + "U%x[-2,0]\nU%x[2,0]\nU\nB\nB2:%x[-1,0]/%x[1,1]\n"
    (tmp_path / "template").write_text(template)
    data = write_columns(tmp_path / "data", *toy_data(150, words=40))
    files = [tmp_path / "template", data, tmp_path / "peer"]
    command = [sys.executable, "-m", "crfpy.learn", "-e", "1e-6", "-f", str(min_count), *files]
    log = subprocess.run(command, capture_output=True, text=True).stdout
    ours = crfc.train(data, template=template, min_count=min_count, tolerance=1e-6).training
    assert ours.weights == int(re.search(r"Number of features:\s+(\d+)", log)[1])
    assert ours.objective == pytest.approx(float(re.findall(r"obj=([\d.]+)", log)[-1]), rel=1e-4)


@needs_data
@pytest.mark.parametrize(
    ("corpus", "template", "options", "weights", "optimum"),
    [
        ("conll2000", "chunking", {}, 7_448_606, 7705.3),
        ("conll2000", "chunking", {"pairs": "seen"}, 456_468, 8930.4),
        ("cmedqaner", "window", {}, 6_349_196, 6260.1),
    ],
)
def test_known_optima(corpus, template, options, weights, optimum):
    template = DATA / "templates" / f"{template}.template"
    training = crfc.train(DATA / corpus / "train.txt", template=template, **options).training
    assert training.weights == weights
    assert optimum - 0.2 <= training.objective <= optimum * 1.001


@needs_data
def test_the_published_chunker():
    template = DATA / "templates" / "chunking.template"
    tagger = crfc.train(DATA / "conll2000" / "train.txt", template=template, min_count=3)
    assert tagger.training.weights == 1_679_700
    assert tagger.training.objective == pytest.approx(9042.07, rel=1e-3)
    result = crfc.evaluate(tagger, DATA / "conll2000" / "test.txt")
    assert (result.accuracy, result.f1) == pytest.approx((0.9602, 0.9374), abs=5e-4)
