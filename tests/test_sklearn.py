import inspect
import pickle
import tempfile

import numpy as np
import pytest

import crfc
from support import TEMPLATE, expand, toy_data

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from crfc import pycrfsuite
from crfc.sklearn import CRF, metrics, scorers, utils

ROWS, Y = toy_data(120, labels=("O", "B-X", "I-X", "B-Y"))
ATTRIBUTES = (
    *("classes_", "tagger_", "size_", "num_attributes_", "attributes_", "state_features_"),
    *("transition_features_", "training_log_"),
)


def features(sequences):
    return [list(map(dict, expand(TEMPLATE, rows, "U"))) for rows in sequences]


X = features(ROWS)


@pytest.fixture
def peer():
    return pytest.importorskip("sklearn_crfsuite")


def test_the_signature_is_sklearn_crfsuites(peer):
    ours, theirs = (
        [(each.name, each.default) for each in inspect.signature(kind).parameters.values()]
        for kind in (CRF, peer.CRF)
    )
    assert ours == [*theirs, ("template", None)]
    assert {name for name in dir(peer.CRF()) if name[0] != "_"} <= {*dir(CRF())}


def test_every_parameter_reaches_the_trainer(peer):
    given = dict(zip(list(inspect.signature(CRF).parameters)[1:24], range(23), strict=True))

    def spy(params, **_):
        raise LookupError(params)

    passed = []
    for kind in (CRF, peer.CRF):
        with pytest.raises(LookupError) as caught:
            kind(**given, trainer_cls=spy).fit(X, Y)
        passed.append(caught.value.args)
    assert passed[0] == passed[1]


def test_it_fits_sklearn_crfsuites_model(peer):
    ours, theirs = (
        kind(c2=0.5, min_freq=2).fit(X[:90], Y[:90], X[90:], Y[90:]) for kind in (CRF, peer.CRF)
    )
    assert ours.classes_ == theirs.classes_
    assert sorted(ours.attributes_) == sorted(theirs.attributes_)
    assert ours.num_attributes_ == theirs.num_attributes_
    assert ours.state_features_ == pytest.approx(theirs.state_features_, abs=0.03)
    assert ours.transition_features_ == pytest.approx(theirs.transition_features_, abs=0.03)
    assert ours.training_log_.last_iteration["avg_f1"] == pytest.approx(
        theirs.training_log_.last_iteration["avg_f1"], abs=0.02
    )


@pytest.mark.parametrize("sequences", [X, X[:1], [], [[], X[0]]], ids=len)
def test_it_predicts_the_same_with_the_same_model(peer, tmp_path, sequences):
    theirs = peer.CRF(model_filename=str(tmp_path / "model")).fit(X, Y)
    ours = CRF(model_filename=tmp_path / "model")
    np.testing.assert_array_equal(ours.predict(sequences), theirs.predict(sequences), strict=True)
    got, wanted = ours.predict_marginals(sequences), theirs.predict_marginals(sequences)
    assert got.shape == wanted.shape
    for one, other in zip(got, wanted, strict=True):
        assert list(one) == [pytest.approx(token, abs=1e-5) for token in other]
    assert ours.predict_marginals_single(X[1])[0] == ours.predict_marginals(X[1:2])[0][0]
    assert ours.predict_single(X[1]) == theirs.predict_single(X[1])
    assert (ours.score(X, Y), ours.size_) == (theirs.score(X, Y), theirs.size_)


def test_a_template_stands_for_its_features():
    with_template, with_dicts = CRF(template=TEMPLATE).fit(ROWS, Y), CRF().fit(X, Y)
    assert with_template.state_features_ == pytest.approx(with_dicts.state_features_, abs=0.02)
    assert with_template.score(ROWS, Y) == pytest.approx(with_dicts.score(X, Y), abs=0.01)
    words = [[word for word, _ in rows] for rows in ROWS]
    assert CRF(template="word-ner").fit(words, Y, words, Y).score(words, Y) > 0.7


