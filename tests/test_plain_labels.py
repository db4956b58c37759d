"""Labels without B- and I-, and GROBID's opening I-, from training to scores."""

import json
from itertools import groupby

import pytest

import crfc
from crfc.cli import main
from support import write_columns

DRUGS = ["zorvex", "melotab", "quilapam forte", "tavrolin slow release"]
SIGNS = ["rash", "fever", "dry cough"]
FIELDS = [
    [("we took", None), (drug, "drug"), ("for a", None), (sign, "sign"), ("today", None)]
    for drug in DRUGS
    for sign in SIGNS
]
SENTENCES = [[word for words, _ in row for word in words.split()] for row in FIELDS]
STYLES = {
    "plain": lambda kind, first: kind or "O",
    "other": lambda kind, first: kind or "Other",
    "grobid": lambda kind, first: f"{'I-' * first}<{kind or 'other'}>",
    "bio": lambda kind, first: f"{'IB'[first]}-{kind}" if kind else "O",
}
TEMPLATE = "U0:%x[0,0]\nU1:%x[-1,0]\nB\n"


def labels(style):
    return [
        [STYLES[style](kind, not n) for words, kind in row for n in range(len(words.split()))]
        for row in FIELDS
    ]


def found(tagger, sentence):
    return [(entity.text, entity.label.strip("<>")) for entity in tagger.entities(sentence)]


@pytest.mark.parametrize("template", [None, TEMPLATE], ids=["preset", "template"])
@pytest.mark.parametrize("style", ["plain", "other", "grobid"])
def test_a_model_finds_entities_and_answers_in_the_same_labels(style, template):
    gold = labels(style)
    tagger = crfc.Tagger.load(crfc.train(SENTENCES, gold, template=template).to_bytes())
    assert tagger.labels == sorted({label for row in gold for label in row})
    assert tagger.tag_batch(SENTENCES) == gold
    assert found(tagger, SENTENCES[-1]) == [(DRUGS[-1], "drug"), (SIGNS[-1], "sign")]
    result = crfc.evaluate(tagger, SENTENCES, gold)
    assert (result.has_entities, result.gold, result.f1, result.accuracy) == (True, 24, 1, 1)

    # Too few labels to show a scheme by themselves are read as the model's.
    few = [SENTENCES[-1][2:5]], [gold[-1][2:5]]
    assert crfc.evaluate(tagger, *few).gold == 1
    updated = crfc.train(*few, init=tagger, max_passes=1)
    assert updated.labels == tagger.labels
    assert found(updated, SENTENCES[-1]) == found(tagger, SENTENCES[-1])
    assert crfc.train(SENTENCES, gold, init=tagger).tag_batch(SENTENCES) == gold

    forced = tagger.adjusted(force={"brand": ["for a"]})
    assert ("for a", "brand") in found(forced, SENTENCES[0])
    assert forced.tag(SENTENCES[0])[3:5] == ["I-" * (style == "grobid") + "brand", "brand"]


def test_a_template_gives_the_weights_of_labels_that_mark_nothing():
    gold = labels("plain")
    tagger = crfc.train(SENTENCES, gold, template=TEMPLATE)
    neutral = [[label.replace("O", "Q") for label in row] for row in gold]
    other = crfc.train(SENTENCES, neutral, template=TEMPLATE)
    assert list(tagger.weights("U0:rash")) == ["O", "drug", "sign"]
    for name in other.attributes():
        assert list(tagger.weights(name).values()) == list(other.weights(name).values())


def test_a_model_is_scored_on_data_in_another_scheme():
    for ours, theirs in ("plain", "bio"), ("bio", "plain"):
        result = crfc.evaluate(crfc.train(SENTENCES, labels(ours)), SENTENCES, labels(theirs))
        assert (result.gold, result.f1, result.accuracy) == (24, 1, 1)


def test_predictions_are_scored_by_runs():
    def runs(rows):
        spans = set()
        for number, row in enumerate(rows):
            for label, run in groupby(enumerate(row), lambda item: item[1]):
                spans |= {(number, *run)} if label != "O" else set()
        return spans

    gold = labels("plain")
    predicted = [
        ["O" if (n + k) % 4 == 0 else x for k, x in enumerate(row)] for n, row in enumerate(gold)
    ]
    expected = 2 * len(runs(gold) & runs(predicted)) / (len(runs(gold)) + len(runs(predicted)))
    assert 0 < expected < 0.8
    assert crfc.evaluate(predicted, SENTENCES, gold).f1 == expected
    assert crfc.evaluate([["O"] * len(row) for row in gold], SENTENCES, gold).f1 == 0
    metrics = pytest.importorskip("crfc.sklearn.metrics")
    assert metrics.entity_f1_score(gold, predicted) == expected


def test_dev_sets_and_tuning_score_entities():
    gold = labels("plain")
    dev = [["we", "took", "zorvex", "today"]], [["O", "O", "drug", "sign"]]
    assert crfc.train(SENTENCES, gold, dev=dev).training.dev_score == pytest.approx(2 / 3)
    assert crfc.tune(SENTENCES, gold, dev=dev, l1=0, l2=0.1).best.score == pytest.approx(2 / 3)


def test_conversion(tmp_path):
    rows = [[(word,) for word in sentence] for sentence in SENTENCES]
    source = write_columns(tmp_path / "plain.txt", rows, labels("plain"))
    assert main(["convert", str(source), "-o", str(tmp_path / "a.txt"), "--scheme", "bio"]) == 0
    assert crfc.read(tmp_path / "a.txt").labels == labels("bio")
    assert main(["convert", str(source), "-o", str(tmp_path / "a.jsonl")]) == 0
    record = json.loads((tmp_path / "a.jsonl").read_text().splitlines()[-1])
    assert [entity["text"] for entity in record["entities"]] == [DRUGS[-1], SIGNS[-1]]
