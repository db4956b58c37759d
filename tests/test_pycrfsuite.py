"""`crfc.pycrfsuite`, mostly with python-crfsuite as the oracle."""

import gc
import importlib.util
import itertools
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

import crfc
from crfc import pycrfsuite
from support import DATA, ROOT, expand, needs_data, toy_data

ROWS, Y = toy_data(150, labels=("O", "I-X", "B-X", "肺"), words=30)
X = [
    [
        {"word": word, "odd": int(word[1:]) % 2 == 1, "near": {"tag": [tag], "share": 1 / (t + 1)}}
        for t, (word, tag) in enumerate(rows)
    ]
    for rows in ROWS
]


@pytest.fixture
def peer():
    return pytest.importorskip("pycrfsuite")


def trained(module, path, algorithm=None, params=None, data=(X, Y), holdout=-1):
    trainer = module.Trainer(algorithm, params, verbose=False)
    for number, (xseq, yseq) in enumerate(zip(*data, strict=True)):
        trainer.append(xseq, yseq, number % 3)
    trainer.train(str(path), holdout)
    tagger = module.Tagger()
    tagger.open(str(path))
    return trainer.logparser, tagger


def marginals(tagger, xseq):
    tagger.set(xseq)
    return [[tagger.marginal(label, t) for label in tagger.labels()] for t in range(len(xseq))]


@pytest.fixture
def model(tmp_path):
    trained(pycrfsuite, tmp_path / "模型")
    return tmp_path / "模型"


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        (None, {}),
        ("lbfgs", {"c1": 0.3, "c2": "0.1", "feature.possible_transitions": True}),
        ("lbfgs", {"feature.possible_states": 1, "max_iterations": 0, "num_memories": 3}),
        ("lbfgs", {"feature.minfreq": 2.5, "feature.possible_states": True}),
        ("lbfgs", {"feature.minfreq": 30}),
        ("l2sgd", {"c2": 2}),
    ],
    ids=str,
)
@pytest.mark.parametrize("holdout", [-1, 1])
def test_parameters_mean_the_same(peer, tmp_path, algorithm, params, holdout):
    (log, ours), (their_log, theirs) = (
        trained(module, tmp_path / module.__name__, algorithm, params, holdout=holdout)
        for module in (pycrfsuite, peer)
    )
    assert ours.labels() == theirs.labels()
    assert log.featgen_num_features == their_log.featgen_num_features
    assert log.last_iteration.keys() >= their_log.last_iteration.keys()
    if algorithm == "l2sgd":
        assert log.last_iteration["loss"] == pytest.approx(their_log.last_iteration["loss"], 1e-2)
        return
    for name, error in (("loss", 5e-4), ("feature_norm", 2e-2), ("active_features", 5e-2)):
        assert log.last_iteration[name] == pytest.approx(their_log.last_iteration[name], error)
    np.testing.assert_allclose(marginals(ours, X[1]), marginals(theirs, X[1]), atol=0.01)


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("AP", {}),
        ("averaged-perceptron", {"epsilon": 0.2, "feature.possible_states": True}),
        ("pa", {"c": 0.05}),
        ("passive-aggressive", {"type": 0, "averaging": False}),
        ("pa", {"type": 2, "error_sensitive": False, "c": 0.1}),
        ("arow", {"variance": 0.3, "gamma": 2}),
    ],
    ids=str,
)
def test_online_rules_take_crfsuites_steps(peer, tmp_path, algorithm, params):
    # One sequence, since each side shuffles in its own way. Real values leave no ties.
    random = np.random.default_rng(0)
    xseq = [token | {"noise": random.random()} for token in itertools.chain(*X[:30])]
    data, params = ([xseq], [[*itertools.chain(*Y[:30])]]), params | {"max_iterations": 6}
    log, their_log = (
        trained(module, tmp_path / "model", algorithm, params, data)[0]
        for module in (pycrfsuite, peer)
    )
    losses = [[step["loss"] for step in each.iterations] for each in (log, their_log)]
    np.testing.assert_allclose(*losses, rtol=1e-4)


