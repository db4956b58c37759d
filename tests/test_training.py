"""What surrounds the trainers: dev sets, callbacks, tuning and options."""

import numpy as np
import pytest

import crfc
from crfc.training.assignment import halves
from crfc.training.objective import memory, parameters
from crfc.training.objective.objective import Objective
from support import EDGE_TEMPLATE, TEMPLATE, toy_data, write_columns

DATA, DEV = toy_data(300, words=150), toy_data(200, words=150, seed=1)


@pytest.mark.parametrize("algorithm", ["lbfgs", "iis", "sgd"])
def test_early_stopping_keeps_the_best_model(algorithm):
    tagger = crfc.train(DATA, template=TEMPLATE, dev=DEV, patience=2, l2=0.01, algorithm=algorithm)
    run, scores = tagger.training, [step.dev_score for step in tagger.training.history]
    assert run.stop_reason == "early stopping"
    assert run.best_pass == run.evaluations - 2
    assert crfc.evaluate(tagger, DEV).f1 == run.dev_score == max(scores) > scores[-1]


def test_the_callback_sees_the_history_and_can_stop(capsys):
    seen = []
    run = crfc.train(DATA, callback=lambda step: seen.append(step) or step.passes == 3).training
    assert (run.history, run.stop_reason, run.evaluations) == (seen, "callback", 3)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("result", "stops"),
    [(np.True_, True), (np.array([True]), True), (np.float64(2) > 1, True), (np.False_, False)]
    + [(count, False) for count in (None, 1, 17, np.int64(1), "pass 1", [0.5])],
    ids=repr,
)
def test_a_callback_stops_with_a_truth_value_but_not_with_what_write_returns(result, stops):
    run = crfc.train(DATA, template=TEMPLATE, callback=lambda _: result, max_passes=2).training
    assert run.stop_reason == ("callback" if stops else "pass limit")


def test_ctrl_c_hands_over_the_model_so_far():
    def press(step):
        if step.passes == 4:
            raise KeyboardInterrupt

    with pytest.raises(crfc.Interrupted) as caught:
        crfc.train(DATA, template=TEMPLATE, callback=press)
    assert caught.value.tagger.training.stop_reason == "interrupted"
    expected = crfc.train(DATA, template=TEMPLATE, max_passes=4)
    assert caught.value.tagger.to_bytes() == expected.to_bytes()


def test_buckets_bound_the_model_and_report_collisions():
    exact = crfc.train(DATA, template=TEMPLATE)
    few, many = (crfc.train(DATA, template=TEMPLATE, buckets=n) for n in (400, 2**30))
    assert few.training.weights <= 400 * 3 + 9
    attributes = len(exact.attributes())
    assert few.training.collision_rate == pytest.approx(1 - np.exp(-attributes / 400), abs=0.08)
    assert many.training.collision_rate == 0
    loaded = crfc.Tagger.load(many.to_bytes())
    np.testing.assert_allclose(loaded.marginals(DEV[0][0]), exact.marginals(DEV[0][0]), atol=1e-4)


def test_only_presets_switch_to_seen_pairs(monkeypatch):
    assert crfc.train(DATA).training.pairs == "all"
    monkeypatch.setattr(parameters, "FEW_WEIGHTS", 100)
    monkeypatch.setattr(parameters, "SHORT_ROW", 2)
    assert crfc.train(DATA, preset="word-ner").training.pairs == "auto"
    assert crfc.train(DATA, preset="pos").training.pairs == "all"
    assert crfc.train(DATA, template=TEMPLATE).training.pairs == "all"


def test_partial_labels_in_text_equal_those_in_python():
    sequences = [["a", "b", "c"], ["c", "a"]]
    written = crfc.train(sequences, [["X", "?", "Y|Z"], ["Y", "X"]], partial=True)
    given = crfc.train(sequences, [["X", None, {"Z", "Y"}], ["Y", "X"]])
    assert written.labels == ["X", "Y", "Z"]
    assert written.to_bytes() == given.to_bytes()


def test_tuning_on_a_dev_set():
    result = crfc.tune(DATA, template=TEMPLATE, dev=DEV, l1=[0, 30], l2=[0.3, 300])
    assert [(trial.l1, trial.l2) for trial in result.trials] == [
        (0, 0.3),
        (0, 300),
        (30, 0.3),
        (30, 300),
    ]
    assert result.best == result.trials[0]
    alone = crfc.train(DATA, template=TEMPLATE, l2=0.3)
    assert result.tagger.training.objective == pytest.approx(alone.training.objective, rel=1e-3)
    assert result.best.score == pytest.approx(crfc.evaluate(alone, DEV).f1, abs=0.02)
    assert str(result).count("best") == 1


@pytest.mark.parametrize("validation", [{"dev": DEV}, {"folds": 2}], ids=["dev", "folds"])
def test_ctrl_c_in_tuning_hands_over_the_best_model_so_far(validation):
    options = {"template": TEMPLATE, "l1": [0, 30], "l2": [0.3, 3000], **validation}
    steps = []
    whole = crfc.tune(DATA, callback=steps.append, **options)
    starts = [n for n, step in enumerate(steps) if step.passes == 1]
    # In the first trial, in a poor trial after the best, in the last, and in the final training.
    for at, l2 in ((1, 3000), (starts[3], 0.3), (starts[-2], 0.3), (starts[-1], 0.3)):
        left = iter(range(at + 1, 0, -1))

        def press(_, left=left):
            if next(left) == 1:
                raise KeyboardInterrupt

        with pytest.raises(crfc.Interrupted) as caught:
            crfc.tune(DATA, callback=press, **options)
        tagger = caught.value.tagger
        run = tagger.training
        assert (run.l1, run.l2, run.stop_reason) == (0, l2, "interrupted")
        assert l2 > 1 or crfc.evaluate(tagger, DEV).f1 > crfc.evaluate(whole.tagger, DEV).f1 - 0.1


