import json
import re

import numpy as np
import pytest

import crfc
from _crfc.features.terms import MATCH
from _crfc.text.cells import pack_strings
from crfc.cli import main
from crfc.storage import container
from crfc.tagger import model_of
from support import (
    DATA,
    EDGE_TEMPLATE,
    EXAMPLES,
    TEMPLATE,
    expand,
    forward_backward,
    needs_data,
    toy_data,
)

TEST = toy_data(20, seed=3, longest=15, words=300)[0]


def labels(count):
    return [f"y{n}" for n in range(count)]


@pytest.fixture(scope="module")
def data():
    return toy_data(400, labels(12), words=300)


@pytest.fixture(scope="module")
def tagger(data):
    return crfc.train(data, template=EDGE_TEMPLATE, max_passes=10)


def saved(tagger, folder, **options):
    report = tagger.save(folder / "small.crfc", **options)
    return crfc.Tagger.load(folder / "small.crfc", mmap=True), report


def weights_of(tagger):
    names = tagger.attributes()
    return {(name, y): w for name in names for y, w in tagger.weights(name).items()}


@pytest.mark.parametrize("quantise", [False, True])
@pytest.mark.parametrize("prune", [1e-4, 0.1, 1e9])
def test_pruning_drops_the_small_weights_and_no_others(tagger, tmp_path, prune, quantise):
    small, report = saved(tagger, tmp_path, prune=prune, quantise=quantise)
    before, after = weights_of(tagger), weights_of(small)
    error = max(map(abs, before.values())) / 120 if quantise else 0
    exact = {name for (name, _), weight in after.items() if abs(weight) < prune - error}
    assert exact <= {*tagger.attributes()[: len(tagger.attributes()) // 4]}  # the most frequent
    assert all(small.weights(name) == tagger.weights(name) for name in exact)
    for key, weight in before.items():
        if abs(weight) >= prune:
            assert after.get(key, 0) == pytest.approx(weight, abs=error)
    assert after.keys() <= before.keys()
    assert report.weights == (len(before), len(after))
    assert report.bytes == (len(tagger.to_bytes()), (tmp_path / "small.crfc").stat().st_size)
    assert report.attributes == (len(tagger.attributes()), len(small.attributes()))
    assert report.bytes[1] < report.bytes[0] * {1e-4: 1.01, 0.1: 1, 1e9: 0.3}[prune]


@pytest.mark.parametrize("count", [1, 2, 16, 17])  # 17 x 17 columns need cells of 32 bits
def test_quantised_rows_are_read_in_place_and_rightly(tmp_path, count):
    random = np.random.default_rng(count)
    full = crfc.train(toy_data(200, labels(count), words=300), template=EDGE_TEMPLATE, max_passes=3)
    small, _ = saved(full, tmp_path, quantise=True)
    rows = TEST[random.integers(len(TEST))] + TEST[0]
    marginals = small.marginals(rows)
    layer = model_of(small).layers[0]
    assert count == 1 or not {"weights", "layout"} & {*vars(layer.state), *vars(layer.edge)}

    def total(names, keys):
        return [sum(small.weights(name).get(key, 0) for name in names) for key in keys]

    pairs = [(a, b) for a in small.labels for b in small.labels]
    scores = np.array([total(names, small.labels) for names in expand(EDGE_TEMPLATE, rows, "U")])
    steps = np.array([total(names, pairs) for names in expand(EDGE_TEMPLATE, rows, "B")[1:]])
    _, expected, _ = forward_backward(scores, steps.reshape(-1, count, count))
    np.testing.assert_allclose(marginals, expected, atol=1e-5)
    np.testing.assert_allclose(marginals, full.marginals(rows), atol=0.03)


@pytest.mark.parametrize("names", [True, False])
def test_the_file_fits_and_fills_its_budget(tagger, data, tmp_path, names):
    scores = []
    for budget in (3000, 7001, 20_000):
        small, report = saved(tagger, tmp_path, max_bytes=budget, names=names, dev=data)
        assert 0.9 * budget < (tmp_path / "small.crfc").stat().st_size <= budget
        assert report.f1 == (crfc.evaluate(tagger, data).f1, crfc.evaluate(small, data).f1)
        assert bool(re.search(rb"[UB]\d:[wp]", small.to_bytes())) == names
        scores.append(report.f1[1])
        del small  # Windows cannot replace a mapped file
    assert scores == sorted(scores)
    assert f"{100 * scores[-1]:.2f}" in str(report)
    assert saved(tagger, tmp_path, max_bytes=10**9)[0].fingerprint == tagger.fingerprint


def test_no_dropped_or_unseen_attribute_finds_a_row(tagger, tmp_path):
    small, _ = saved(tagger, tmp_path, max_bytes=8000)
    dropped = {*tagger.attributes()} - {*small.attributes()}
    assert len(dropped) > 500 and not any(map(small.weights, dropped))
    table = model_of(small).state.table
    keys = table.keys()
    assert table.find(keys).tolist() == list(range(table.size))
    near = (keys[:, None] ^ 1 << np.arange(61, dtype=np.uint64)).ravel()  # every bit counts
    assert (table.find(near) >= 0).tolist() == np.isin(near, keys).tolist()


def test_a_small_weight_of_a_large_number_survives(tmp_path):
    random = np.random.default_rng(0)
    amounts, words = random.normal(0, 1e6, (300, 5)), random.integers(500, size=(300, 5))
    sequences = [
        [{"amount": a, "word": str(w)} for a, w in zip(*row, strict=True)]
        for row in zip(amounts.tolist(), words, strict=True)
    ]
    data = sequences, np.where(amounts > 0, "plus", "minus").tolist()
    full = crfc.train(data)
    assert 0 < abs(full.weights("amount")["plus"]) < 0.05
    assert saved(full, tmp_path, prune=0.05, quantise=True, dev=data)[1].f1[1] > 0.98


def test_a_small_model_does_all_that_a_model_does(tmp_path):
    full = crfc.train(EXAMPLES / "medical.jsonl")
    small, _ = saved(full, tmp_path, max_bytes=len(full.to_bytes()) // 4)
    text = "右肺肺炎伴咳嗽"
    assert small.tag(text) == full.tag(text) == [each.label for each in small.explain(text)]
    assert small.adjusted(force={"new": ["伴"]}).entities(text)[2].label == "new"
    assert crfc.train(EXAMPLES / "medical.jsonl", init=small, max_passes=2).tag(text) == full.tag(
        text
    )
    assert small.to_bytes() == (tmp_path / "small.crfc").read_bytes()


def test_rare_mined_terms_give_way_but_listed_ones_stay(tmp_path):
    rows = [[f"w{n}", "x", "and", "often", "here"] for n in range(1000)]
    answers = [["B-X", "I-X", "O", "B-X", "I-X"]] * len(rows)
    full = crfc.train(rows, answers, dictionaries={"own": ["w7 x"]}, max_passes=5)
    full = crfc.Tagger.load(full.to_bytes())

    def lists_of(tagger, *tokens):
        dictionary = model_of(tagger).dictionary
        matches = np.frombuffer(dictionary.find(pack_strings(tokens)), MATCH)
        return {dictionary.names[n].split()[0] for n in dictionary.classes[matches["entry"]]}

    roomy, _ = saved(full, tmp_path, max_bytes=60_000)
    assert lists_of(full, "w5", "x") == lists_of(roomy, "w5", "x") == {"seen"}
    del roomy
    small, report = saved(full, tmp_path, max_bytes=12_000)
    assert report.bytes[1] <= 12_000 and small.tag(rows[5]) == answers[5]
    assert lists_of(small, "w5", "x") == set()
    assert lists_of(small, "often", "here") == {"seen"}
    assert "own" in lists_of(small, "w7", "x")


def test_layers_share_what_is_kept(tmp_path):
    corpus = crfc.read(EXAMPLES / "medical.jsonl")
    nested = [
        [
            *spans,
            *((span.start, span.start + 1, "head") for span in spans if span.end - span.start > 2),
        ]
        for spans in corpus.labels
    ]
    data = corpus.sequences, nested
    full = crfc.train(data, layers=2, max_passes=20)
    small, report = saved(full, tmp_path, max_bytes=40_000, names=False, dev=data)
    assert len(model_of(small).layers) == 2 and 36_000 < report.bytes[1] <= 40_000
    assert report.attributes[1] < report.attributes[0] and report.f1[1] > report.f1[0] - 0.03 > 0.8
    assert "head" in {each.label for found in small.entities_batch(corpus) for each in found}
    del small
    rounded, _ = saved(full, tmp_path, quantise=True)
    for layer in (0, 1):
        expected = full.marginals("头孢曲松", layer=layer)
        np.testing.assert_allclose(rounded.marginals("头孢曲松", layer=layer), expected, atol=0.02)


@pytest.mark.parametrize("options", [{"quantise": True}, {"max_bytes": 12_000}])
def test_buckets_stay_buckets(data, tmp_path, options):
    full = crfc.train(data, template=TEMPLATE, buckets=200, max_passes=5)
    small, _ = saved(full, tmp_path, **options)
    assert len(small.to_bytes()) < len(full.to_bytes())
    np.testing.assert_allclose(small.marginals(TEST[0]), full.marginals(TEST[0]), atol=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_bytes": 500}, "cannot fit in 500 bytes: it needs"),
        ({"max_bytes": 0}, "max_bytes must be"),
        ({"max_bytes": "1MB"}, "max_bytes must be"),
        ({"prune": -1}, "prune must be"),
        ({"prune": float("nan")}, "prune must be"),
        ({"quantise": True, "dev": ([["a"]], [["b"]])}, "column"),
    ],
)
def test_impossible_requests_write_nothing(tagger, tmp_path, options, message):
    with pytest.raises(crfc.Error, match=message):
        tagger.save(tmp_path / "small.crfc", **options)
    assert not [*tmp_path.iterdir()]


def test_the_commands(tmp_path, capsys):
    full, small, dev = tmp_path / "full", tmp_path / "small", EXAMPLES / "medical-test.jsonl"

    def run(*arguments):
        return main([*map(str, arguments)]), "".join(capsys.readouterr())

    train = "train", EXAMPLES / "medical.jsonl", "--quiet", "--dev", dev
    status, text = run(*train, "-o", full, "--max-bytes", "100")
    assert status == 1 and "saved at its full size" in text and full.stat().st_size > 60_000
    status, text = run(*train, "-o", small, "--max-bytes", "40kB", "--json")
    assert json.loads(text)["compaction"]["bytes"] == [full.stat().st_size, small.stat().st_size]

    options = "--max-bytes", "0.015 MB", "--no-names", "--dev", dev, "--format", "json"
    status, text = run("convert", full, "-o", small, *options)
    assert status == 0 and 14_000 < small.stat().st_size <= 15_000
    assert f"{100 * crfc.evaluate(crfc.Tagger.load(small), dev).f1:.2f}" in text
    assert f"{small.stat().st_size:,}" in text and "肺".encode() not in small.read_bytes()
    assert "weights" in run("adjust", full, "-o", small, "--prune", 0.1, "--quantise")[1]
    for source, target in ((dev, "columns"), (full, "crf++")):
        status, text = run("convert", source, "-o", small, "--to", target, "--quantise")
        assert status == 1 and "--quantise applies only" in text


@needs_data
def test_conll_2000_fits_in_a_megabyte(tmp_path):
    corpus = DATA / "conll2000"
    full = crfc.train(corpus / "train.txt", template=DATA / "templates/chunking.template")
    _, report = saved(full, tmp_path, max_bytes=10**6, dev=corpus / "test.txt")
    assert report.bytes[1] <= 10**6 and report.f1[1] >= report.f1[0] - 0.001


def test_l1_makes_a_preset_s_model_small():
    usual, sparse = (crfc.train(EXAMPLES / "medical.jsonl", l1=l1, l2=0.3) for l1 in (0, 1000))
    assert usual.attributes()
    assert not sparse.attributes()


def test_a_forced_type_leaves_a_model_quantised(tmp_path):
    crfc.train(EXAMPLES / "medical.jsonl").save(tmp_path / "small", max_bytes=20_000)
    small = crfc.Tagger.load(tmp_path / "small")
    forced = small.adjusted(force_patterns={"dose": r"\d+mg"})
    assert "0.state.cells" in container.parse(np.frombuffer(forced.to_bytes(), np.uint8))[1]
    before, after = (each.entities("右肺肺炎伴咳嗽") for each in (small, forced))
    assert [entity[:4] for entity in before] == [entity[:4] for entity in after]


def test_pruning_leaves_a_model_quantised(tmp_path):
    crfc.train(EXAMPLES / "medical.jsonl").save(tmp_path / "small", quantise=True)
    before, after = crfc.Tagger.load(tmp_path / "small").save(tmp_path / "less", prune=1e-9).bytes
    assert after <= before
