"""Scores against seqeval, and the analysis against hand-worked cases and plain loops."""

import pickle
import random
from collections import Counter

import numpy as np
import pytest

import crfc
from crfc import Entity
from crfc._arrays import offsets_of
from crfc.corpus.sequence_texts import SequenceTexts, hashes_of
from crfc.evaluation import counts
from crfc.evaluation.comparison import Comparison
from crfc.evaluation.counts import Score
from crfc.evaluation.scores import Evaluation
from crfc.evaluation.span_alignment import LocatedSpans
from crfc.evaluation.training_texts import TrainingTexts
from crfc.schemes import Tagset
from support import EXAMPLES

A, B = 0, 1
ALPHABET = "abcdefghijklmnopqrstuvwxyz"


def found(rows):
    """From rows of (sequence, start, end, type)."""
    sequences, starts, ends, types = np.array(rows, np.int64).reshape(-1, 4).T
    return LocatedSpans(sequences, starts, ends, types.astype(np.int32), None)


def evaluate(gold, predicted, texts=(ALPHABET,), names=("A", "B"), known=None, **options):
    gold, predicted = (x if isinstance(x, LocatedSpans) else found(x) for x in (gold, predicted))
    compared = Comparison(gold, predicted, names, 26, [13], True)
    if known is not None:
        training = TrainingTexts(np.sort(hashes_of(known)), np.zeros(0, np.int64))
        options["familiar"] = training.familiarity(compared, SequenceTexts(list(texts)))
    return Evaluation.of(compared, SequenceTexts(list(texts)), **options)


def random_entities(generator, sequences, most):
    """Nested, crossing and doubly typed, in no order."""
    rows = {
        (sequence, start, start + generator.randint(1, 4), generator.randrange(2))
        for sequence in range(sequences)
        for start in generator.choices(range(8), k=generator.randint(0, most))
    }
    return generator.sample(sorted(rows), len(rows))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("roles", ["BI", "BIIIII", "BIES"], ids=["BIO", "IOB1", "BIOES"])
def test_scores_agree_with_seqeval_even_on_illegal_labels(roles, seed):
    metrics = pytest.importorskip("seqeval.metrics", reason="seqeval, the oracle, is not installed")
    generator = random.Random(seed)
    choices = ["O", "O", *(f"{role}-{name}" for role in roles for name in ("LOC", "ORG", "PER"))]
    gold = [generator.choices(choices, k=generator.randint(1, 12)) for _ in range(150)]
    predicted = [
        [label if generator.random() < 0.8 else generator.choice(choices) for label in row]
        for row in gold
    ]
    labels = sorted(set(choices))
    tagset, offsets = Tagset.parse(labels), offsets_of(np.array([len(row) for row in gold]))

    def entities(rows):
        ids = np.array([labels.index(label) for row in rows for label in row], np.int32)
        starts, ends, types = tagset.spans(ids, offsets)
        sequences = np.searchsorted(offsets, starts, "right") - 1
        return LocatedSpans(
            sequences, starts - offsets[sequences], ends - offsets[sequences], types, None
        )

    result = evaluate(entities(gold), entities(predicted), names=tagset.type_names)
    expected = metrics.classification_report(gold, predicted, output_dict=True)
    assert list(result.per_type) == ["LOC", "ORG", "PER"]
    for name, score in {**result.per_type, "micro avg": result}.items():
        wanted = [expected[name][key] for key in ("precision", "recall", "f1-score", "support")]
        assert [score.precision, score.recall, score.f1, score.gold] == pytest.approx(wanted)