def test_folds_keep_documents_whole(tmp_path):
    """Each document has its own name, whose type nothing else can tell."""
    kinds = np.random.default_rng(0).choice(list("ABCD"), 40)
    documents = (
        "-DOCSTART- O\n\n" + "".join(f"{verb} O\nname{n} B-{kind}\n\n" for verb in "abcde")
        for n, kind in enumerate(kinds)
    )
    (tmp_path / "in.txt").write_text("".join(documents))
    corpus, options = (
        crfc.read(tmp_path / "in.txt"),
        {"template": "U:%x[0,0]\nB", "l1": 0, "l2": 0.1},
    )
    assert crfc.tune(corpus, **options).best.score < 0.5
    assert crfc.tune(corpus.sequences, corpus.labels, **options).best.score > 0.9
    first, second = halves(np.arange(2, 197), corpus)
    assert (first[-1], second[0]) == (99, 100)
    first, second = halves(np.arange(4, 197), corpus)
    assert (first[-1], second[0]) == (99, 100)
    with pytest.raises(crfc.Error, match="5 folds need as many documents"):
        crfc.tune(corpus[:20], **options)


def test_predictions_are_scored_as_lists_corpora_and_files(tmp_path):
    tagger = crfc.train(DATA, template=TEMPLATE)
    predicted, wanted = tagger.tag_batch(DEV[0]), crfc.evaluate(tagger, DEV).f1
    path = write_columns(tmp_path / "predicted.txt", DEV[0], predicted)
    for given in (predicted, crfc.Corpus(DEV[0], predicted), path):
        assert crfc.evaluate(given, DEV, train=DATA).f1 == wanted


def test_cross_validation_does_not_see_the_held_out_answers():
    random = np.random.default_rng(0)
    texts = ["".join(chr(0x4E00 + n) for n in random.integers(9000, size=12)) for _ in range(200)]
    entities = [[(start, start + 2, "noise")] for start in random.integers(10, size=200).tolist()]
    result = crfc.tune(texts, entities, l1=0, l2=[0.1, 1], folds=3)
    assert max(trial.score for trial in result.trials) < 0.3
    assert crfc.evaluate(result.tagger, texts, entities).f1 > 0.9


def test_the_gradient_check_passes_and_can_fail(monkeypatch):
    features = [[{"w": word, "big": 1000.0 * len(word)} for word, _ in rows] for rows in DATA[0]]
    assert crfc.check_gradient(features, DATA[1])
    assert crfc.check_gradient(DATA, template=EDGE_TEMPLATE, pairs="seen")
    right = Objective.accumulate
    monkeypatch.setattr(
        Objective, "accumulate", lambda self, w, g: right(self, w * np.float32(0.5), g)
    )
    assert not crfc.check_gradient(DATA, template=TEMPLATE)


def test_a_model_too_large_is_refused_with_the_remedy(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 1000)
    with pytest.raises(crfc.ModelError, match=r"[\d,]+ weights needs about .* GB.*--min-count"):
        crfc.train(DATA, template=TEMPLATE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_cuont": 2}, "no option min_cuont; did you mean min_count"),
        ({"algorithm": "adam"}, "algorithm must be one of"),
        ({"l2": -1}, "l2 must be a number"),
        ({"l1": float("nan")}, "l1 must be a number"),
        ({"min_count": 1.5}, "min_count must be a whole number"),
        ({"threads": 0}, "threads must be"),
        ({"learning_rate": 0.1}, "learning_rate cannot apply"),
        ({"algorithm": "sgd", "momentum": 0.5}, "momentum cannot apply"),
        ({"patience": 3}, "patience cannot apply without dev"),
        ({"constrain": True}, "constrain cannot apply"),
        ({"threshold": 0.5}, "threshold cannot apply"),
        ({"weights": [1, 2]}, "300 sequences but the weights"),
        ({"weights": [-1] * 300}, "sequence 0: a weight"),
        ({"weights": [0] * 300}, "nothing to train on"),
    ],
    ids=str,
)
def test_bad_options_are_named(options, message):
    with pytest.raises(crfc.Error, match=message):
        crfc.train(DATA, **options)


@pytest.mark.parametrize(
    ("sequences", "labels", "message"),
    [
        ([], [], "no labelled tokens"),
        ([[]], [[]], "no labelled tokens"),
        ([["a"], ["b"]], [["X"]], "2 sequences but 1 label lists"),
        ([["a", "b"]], [["X"]], "sequence 0 has 2 tokens but 1 labels"),
        ([["a"]], [[1]], "sequence 0, token 0: .*found int"),
        ([["a"]], ["X"], "sequence 0: expected a list"),
        ([["a"] * 5000], [list(map(str, range(5000)))], "limit is 4,096"),
    ],
)
def test_bad_data_is_explained(sequences, labels, message):
    with pytest.raises(crfc.DataError, match=message):
        crfc.train(sequences, labels)
