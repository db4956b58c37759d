"""Calibration, fast effort, and thorough effort with its second pass."""

import json
import pickle

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

import crfc
from _crfc.features.attributes import Attributes
from crfc.tagger import model_of
from crfc.training import second_pass
from support import DATA, needs_data, run_crfc

SYLLABLES = [a + b for a in "bdgklmnprst" for b in "aeiou"]


def notes(count, seed, nested=False):
    """A name is a drug's if a distant sentence of its note gives a dose. Places may hold people."""
    random, texts, labels = np.random.default_rng(seed), [], []
    for _ in range(count):
        name, is_drug = "".join(random.choice(SYLLABLES, 3)), random.integers(2)
        label, cue = ("DRUG", "a dose of the") if is_drug else ("FOOD", "a plate of the")
        text = f"She had {cue} {name} . Then we saw the {name} ."
        starts = text.index(name), text.rindex(name)
        spans = [(start, start + len(name), label) for start in starts]
        if nested:
            start = len(text) + 4
            text += " At Smith ward ."
            spans += [(start, start + 10, "PLACE"), (start, start + 5, "PERSON")]
        texts.append(text)
        labels.append(spans)
    return crfc.Corpus(texts, labels)


# Only its first mention shows what a name is, since the template has no document context.
TEMPLATE = "U0:%x[0,0]\nU1:%x[-1,0]\nU3:%x[-3,0]\nU4:%x[1,0]\nB"
OPTIONS = {"template": TEMPLATE, "min_count": 8, "tokeniser": "words", "threads": 1}


@pytest.fixture(scope="module", params=[False, True], ids=["flat", "nested"])
def trained(request):
    tagger = crfc.train(notes(150, 0, request.param), effort="thorough", **OPTIONS)
    return tagger, notes(60, 1, request.param)


def test_the_second_pass_learns_from_other_mentions(trained):
    tagger, test = trained
    first_pass = tagger.adjusted(threshold=0)
    assert crfc.evaluate(first_pass, test).f1 < 0.92
    assert crfc.evaluate(tagger, test).f1 > 0.98


def test_every_route_gives_the_same_entities(trained):
    tagger, test = trained
    expected = [tagger.entities(text) for text in test.sequences]
    assert tagger.entities_batch(test.sequences, 2) == expected
    assert tagger.entities_batch(test.sequences[::-1]) == expected[::-1]
    assert pickle.loads(pickle.dumps(tagger)).entities_batch(test) == expected
    assert crfc.Tagger.load(tagger.to_bytes(names=False)).entities_batch(test) == expected
    for text, found in zip(test.sequences, expected, strict=True):
        tags = [tag for layer in range(tagger.layers) for tag in tagger.tag(text, layer=layer)]
        opened = sorted(tag[2:] for tag in tags if tag[0] in "BS")
        assert opened == sorted(entity.label for entity in found)
    assert tagger.entities_batch(["", " ", "."]) == [[], [], []]


def test_explain_adds_up_to_the_probability(trained):
    tagger, test = trained
    text = test.sequences[0]
    spans = [span for decision in tagger.explain(text) for span in decision.spans]
    for entity in tagger.entities(text):
        span = min(spans, key=lambda span: abs(span.probability - entity.probability))
        total = sum(amount for _, amount in span.reasons)
        assert expit(total) == pytest.approx(entity.probability, abs=1e-4)
    assert any("elsewhere" in name for span in spans for name, _ in span.reasons)


def test_forced_entities_outlast_the_second_pass(trained):
    tagger, test = trained
    forced = tagger.adjusted(force={"VERB": ["we saw"]}).entities(test.sequences[0])
    assert [(each.text, each.probability) for each in forced if each.label == "VERB"] == [
        ("we saw", 1)
    ]
    assert len(forced) == len(test.labels[0]) + 1