# Gold, predicted, and the errors as (kind, gold text, predicted text).
PAIRINGS = {
    "correct": ([(0, 2, A)], [(0, 2, A)], []),
    "type": ([(0, 2, A)], [(0, 2, B)], [("type", "ab", "ab")]),
    "crossing": ([(0, 3, A)], [(2, 4, A)], [("boundary", "abc", "cd")]),
    "touching": ([(0, 2, A)], [(2, 4, A)], [("missed", "ab", None), ("spurious", None, "cd")]),
    "all wrong": ([(0, 3, A)], [(1, 3, B)], [("missed", "abc", None), ("spurious", None, "bc")]),
    "split": (
        [(0, 4, A)],
        [(0, 2, A), (2, 4, A)],
        [("boundary", "abcd", "ab"), ("spurious", None, "cd")],
    ),
    "merged": (
        [(0, 2, A), (2, 4, A)],
        [(0, 4, A)],
        [("boundary", "ab", "abcd"), ("missed", "cd", None)],
    ),
    "type before boundary": (
        [(0, 3, A)],
        [(0, 2, A), (0, 3, B)],
        [("spurious", None, "ab"), ("type", "abc", "abc")],
    ),
    "inner missed": ([(0, 4, A), (1, 2, A)], [(0, 4, A)], [("missed", "b", None)]),
    "second type missed": ([(0, 2, A), (0, 2, B)], [(0, 2, B)], [("missed", "ab", None)]),
    "nested": (
        [(0, 6, A), (2, 4, A)],
        [(1, 6, A), (2, 3, A)],
        [("boundary", "abcdef", "bcdef"), ("boundary", "cd", "c")],
    ),
}


@pytest.mark.parametrize(("gold", "predicted", "expected"), PAIRINGS.values(), ids=PAIRINGS)
def test_pairing(gold, predicted, expected):
    errors = evaluate(*([(0, *row) for row in rows] for rows in (gold, predicted))).errors
    texts = [(e.kind, e.gold and e.gold.text, e.predicted and e.predicted.text) for e in errors]
    assert texts == expected


