"""The other toolkits as oracles, and the published figures."""

import re

import numpy as np
import pytest
from peers import crf_learn, wapiti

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
    template = EDGE_TEMPLATE + "U%x[-2,0]\nU%x[2,0]\nU\nB\nB2:%x[-1,0]/%x[1,1]\n"
    data = write_columns(tmp_path / "data", *toy_data(150, words=40))
    model = crf_learn(template.encode(), data, "-e", 1e-6, "-f", min_count)
    log = model.with_suffix(".log").read_text()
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


@pytest.fixture(scope="module")
def wide_data(tmp_path_factory):
    """Noun chunks, with 30 columns like those that users' preparation scripts make."""
    corpus = crfc.read(DATA / "conll2000" / "test.txt")[:40]

    def row(t, word, tag):
        affixes = [part for n in (1, 2, 3, 4) for part in (word[:n], word[-n:])]
        tests = [word.istitle(), word.isupper(), word.isdigit(), "-" in word, len(word), t // 5]
        cells = [word, tag, word.lower(), *affixes, *map(str, tests), tag[0]]
        return (cells + cells[::-1])[:30]

    sequences = [[row(t, *each) for t, each in enumerate(rows)] for rows in corpus.sequences]
    labels = [[y if y.endswith("-NP") else "O" for y in tags] for tags in corpus.labels]
    return write_columns(tmp_path_factory.mktemp("wide") / "data", sequences, labels)


@needs_data
@pytest.mark.parametrize("template", sorted(DATA.glob("templates/*")), ids=lambda path: path.name)
def test_real_templates_reach_the_peers_optimum(wide_data, template):
    ours = crfc.train(wide_data, template=template, tolerance=1e-6).training
    flags = ["-1", 0, "-2", 1, "-e", 0, "-w", 0, "-i", 150, "-p", template]
    log = wapiti("train", *flags, wide_data, wide_data.with_name("wapiti"))
    assert ours.objective == pytest.approx(float(re.findall(rb"obj=([\d.]+)", log)[-1]), abs=0.01)
    if b"%x[ " not in template.read_bytes():  # which CRF++ refuses
        log = crf_learn(template.read_bytes(), wide_data, "-e", 1e-6).with_suffix(".log")
        theirs = float(re.findall(rb"obj=([\d.]+)", log.read_bytes())[-1])
        assert ours.objective == pytest.approx(theirs, rel=1e-4)


@needs_data
def test_the_published_chunker():
    template = DATA / "templates" / "chunking.template"
    tagger = crfc.train(DATA / "conll2000" / "train.txt", template=template, min_count=3)
    assert tagger.training.weights == 1_679_700
    assert tagger.training.objective == pytest.approx(9042.07, rel=1e-3)
    result = crfc.evaluate(tagger, DATA / "conll2000" / "test.txt")
    assert (result.accuracy, result.f1) == pytest.approx((0.9602, 0.9374), abs=5e-4)