def test_updating_and_shrinking_keep_the_second_pass(trained, tmp_path):
    tagger, test = trained
    assert crfc.evaluate(crfc.train(test[:5], init=tagger, threads=1), test[5:]).f1 > 0.98
    tagger.save(path := tmp_path / "small", max_bytes=len(tagger.to_bytes()) * 3 // 4)
    assert model_of(crfc.Tagger.load(path)).rescores


def test_the_model_names_no_entity_in_full():
    name = "Ottoline van der Quist"
    texts = [f"{word} saw {name} today" for word in SYLLABLES]
    spans = [[(7, 7 + len(name), "NAME")]] * len(texts)
    tagger = crfc.train(texts, spans, effort="thorough", threads=1)
    assert model_of(tagger).rescorer
    assert b"ottoline van der" not in tagger.to_bytes().lower()


def test_threads_do_not_change_the_bytes():
    one, two = (
        crfc.train(notes(40, 0), effort="thorough", **OPTIONS | {"threads": count})
        for count in (1, 2)
    )
    assert one.fingerprint == two.fingerprint


def test_the_command_takes_a_dev_set_and_inspect_shows_the_result(tmp_path):
    train, dev, model = (tmp_path / name for name in ("train.jsonl", "dev.jsonl", "model"))
    notes(60, 0).write(train)
    notes(30, 1).write(dev)
    run = run_crfc("train", train, "--dev", dev, "--effort", "Thorough", "-o", model, "--json")
    assert json.loads(run.stdout)["dev_score"] == crfc.evaluate(crfc.Tagger.load(model), dev).f1
    assert "span:" in run_crfc("inspect", model).stdout


def test_labels_that_are_no_entities_get_only_their_penalties_chosen():
    sequences = [[word, "runs"] for word in SYLLABLES]
    tagger = crfc.train(sequences, [["NOUN", "VERB"]] * len(sequences), effort="thorough")
    assert tagger.tag(["zo", "runs"]) == ["NOUN", "VERB"] and not model_of(tagger).rescorer


def test_what_thorough_effort_cannot_do_is_refused(trained):
    tagger, test = trained
    for options in ({"init": tagger}, {"algorithm": "pa"}, {"dev": test, "patience": 2}):
        with pytest.raises(crfc.Error, match="thorough effort cannot apply"):
            crfc.train(test, effort="thorough", **options)
    with pytest.raises(crfc.DataError, match="at least 5 sequences"):
        crfc.train(test[:4], effort="thorough")


def test_an_interruption_keeps_the_first_pass():
    starts = []

    def interrupt(step):
        starts.append(step.passes == 1)
        if sum(starts) > 5:
            raise KeyboardInterrupt

    with pytest.raises(crfc.Interrupted) as caught:
        crfc.train(notes(40, 0), effort="thorough", callback=interrupt, **OPTIONS)
    assert "no second pass" in caught.value.tagger.training.notes[-1]


def test_the_logistic_regression_reaches_its_optimum():
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 4)).astype(np.float32)
    answers = random.random(300) < expit(values @ [2, -1, 0, 0.5])
    means, variances = np.float32([1, 0, 0, 0]), np.float32([0.1, 0.1, 0.03, 0.01])
    offsets, ids = 4 * np.arange(301), np.tile(np.arange(4, dtype=np.int32), 300)
    lists = Attributes.of(offsets[:1], offsets, ids, values.ravel())
    data = second_pass.Candidates(lists, answers, np.zeros(300, int), 0)

    def objective(weights):
        loss = np.logaddexp(0, np.where(answers, -1, 1) * (values @ weights)).sum()
        return loss + ((weights - means) ** 2 / variances).sum() / 2

    found = second_pass.fitted(data, np.arange(300), variances, means)
    assert found == pytest.approx(minimize(objective, np.zeros(4)).x, abs=5e-3)


def test_fast_effort_needs_only_its_template():
    fast, standard = (crfc.train(notes(40, 0), effort=each) for each in ("fast", "standard"))
    kinds = [source.kind for source in model_of(fast).pipeline.attribute_sources]
    assert not kinds and model_of(standard).pipeline.attribute_sources
    assert len(fast.attributes()) < len(standard.attributes()) / 2
    assert [each.label for each in fast.entities("She had a plate of the bamoku .")] != []


def test_calibration_only_scales_the_weights():
    tagger = crfc.train(notes(40, 0), threads=1)
    (layer,) = model_of(tagger).layers
    assert model_of(crfc.Tagger.load(tagger.to_bytes())).layers[0].temperature > 1
    trained = layer.at_temperature(1).state.weights
    assert trained == pytest.approx(layer.state.weights * layer.temperature, rel=1e-6)
    assert model_of(crfc.train(notes(40, 0), template=TEMPLATE)).layers[0].temperature == 1


def test_the_calibration_error_and_its_plot(trained):
    tagger, test = trained
    first_pass = tagger.adjusted(threshold=0)
    gaps = np.zeros(10)
    for found, gold in zip(first_pass.entities_batch(test), test.labels, strict=True):
        for each in found:
            gaps[min(int(each.probability * 10), 9)] += each.probability - (each[:3] in gold)
    result = crfc.evaluate(first_pass, test)
    assert result.calibration_error == pytest.approx(abs(gaps).sum() / result.predicted, abs=1e-5)
    assert f"calibration error {result.calibration_error:.3f}" in result.html()
    assert crfc.evaluate(test.labels, test).calibration_error is None


@needs_data
def test_probabilities_are_calibrated_on_real_text():
    train, dev = (crfc.read(DATA / "bc5cdr" / f"{part}.txt") for part in ("train", "dev"))
    assert crfc.evaluate(crfc.train(train), dev).calibration_error < 0.03