def test_cloning_pickling_and_refitting_need_no_files(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    crf = CRF(algorithm="pa", max_iterations=3).fit(iter(X), iter(Y))
    copy, blank = pickle.loads(pickle.dumps(crf)), clone(crf)
    assert copy.state_features_ == crf.state_features_
    assert copy.predict(X).tolist() == crf.predict(X).tolist()
    assert len(copy.training_log_.iterations) == 3
    assert repr(blank) == "CRF(algorithm='pa', max_iterations=3)"
    assert all(getattr(blank, name) is None for name in ATTRIBUTES)
    with pytest.raises(NotFittedError):
        blank.predict(X)
    assert crf.fit([[["a"], ["b"]]], [["A", "C"]]).attributes_ == ["b"]


def test_model_filename_is_written(tmp_path):
    crf = CRF().set_params(model_filename=tmp_path / "model").fit(X, Y)
    assert crf.size_ == crf.modelfile.name.stat().st_size
    assert crfc.Tagger.load(tmp_path / "model").tag_batch(X) == crf.predict(X).tolist()


def test_grid_search_in_two_processes():
    pipeline = make_pipeline(FunctionTransformer(), CRF(template=TEMPLATE))
    grid = {"crf__c1": [1e4, 0.1]}
    search = GridSearchCV(pipeline, grid, scoring=scorers.entity_f1, cv=2, n_jobs=2).fit(ROWS, Y)
    assert search.best_params_ == {"crf__c1": 0.1}
    native = search.best_estimator_[-1].tagger_.native
    assert search.score(ROWS, Y) == crfc.evaluate(native, ROWS, Y).f1


def test_metrics(peer):
    from sklearn_crfsuite import metrics as theirs

    found = CRF().fit(X[:20], Y[:20]).predict(X)
    for name in (name for name in dir(theirs) if name.endswith(("_score", "_report"))):
        options = {} if name.endswith("accuracy_score") else {"labels": ["B-X", "I-X"]}
        options |= {"average": "macro"} if options and name.endswith("score") else {}
        options |= {"beta": 2} if "beta" in name else {}
        ours = getattr(metrics, name)(Y, found, **options)
        assert ours == getattr(theirs, name)(Y, found, **options)
    seqeval = pytest.importorskip("seqeval.metrics")
    assert metrics.entity_f1_score(Y, found) == pytest.approx(seqeval.f1_score(Y, list(found)))
    # sklearn-crfsuite counts tokens when the sequences are equally long, and gives 1.5.
    assert metrics.sequence_accuracy_score([["A", "C"]] * 2, [["A", "C"], ["A", "A"]]) == 0.5


def test_mistakes_are_refused():
    for arguments in ((X, Y[1:]), (X, Y, X), ([], [])):
        with pytest.raises(ValueError):
            CRF().fit(*arguments)
    with pytest.raises(ValueError, match="no parameter 'c1'"):
        CRF(algorithm="ap", c1=1).fit(X, Y)
    with pytest.raises(ValueError, match="1 labels in y_true but 2"):
        metrics.entity_f1_score([["O"]], [["O", "O"]])


METRICS = [name for name in dir(metrics) if name.endswith(("_score", "_report"))]


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize(
    ("gold", "predicted", "cause"),
    [
        (["B-X", "B-Y"], ["B-Y", "B-X"], "y_true must hold a list of labels"),
        (np.array(["PER", "LOC"]), np.array(["LOC", "PER"]), "y_true must hold a list"),
        ([1, 2], [2, 1], "y_true must hold a list"),
        ([["O"], ["O"]], ["O", "O"], "y_pred must hold a list"),
        ([["O", "B-X"], ["O"]], [["O"], ["B-X", "O"]], "sequence 0 has 2 labels in y_true but 1"),
        ([["O"], ["O"]], [["O", "O"]], "2 sequences but y_pred has 1"),
    ],
)
def test_metrics_refuse_labels_that_are_not_aligned_by_sequence(name, gold, predicted, cause):
    with pytest.raises(crfc.DataError, match=cause):
        getattr(metrics, name)(gold, predicted, *[1] * ("beta" in name))


def test_one_sequence_does_not_pass_for_many():
    words, labels = ["The", "cat", "sat"], ["B-X", "I-X", "B-Y"]  # as many letters as tokens
    crf = CRF(template="U:%x[0,0]\nB").fit([words], [labels])
    assert crf.predict([words]).tolist() == crf.predict(["The cat sat"]).tolist() == [labels]
    for call in (
        lambda: clone(crf).fit(words, labels),
        lambda: clone(crf).fit([words], [labels], words, labels),
        lambda: clone(crf).fit([dict.fromkeys(words)], [labels]),
        lambda: CRF().fit(X[0], Y[0]),
        lambda: crf.predict(words),
        lambda: crf.predict("The cat sat"),
        lambda: crf.predict_marginals(words),
        lambda: crf.score([words], ["B-X"]),
        lambda: scorers.entity_f1(crf, [words], ["B-X"]),
        lambda: scorers.flat_accuracy(crf, [words], ["B-X"]),
        lambda: scorers.sequence_accuracy(crf, [words], ["B-X"]),
        lambda: utils.flatten(labels),
        lambda: pycrfsuite.Trainer().append([["a"], ["b"], ["c"]], "B-X"),
    ):
        with pytest.raises(crfc.DataError, match="list of"):
            call()
    pycrfsuite.Trainer().append([["a"], ["b"], ["c"]], "BME")


def test_verbose_and_trainer_cls(capsys):
    CRF(verbose=True, max_iterations=2).fit(X, Y, X, Y)
    assert capsys.readouterr().out.count("Acc(item/seq)=") == 2
    seen = []

    class Watching(pycrfsuite.Trainer):
        def on_iteration(self, log, info):
            seen.append(info["num"])

    CRF(verbose=True, max_iterations=2, trainer_cls=Watching).fit(X, Y)
    assert seen == [1, 2]