@needs_data
@pytest.mark.parametrize("algorithm", ["ap", "pa", "arow"])
def test_online_rules_are_as_accurate_as_crfsuites(peer, tmp_path, algorithm):
    corpus = crfc.read(DATA / "conll2000" / "test.txt")
    template = "U0:%x[0,0]\nU1:%x[-1,1]/%x[0,1]\nU2:%x[0,1]/%x[1,1]\nU3:%x[0,1]\nU4:%x[-1,0]"
    sequences = [expand(template, rows, "U") for rows in corpus.sequences]
    data, accuracies = (sequences[:1000], corpus.labels[:1000]), []
    for module in (pycrfsuite, peer):
        _, tagger = trained(module, tmp_path / "model", algorithm, {"max_iterations": 8}, data)
        found = np.concatenate(list(map(tagger.tag, sequences[1000:])))
        accuracies.append(np.mean(found == np.concatenate(corpus.labels[1000:])))
    assert accuracies[0] > accuracies[1] - 0.01 > 0.87


def test_a_crfsuite_model_answers_the_same(peer, tmp_path):
    _, theirs = trained(peer, tmp_path / "model")
    ours = pycrfsuite.Tagger()
    with ours.open_inmemory((tmp_path / "model").read_bytes()) as opened:
        assert opened is ours and ours.labels() == theirs.labels()
        assert ours.tag() == ours.tag([]) == []
        for xseq, yseq in zip(X[:40], Y, strict=False):
            assert ours.tag(xseq) == ours.tag() == theirs.tag(xseq)
            assert ours.probability(yseq) == pytest.approx(theirs.probability(yseq), 1e-4)
            items = pycrfsuite.ItemSequence(xseq)
            np.testing.assert_allclose(marginals(ours, items), marginals(theirs, xseq), atol=1e-5)
        info, their_info = ours.info(), theirs.info()
        ours.dump(tmp_path / "dump")
    assert (info.labels, info.attributes.keys()) == (
        their_info.labels,
        their_info.attributes.keys(),
    )
    assert info.state_features == pytest.approx(their_info.state_features, abs=2e-6)
    assert info.transitions == pytest.approx(their_info.transitions, abs=2e-6)
    for name in ("size", "num_labels", "num_attrs"):
        assert info.header[name] == their_info.header[name]
    parser = peer._dumpparser.CRFsuiteDumpParser()
    for line in (tmp_path / "dump").read_text("utf-8").splitlines():
        parser.feed(line)
    assert vars(parser.result) == vars(info)


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "pa", "arow"])
def test_parameters_have_the_same_defaults_and_types(peer, algorithm):
    ours, theirs = (module.Trainer(algorithm) for module in (pycrfsuite, peer))
    assert repr(ours.get_params()) == repr(theirs.get_params())
    for name in theirs.params():
        ours.set(name, 2.5), theirs.set(name, 2.5)
        assert ours.get(name) == theirs.get(name) or name == "calibration.samples"
        assert ours.help(name)


@pytest.mark.parametrize(
    "mistake",
    [
        "closed.tag([])",
        "closed.labels()",
        "closed.marginal('O', 0)",
        "closed.info()",
        "closed.dump()",
        "closed.open(folder + '/missing')",
        "closed.open(__file__)",
        "closed.open_inmemory(b'lCRF')",
        "tagger.marginal('unknown', 0)",
        "tagger.marginal(1, 0)",
        "tagger.marginal('O', 1)",
        "tagger.marginal('O', -1)",
        "tagger.probability([])",
        "tagger.probability(['unknown'])",
        "trainer.append([{}], [])",
        "trainer.append([{}], [1])",
        "trainer.append([{}], ['O'], 'one')",
        "trainer.select('adam')",
        "trainer.select('ap', 'crf2d')",
        "trainer.set('variance', 1)",
        "trainer.get('variance')",
        "trainer.help('variance')",
    ],
)
def test_mistakes_raise_the_same_types(peer, tmp_path, mistake):
    expected = Exception
    for module in (peer, pycrfsuite):
        _, tagger = trained(module, tmp_path / "model", data=([[{}, {}]], [["O", "X"]]))
        tagger.set([{}])
        names = {"closed": module.Tagger(), "tagger": tagger, "trainer": module.Trainer()}
        with pytest.raises(expected) as caught:
            eval(mistake, names, {"folder": str(tmp_path), "__file__": __file__})
        expected = caught.type


def test_hooks_get_the_whole_log_in_order(peer, tmp_path):
    def hooks_called(module):
        calls = []
        hooks = {
            name: lambda self, log, *more, name=name: calls.append((name, log, more))
            for name in dir(peer.Trainer)
            if name.startswith("on_")
        }
        trainer = type("Watching", (module.Trainer,), hooks)(params={"max_iterations": 2})
        trainer.append(X[0], Y[0])
        trainer.train(str(tmp_path / "model"))
        assert "".join(log for _, log, _ in calls) == "".join(trainer.logparser.log)
        return list(dict.fromkeys((name, len(more)) for name, _, more in calls))

    assert hooks_called(pycrfsuite) == hooks_called(peer)


