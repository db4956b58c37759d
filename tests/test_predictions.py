"""Scoring predictions that are data, and scoring files block by block."""

import json
import random

import pytest

import crfc
from crfc.cli import main
from crfc.evaluation import testset
from crfc.evaluation.counts import Score
from crfc.evaluation.scoring import score
from support import EXAMPLES

TEXTS = ["No fever today", "Take zorvex forte", "Dry cough"]
SPANS = [[(3, 8, "sign")], [(5, 17, "drug")], [(0, 9, "sign")]]


def test_predictions_score_as_the_tagger_that_made_them():
    corpus = crfc.read(EXAMPLES / "chunks.txt")
    tagger = crfc.train(corpus[:2])
    predicted = tagger.tag_batch(corpus)
    assert 0 < crfc.evaluate(predicted, corpus).f1 < 1
    expected = crfc.evaluate(tagger, corpus).to_dict() | {"calibration_error": None}
    assert crfc.evaluate(predicted, corpus).to_dict() == expected  # labels have no probabilities
    by_entities = crfc.evaluate(tagger.entities_batch(corpus), corpus)
    assert by_entities.per_type == crfc.evaluate(tagger, corpus).per_type
    with pytest.raises(crfc.DataError, match="sequence 0 has 6 tokens but 5 labels"):
        crfc.evaluate([predicted[0][1:], *predicted[1:]], corpus)


def test_sequences_are_paired_by_id():
    gold = crfc.Corpus(TEXTS, SPANS, ids=["a", "b", "c"])
    predicted = crfc.Corpus(TEXTS, [*SPANS[:2], [(4, 9, "sign")]], "mine", ids=["a", "b", "c"])
    result = score(gold, predicted[::-1])
    assert (result.correct, result.errors[0].sequence, result.errors[0].kind) == (2, 2, "boundary")
    with pytest.raises(crfc.DataError, match="sequence 3: the id 'c' is not in mine"):
        score(gold, predicted[:2])
    with pytest.raises(crfc.DataError, match="mine, sequence 1: the text is not that of"):
        score(gold, crfc.Corpus(TEXTS[::-1], SPANS[::-1], "mine"))


@pytest.mark.parametrize("tokeniser", ["words", "characters"])
def test_spaces_at_the_edges_of_spans_do_not_count(tokeniser):
    tagger = crfc.train(TEXTS * 3, SPANS * 3, tokeniser=tokeniser)
    loose = [[(2, 9, "sign"), (3, 8, "sign")], [(4, 17, "drug")], SPANS[2]]
    for result in (
        crfc.evaluate(tagger, TEXTS, loose),
        crfc.evaluate(SPANS, TEXTS, loose),
        crfc.evaluate(loose, TEXTS, SPANS),
    ):
        assert (result.gold, result.f1, result.accuracy) == (3, 1, 1)


def test_stray_labels_are_refused_on_every_route():
    words, clean = [["a", "b", "c"]] * 3, [["B-Sign", "I-Sign", "O"]] * 3
    stray = [*clean[:2], ["B-Sign", "I-Sign", "0"]]
    tagger = crfc.train(words, clean)
    for call in (
        lambda: crfc.train(words, stray),
        lambda: crfc.train(words, clean, dev=(words, stray)),
        lambda: crfc.tune(words, stray, folds=2),
        lambda: crfc.evaluate(tagger, words, stray),
        lambda: crfc.evaluate(stray, words, clean),
        lambda: crfc.evaluate(clean, crfc.Corpus(words, stray)),
    ):
        with pytest.raises(crfc.DataError, match="sequence 3, token 3: the label '0'"):
            call()
    with pytest.raises(crfc.DataError, match="'sign' is spelt 'Sign'"):
        crfc.evaluate(tagger, words, [["B-sign", "I-sign", "O"]] * 3)


def test_intervals_resample_documents():
    """Each document is all right or all wrong, so it counts as one sequence would."""

    def interval(size, **options):
        gold = crfc.Corpus([["a"]] * 20 * size, [["B-X"]] * 20 * size, **options)
        predicted = [["B-X"]] * 10 * size + [["B-Y"]] * 10 * size
        return crfc.evaluate(predicted, gold).interval().f1

    assert interval(25, documents=range(0, 500, 25)) == interval(1) == (0.3, 0.7)
    assert interval(25) == interval(25, documents=[0]) == pytest.approx((0.456, 0.544), abs=0.01)


def test_overlap_with_the_training_data():
    tagger = crfc.train(TEXTS[:2] * 3, SPANS[:2] * 3)
    as_tokens = [["No", "fever", "today"]], [["O", "B-sign", "O"]]
    result = crfc.evaluate(tagger, TEXTS, SPANS, train=as_tokens)
    others = crfc.evaluate(tagger, TEXTS[1:], SPANS[1:], train=as_tokens)
    assert (result.overlap, result.to_dict()["overlap"], result.seen.gold) == (1, 1, 1)
    assert result.without_overlap == Score(others.correct, others.predicted, 2)
    assert "1 of 3 test sequences" in str(result) and "1 of 3 test sequences" in result.html()
    assert (others.overlap, others.without_overlap) == (0, None) and "overlap" not in str(others)

    features = [[{"word": word} for word in text.split()] for text in TEXTS[:2]]
    labels = [["O", "B-sign", "O"], ["O", "B-drug", "I-drug"]]
    train = features[:1], labels[:1]
    assert crfc.evaluate(crfc.train(*train), features, labels, train=train).overlap == 1


@pytest.mark.parametrize("size", [2, 2500])
def test_blocks_add_up_to_the_whole(size, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    chance = random.Random(0)

    def write(name, sentences):
        rows = ["a B-X", "a B-Y", "b I-X", "c O", "d O", "d B-X"]
        with open(name, "w") as file:
            for number in range(sentences):
                file.write("-DOCSTART- O\n\n" * (number % size == 0 and name != "b.txt"))
                file.write("\n".join(chance.choices(rows, k=5)) + "\n\n")
        return name

    tagger = crfc.train(write("train.txt", 30))
    tagger.save("model.crfc")
    paths = write("a.txt", 6000), write("b.txt", 40)
    whole = crfc.evaluate(tagger, crfc.read(paths), train="train.txt")
    assert whole.overlap and "over documents" in str(whole)
    monkeypatch.setattr("crfc.formats.sources.BLOCK_SIZE", 1)
    monkeypatch.setattr(testset, "BLOCK_TOKENS", 4000)
    in_blocks = crfc.evaluate(tagger, crfc.read(paths), train="train.txt")
    assert (in_blocks, in_blocks.errors[-9:]) == (whole, whole.errors[-9:])
    options = ["--train", "train.txt", "--json", "--report", "a.html"]
    assert main(["eval", "model.crfc", *paths, *options]) == 0
    assert json.loads(capsys.readouterr().out) == whole.to_dict()
    assert (tmp_path / "a.html").read_text() == whole.html()