def test_errors_hold_entities_and_stay_in_their_sequence():
    predicted = found([(2, 0, 2, A)])._replace(probabilities=np.array([0.25], np.float32))
    result = evaluate([(0, 0, 2, A)], predicted, ["右肺炎", [], ["New", "York"]])
    assert result.errors == [
        ("missed", 0, Entity(0, 2, "A", "右肺"), None),
        ("spurious", 2, None, Entity(0, 2, "A", "New York", 0.25)),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_every_wrong_entity_is_in_one_error_whatever_the_order(seed):
    generator = random.Random(seed)
    gold, predicted = (random_entities(generator, 40, 10) for _ in range(2))
    result = evaluate(gold, predicted, [ALPHABET] * 40)
    assert result.correct == len(set(gold) & set(predicted))
    assert result.errors == evaluate(gold[::-1], predicted[::-1], [ALPHABET] * 40).errors
    assert Counter(result.error_counts) == Counter(error.kind for error in result.errors)

    def rows(side, kind=None):
        entities = [(e.sequence, getattr(e, side)) for e in result.errors if kind in (None, e.kind)]
        return sorted((n, e.start, e.end, "AB".index(e.label)) for n, e in entities if e)

    assert rows("gold") == sorted(set(gold) - set(predicted))
    assert rows("predicted") == sorted(set(predicted) - set(gold))
    for n, start, end, label in rows("gold", "missed"):
        for other in rows("predicted", "spurious"):
            assert other[:3] != (n, start, end)
            assert not (other[0] == n and other[3] == label and other[1] < end and start < other[2])
    for name, score in result.per_type.items():
        assert sum(n for cell, n in result.confusion.items() if cell[0] == name) == score.gold
        assert sum(n for cell, n in result.confusion.items() if cell[1] == name) == score.predicted
        assert result.confusion[name, name] == score.correct


def test_pairing_is_not_quadratic_when_everything_overlaps():
    size = 20_000
    gold, predicted = (
        [(0, k, 4 * size - k, A) for k in range(first, 2 * size, 2)] for first in (0, 1)
    )
    assert evaluate(gold, predicted).error_counts["boundary"] == size


def test_seen_and_unseen():
    gold, predicted = [(0, 0, 2, A), (0, 3, 5, A), (0, 6, 7, B)], [(0, 0, 2, A), (0, 3, 4, A)]
    result = evaluate(gold, predicted, known={"ab", "g"})
    assert (result.seen, result.unseen) == (Score(1, 1, 2), Score(0, 1, 1))
    assert evaluate(gold, predicted, known=()).unseen == Score(1, 2, 3)
    assert evaluate(gold, predicted).seen is None


def test_an_inner_entity_counts_as_inner_when_its_outer_one_is_missed():
    gold = [(0, 0, 5, A), (0, 0, 2, B), (0, 3, 5, B)]
    result = evaluate(gold, [(0, 0, 2, B), (0, 7, 12, A), (0, 8, 9, A)])
    assert (result.outermost, result.inner) == (Score(0, 1, 1), Score(1, 2, 2))


def test_crossing_and_shared_spans_are_not_nested():
    gold = [(0, 0, 3, A), (0, 0, 3, B), (0, 2, 5, A), (1, 1, 2, A)]
    result = evaluate(gold, [(0, 0, 1, A)])
    assert result.outermost is result.inner is None


def test_inner_agrees_with_the_definition():
    gold = random_entities(random.Random(0), 60, 6)
    inner = [
        (n, start, end)
        for n, start, end, _ in gold
        if any(m == n and a <= start and end <= b and b - a > end - start for m, a, b, _ in gold)
    ]
    assert evaluate(gold, []).inner.gold == len(inner)


def test_bootstrap_agrees_with_a_plain_loop(monkeypatch):
    generator, size, samples = random.Random(0), 60, 4000
    gold = random_entities(generator, size - 10, 6)
    predicted = list({*gold[::2], *random_entities(generator, size - 10, 1)})
    columns = [Counter(row[0] for row in x) for x in (set(gold) & set(predicted), predicted, gold)]
    scores = []
    for _ in range(samples):
        drawn = generator.choices(range(size), k=size)
        scores.append(Score(*(sum(column[k] for k in drawn) for column in columns)))

    result = evaluate(gold, predicted, [ALPHABET] * size)
    intervals = result.interval(0.9, samples)
    for name, ends in intervals._asdict().items():
        expected = np.quantile([getattr(score, name) for score in scores], [0.05, 0.95])
        assert ends == pytest.approx(expected, abs=0.007)
    assert result.interval(0.9, samples, seed=1) != intervals
    monkeypatch.setattr(counts, "DRAWS_AT_ONCE", 100)
    assert result.interval(0.9, samples) == intervals


@pytest.mark.parametrize("options", [{"level": 95}, {"level": 0}, {"samples": 0}])
def test_bad_interval_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        evaluate([], []).interval(**options)


def test_scoring_reads_no_text():
    result = evaluate([(0, 0, 1, A)], [(0, 0, 1, A)], [None])
    assert (result.f1, result.per_type) == (1, {"A": Score(1, 1, 1)})
    assert "f1=1.0000" in repr(result)


@pytest.mark.parametrize("texts", [[], [""], ["", ""]])
def test_no_entities_at_all(texts):
    result = evaluate([], [], texts, (), known=())
    assert (result.f1, result.errors, result.confusion) == (0, [], {})
    assert result.interval().f1 == (0, 0)
    assert str(result) and result.html()


def test_text_dictionary_and_pickle():
    gold, predicted = [(0, 0, 4, A), (0, 1, 2, B), (1, 0, 2, A)], [(0, 0, 4, A), (1, 0, 3, A)]
    original = evaluate(gold, predicted, [ALPHABET] * 2, known={"abcd"})
    result = pickle.loads(pickle.dumps(original))
    assert result == original
    assert (result.errors, result.html()) == (original.errors, original.html())
    assert str(result).splitlines()[3:] == [
        "    50.00   33.33   40.00        3          2  (all)",
        "   100.00  100.00  100.00        1          1  (seen)",
        "     0.00    0.00    0.00        2          1  (unseen)",
        "    50.00   50.00   50.00        2          2  (outermost)",
        "     0.00    0.00    0.00        1          0  (inner)",
        "",
        "F1 40.00, 95% interval 0.00 to 66.67",
        "errors: 1 boundary, 0 type, 1 missed, 0 spurious",
        "accuracy 50.00% of 26 tokens",
    ]
    fields = result.to_dict()
    assert fields["f1_interval"] == [0, 2 / 3]
    assert fields["inner"] == Score(0, 0, 1).to_dict()
    assert evaluate(gold[:1], []).to_dict()["f1_interval"] is None


@pytest.mark.parametrize("threshold", [0, 0.3])
def test_wrong_predictions_keep_their_probabilities(threshold):
    test = crfc.read(EXAMPLES / "medical-test.jsonl")
    tagger = crfc.train(EXAMPLES / "medical.jsonl", threshold=threshold)
    result = crfc.evaluate(tagger, test.sequences, [row[1:] for row in test.labels])
    wrong = [error for error in result.errors if error.predicted]
    assert wrong
    for error in wrong:
        assert error.predicted in tagger.entities(test.sequences[error.sequence])
    assert f" {wrong[0].predicted.probability:.2f}</td>" in result.html()