def test_the_holdout_is_scored_in_words_that_the_peer_parses(peer, tmp_path):
    log, tagger = trained(pycrfsuite, tmp_path / "model", holdout=2)
    found, gold = [tagger.tag(xseq) for xseq in X[2::3]], Y[2::3]
    pairs = list(zip(itertools.chain(*found), itertools.chain(*gold), strict=True))
    last = log.last_iteration
    assert last["item_accuracy_float"] == np.mean([a == b for a, b in pairs])
    assert last["instance_accuracy_float"] == np.mean(
        list(map(list.__eq__, found, gold, strict=True))
    )
    assert last["scores"]["O"][:3] == (
        pairs.count(("O", "O")),
        *(column.count("O") for column in zip(*pairs, strict=True)),
    )
    parser = peer._logparser.TrainLogParser()
    for line in ["", "Feature generation\n", *log.log]:
        parser.feed(line)
    assert len(parser.iterations) == len(log.iterations)
    for name in ("num", "active_features", "item_accuracy", "instance_accuracy", "avg_f1"):
        assert parser.last_iteration[name] == pytest.approx(last[name], abs=1e-6)


@pytest.mark.parametrize("kind", [pycrfsuite.Trainer, pycrfsuite.BaseTrainer])
def test_only_a_verbose_trainer_prints(kind, capsys):
    class Silent(kind):
        def message(self, message):
            pass

    for trainer, prints in ((kind(), True), (kind(verbose=False), False), (Silent(), False)):
        trainer.append(X[0], Y[0])
        trainer.train("")
        assert ("Loss: " in capsys.readouterr().out) == prints


def test_a_trainer_keeps_copies_and_can_go_on(tmp_path):
    trainer, xseq, yseq = pycrfsuite.Trainer(verbose=False), [{"a": 1}], ["A"]
    for xseq[0]["name"], yseq[0] in (("x", "X"), ("y", b"Y")):
        trainer.append(xseq, yseq)
        trainer.append([], [])
        trainer.train("")
    trainer.append(pycrfsuite.ItemSequence([["z"]]), "Z")
    trainer.train("")
    assert trainer.native.tag_batch([[["name:x"]], [["name:y"]], [["z"]]]) == [["X"], ["Y"], ["Z"]]


def test_no_transition_is_forbidden(tmp_path):
    data = [[["b"], ["i"]], [["o"]]] * 9, [["B-X", "I-X"], ["O"]] * 9
    _, tagger = trained(pycrfsuite, tmp_path / "model", data=data)
    assert tagger.tag([{"o": 9}, {"i": 9}]) == ["O", "I-X"]


def test_item_sequences():
    items = pycrfsuite.ItemSequence(iter([["a", "a"], {"k": {"m": "v", "no": False}}, {}]))
    assert items.items() == [{"a": 2}, {"k:m:v": 1, "k:no": 0}, {}]
    assert pickle.loads(pickle.dumps(items)).items() == items.items()
    assert repr(items) == "<ItemSequence of size 3>"
    with pytest.raises(TypeError):
        crfc.train([[{}]], [["A"]]).tag(pycrfsuite.ItemSequence.__new__(pycrfsuite.ItemSequence))


def test_a_model_with_labels_of_its_own_is_refused():
    native = crfc.train(["take aspirin now", "no"], [[(5, 12, "DRUG")], []])
    with pytest.raises(ValueError, match=r"crfc\.Tagger"):
        pycrfsuite.Tagger().open_inmemory(native.to_bytes())


# Each of the following goes wrong in python-crfsuite 0.9.12.


@pytest.mark.parametrize("data", [([], []), ([[]], [[]]), (X[:1], Y[:1])])
def test_training_on_nothing_raises(tmp_path, data):
    with pytest.raises(pycrfsuite.CRFSuiteError, match="nothing to train on"):
        trained(pycrfsuite, tmp_path / "model", data=data, holdout=0)
    assert not list(tmp_path.iterdir())


def test_half_a_model_is_refused(peer, tmp_path):
    for module in (peer, pycrfsuite):
        trained(module, tmp_path / "model")
        data = (tmp_path / "model").read_bytes()
        with pytest.raises(ValueError, match="truncated"):
            pycrfsuite.Tagger().open_inmemory(data[: len(data) // 2])


def test_a_missing_folder_raises_before_training(tmp_path, capsys):
    trainer = pycrfsuite.Trainer()
    trainer.append(X[0], Y[0])
    with pytest.raises(FileNotFoundError):
        trainer.train(tmp_path / "missing" / "model")
    assert not capsys.readouterr().out


def test_the_caller_need_not_keep_the_bytes(model):
    tagger, data = pycrfsuite.Tagger(), bytearray(model.read_bytes())
    tagger.open_inmemory(data)
    data[:] = bytes(len(data))
    del data
    gc.collect()
    assert list(map(tagger.tag, X)) == crfc.Tagger.load(model).tag_batch(X)


def test_each_thread_has_its_own_sequence(model):
    tagger, barrier = pycrfsuite.Tagger(), Barrier(4)
    tagger.open(model)

    def answers(xseq, wait=barrier.wait):
        tagger.set(xseq)
        wait()
        return tagger.marginal("O", 0), tagger.tag()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answers, X[:4])) == [answers(xseq, int) for xseq in X[:4]]


@pytest.mark.parametrize("value", [-1, 10_000])
def test_negative_and_large_values_count(tmp_path, value):
    data = [[{"x": value}], [{"y": 1}]] * 9, [["A"], ["C"]] * 9
    _, tagger = trained(pycrfsuite, tmp_path / "model", data=data)
    assert tagger.tag([{"x": value}]) == ["A"] and 0.7 < tagger.marginal("A", 0) <= 1
    assert marginals(tagger, [{"y": 10_000}]) == [[pytest.approx(0), pytest.approx(1)]]


@pytest.mark.parametrize("token", ["word", {"x": None}, {"x": float("nan")}], ids=str)
def test_what_is_no_feature_is_refused(model, token):
    tagger = pycrfsuite.Tagger()
    tagger.open(model)
    for use in (
        tagger.tag,
        pycrfsuite.ItemSequence,
        lambda x: pycrfsuite.Trainer().append(x, "AB"),
    ):
        with pytest.raises(TypeError, match="token 1"):
            use([{}, token])


@pytest.mark.parametrize("params", [{"c2": "much"}, {"c2": -1}, {"max_iterations": -1}], ids=str)
def test_senseless_parameters_are_refused(tmp_path, params):
    with pytest.raises(ValueError, match="must be"):
        trained(pycrfsuite, tmp_path / "model", params=params)


def test_info_takes_any_names(tmp_path):
    _, tagger = trained(pycrfsuite, tmp_path / "model", data=([[["a\n --> b"], []]], [["}", ""]]))
    assert list(tagger.info().state_features) == [("a\n --> b", "}")]


def test_taggers_pickle(model):
    tagger = pickle.loads(pickle.dumps(pycrfsuite.Tagger()))
    assert tagger and tagger.open(model)
    assert pickle.loads(pickle.dumps(tagger)).tag(X[0]) == tagger.tag(X[0])


# Other people's libraries, with only the import swapped.


def swapped(monkeypatch, name):
    """A second copy of a module, for which `import pycrfsuite` finds ours."""
    spec = pytest.importorskip(name).__spec__
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pycrfsuite", pycrfsuite)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    assert module.pycrfsuite is pycrfsuite
    return module


def test_usaddress_parses_the_same(monkeypatch):
    ours, theirs = swapped(monkeypatch, "usaddress"), sys.modules["usaddress"]
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.compatibility import addresses

    texts = addresses(10_000)
    parses = list(map(ours.parse, texts))
    assert parses == list(map(theirs.parse, texts))
    assert len({label for parse in parses for _, label in parse}) >= 20


def test_nltk_trains_and_tags(monkeypatch, tmp_path):
    modules = swapped(monkeypatch, "nltk.tag.crf"), sys.modules["nltk.tag.crf"]
    monkeypatch.setattr(sys.modules["nltk.data"], "path", [str(tmp_path)])  # its sandbox
    words = [[word for word, _ in rows] for rows in ROWS]
    gold = [list(zip(*pair, strict=True)) for pair in zip(words, Y, strict=True)]
    scores = []
    for module in modules:
        tagger = module.CRFTagger(training_opt={"c1": 0.1, "max_linesearch": 9})
        tagger.train(gold[:100], str(tmp_path / "model"))
        scores.append(tagger.accuracy(gold[100:]))
    assert scores[0] == pytest.approx(scores[1], abs=0.01) and scores[0] > 0.6
