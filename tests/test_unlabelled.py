"""Models that learn from unlabelled text and from embeddings.

In the labelled sentences of the made-up language here, nothing but a word itself tells its type.
So a word that was never labelled can only be tagged from the other inputs.
"""

import gzip
import math
import os
import random
import re
from itertools import product

import numpy as np
import pytest

import crfc
from crfc._parallel import Threads
from crfc.cli import main
from crfc.inference.engine import Inference
from crfc.representations import counting
from crfc.tagger import model_of
from crfc.training.data import representations
from crfc.training.data.dataset import Extraction
from crfc.training.objective.export import export, unmerged
from crfc.training.objective.objective import Objective
from crfc.training.options import parse_options
from support import run_crfc

CUES = {"drug": ("swallow", "daily"), "city": ("visit", "soon"), None: ("some", "thing")}
PLAIN = "U0:%x[0,0]\nU1:%x[-1,0]\nB\n"
PHONE, RARE_NAME = "5551234567", "zebedee"


class Language:
    """90 words of each type, of which the first 60 are labelled for training."""

    def __init__(self, folder, letters, joiner):
        choose = self.choose = random.Random(0)
        length, self.joiner = 3 if joiner else 2, joiner
        words = choose.sample(["".join(each) for each in product(letters, repeat=length)], 270)
        self.words = {kind: words[n::3] for n, kind in enumerate(CUES)}
        lines = [
            joiner.join([before, word, after, "."] if joiner else [before[1], word, after[0], "。"])
            for kind, (before, after) in CUES.items()
            for word in self.words[kind] * 6
        ]
        lines += [f"swallow {PHONE} daily"] * 9 + [f"visit {RARE_NAME} soon"] * 4
        choose.shuffle(lines)
        self.text, self.vectors = folder / "plain.txt", folder / "words.vec"
        self.text.write_text("\n".join(lines))
        noise = np.random.default_rng(0)
        rows = [
            " ".join([word, *map(str, 0.2 * noise.normal(size=8) + np.eye(8)[n])])
            for n, kind in enumerate(CUES)
            for word in self.words[kind]
        ]
        self.vectors.write_text("\n".join([*rows, PHONE + " 1" * 8]))
        self.train, self.test = self.corpus(slice(60), 150), self.corpus(slice(60, None), 50)

    def corpus(self, known, count):
        texts, labels = [], []
        for _ in range(count):
            kinds = self.choose.choices(list(CUES), k=3)
            words = [self.choose.choice(self.words[kind][known]) for kind in kinds]
            size, gap = len(words[0]), " , " if self.joiner else "。"
            starts = range(0, 99, size + len(gap))
            texts.append(gap.join(words))
            labels.append([(s, s + size, k) for s, k in zip(starts, kinds, strict=False) if k])
        return crfc.Corpus(texts, labels)

    def given(self, *names):
        return {name: self.text if name == "unlabelled" else self.vectors for name in names}

    def f1(self, tagger):
        return crfc.evaluate(tagger, self.test).f1


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    return Language(tmp_path_factory.mktemp("words"), "bdfgklmnprstv", " ")


@pytest.fixture(scope="module")
def characters(tmp_path_factory):
    return Language(tmp_path_factory.mktemp("characters"), map(chr, range(0x4E00, 0x4E14)), "")


def saved(tagger, folder):
    tagger.save(folder / "model.crfc")
    return (folder / "model.crfc").read_bytes()


@pytest.mark.parametrize(
    "inputs", [("unlabelled",), ("embeddings",), ("unlabelled", "embeddings")], ids="+".join
)
@pytest.mark.parametrize("name", ["words", "characters"])
def test_words_that_were_never_labelled_are_found(name, inputs, request, tmp_path):
    language = request.getfixturevalue(name)
    assert language.f1(crfc.train(language.train)) < 0.6
    crfc.train(language.train, **language.given(*inputs)).save(tmp_path / "model.crfc")
    assert language.f1(crfc.Tagger.load(tmp_path / "model.crfc")) > 0.95


@pytest.mark.parametrize(
    "options",
    [
        {"template": PLAIN},
        {"template": "#dialect wapiti\nu:%X[0,0]\nb\n"},
        {"pairs": "seen"},
        {"mine": False, "min_count": 2},
        {"algorithm": "sgd"},
        {"preset": "nested-word-ner"},
    ],
    ids=str,
)
def test_with_other_options(words, options):
    assert words.f1(crfc.train(words.train, unlabelled=words.text, **options)) > 0.9


def test_a_preset_for_entities_gets_a_firmer_penalty(words):
    for options, l2 in (({}, 1), ({"l2": 0.1}, 0.1), ({"preset": "nested-word-ner"}, 3)):
        tagger = crfc.train(words.train, embeddings=words.vectors, max_passes=1, **options)
        assert tagger.training.l2 == l2


def test_with_dev_tuning_and_compaction(words, tmp_path):
    tagger = crfc.train(words.train, dev=words.test, embeddings=words.vectors)
    assert tagger.training.dev_score == words.f1(tagger) > 0.95
    tagger.save(tmp_path / "small.crfc", quantise=True, names=False)
    assert words.f1(crfc.Tagger.load(tmp_path / "small.crfc")) > 0.95
    stages = []
    tuning = crfc.tune(
        words.train, l1=0, l2=[0.3, 1], folds=2, unlabelled=words.text, callback=stages.append
    )
    assert words.f1(tuning.tagger) > 0.95
    assert sum(step.stage.startswith("learning vectors") for step in stages) == 1


def test_an_initial_model_gains_them_and_keeps_them(words):
    gained = crfc.train(words.train, init=crfc.train(words.train), unlabelled=words.text)
    assert words.f1(gained) > 0.95
    for more in ({}, words.given("unlabelled")):
        assert words.f1(crfc.train(words.train[[0, 1, 2]], init=gained, **more)) > 0.95


def test_nested_entities(words):
    def nested(corpus):
        texts, labels = corpus.sequences, corpus.labels
        pairs = [[(0, 9, "pair")] * (len(row) == 3) for row in labels]
        return crfc.Corpus(texts, [[*row, *more] for row, more in zip(labels, pairs, strict=True)])

    for first in ("inner", "outer"):
        tagger = crfc.train(nested(words.train), unlabelled=words.text, first_layer=first)
        assert tagger.layers == 2 and crfc.evaluate(tagger, nested(words.test)).f1 > 0.85


def test_plain_labels_in_several_columns(words):
    def columns(part):
        rows = [(word, kind) for kind in CUES for word in words.words[kind][part]]
        labels = [[("noun" if kind == "drug" else "other", str(kind))] for _, kind in rows]
        return [[word] for word, _ in rows], labels

    tagger = crfc.train(*columns(slice(60)), unlabelled=words.text)
    sequences, labels = columns(slice(60, None))
    for layer in range(2):
        wanted = [[row[0][layer]] for row in labels]
        assert tagger.tag_batch(sequences, layer=layer) == wanted


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("words", None),
        ("characters", None),
        ("words", PLAIN + "U0:%x[0,0]\nU2:%x[1,0|lower]!\n"),
        ("characters", "U0:%x[0,0]\nU1:<%x[1,0]|%x[0,0]>\nU2:%x[-1,0]\nU2:%x[1,0]\nB\n"),
    ],
)
def test_the_model_scores_new_text_as_training_would(name, template, request, monkeypatch):
    monkeypatch.setattr(representations, "NEGLIGIBLE", 0)
    language = request.getfixturevalue(name)
    corpus, count = language.train + language.test, len(language.train)
    settings, _ = parse_options(language.given("unlabelled", "embeddings") | {"mine": False})
    weights = (np.arange(len(corpus)) < count).astype(np.float32)
    data = Extraction(corpus, template, settings).dataset(weights)
    objective = Objective(data, settings, Threads(1))
    weights = np.random.default_rng(0).normal(size=objective.size).astype(np.float32)
    known, rows = unmerged(objective.state.parameters, weights[objective.state.span])

    def scores(attributes, rows, row_of):
        offsets, ids, values = attributes.arrays()
        terms = rows.to_dense(row_of(ids)) * (1 if values is None else values[:, None])
        return np.diff(np.cumsum([0 * terms[0], *terms], 0, float)[offsets], axis=0)

    expected = scores(data.state.attributes, rows, known.table.find(data.state.keys).take)
    model = export(objective, weights)
    attributes = Inference(model).encode(language.test.sequences).batch.state
    found = scores(attributes, model.layers[0].state, np.asarray)
    np.testing.assert_allclose(found, expected[-len(found) :], atol=1e-3)
    assert not any("representation" in name for name in model.state.names)


def test_held_out_labels_are_not_read(words):
    def values(test):
        settings, _ = parse_options(words.given("embeddings"))
        weights = np.repeat(np.float32([1, 0]), [len(words.train), len(test)])
        (_, shared) = Extraction(words.train + test, None, settings).dataset(weights).shared_weights
        return shared.values.tobytes()

    unmarked = crfc.Corpus(words.test.sequences, [[(0, 3, "city")]] * len(words.test))
    assert values(words.test) == values(unmarked)


@pytest.mark.parametrize("template", [None, PLAIN])
def test_no_long_number_or_rare_word_is_stored(words, template, tmp_path):
    inputs = words.given("unlabelled", "embeddings")
    data = saved(crfc.train(words.train, template=template, **inputs), tmp_path)
    assert words.words["city"][-1].encode() in data
    assert PHONE[:6].encode() not in data and RARE_NAME.encode() not in data


def test_no_piece_of_a_long_number_is_stored(characters):
    names = " ".join(model_of(crfc.train(characters.train, unlabelled=characters.text)).state.names)
    assert ":0/0 " in names and not re.search("]:[1-7]", names)


def test_min_count_applies_to_the_text(words):
    with pytest.raises(crfc.DataError, match="must occur 7 times"):
        crfc.train(words.train, unlabelled=words.text, min_count=7)


def test_the_model_depends_only_on_the_text(words, tmp_path, monkeypatch):
    lines = words.text.read_text().split("\n")
    (tmp_path / "a.txt").write_bytes("\r\n".join(lines[:700]).encode("utf-8-sig"))
    (tmp_path / "b.gz").write_bytes(gzip.compress("\n".join(lines[700:]).encode()))
    expected = saved(crfc.train(words.train, unlabelled=words.text, threads=1), tmp_path)
    monkeypatch.setattr(counting, "BLOCK", 3000)
    parts = [tmp_path / "a.txt", str(tmp_path / "b.gz")]
    assert saved(crfc.train(words.train, unlabelled=parts, threads=2), tmp_path) == expected


def test_the_command(words, tmp_path):
    words.train.write(data := tmp_path / "train.jsonl")
    flags = "--unlabelled", words.text, "--unlabelled", words.text, "--embeddings", words.vectors
    for count in "12":
        limits = {"OPENBLAS_NUM_THREADS": count, "OMP_NUM_THREADS": count}
        result = run_crfc("train", data, *flags, "-o", tmp_path / count, env=os.environ | limits)
        assert result.returncode == 0, result.stderr
    assert "counting unlabelled text" in result.stderr
    assert "embeddings: 271 vectors, which cover 100%" in result.stderr + result.stdout
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
    assert words.f1(crfc.Tagger.load(tmp_path / "1")) > 0.95
    size = words.text.stat().st_size
    assert run_crfc("train", data, *flags, "-o", words.text).returncode
    assert words.text.stat().st_size == size


def test_progress_goes_only_to_the_callback(words, capfd):
    steps = []
    tagger = crfc.train(words.train, unlabelled=words.text, callback=steps.append)
    early = [step for step in steps if not step.passes]
    assert early and all(math.isnan(step.objective) for step in early)
    assert steps == early + tagger.training.history and capfd.readouterr() == ("", "")


def test_explain_and_inspect_name_the_inputs(words, tmp_path, capfd):
    first = crfc.train(words.train, embeddings=words.vectors)
    crfc.train(words.train, init=first, unlabelled=words.text).save(tmp_path / "model")
    word = words.words["city"][-1]
    (decision,) = crfc.Tagger.load(tmp_path / "model").explain(word)
    assert decision.reasons[0].name == f"Uword[0]:{word} (using embeddings and unlabelled text)"
    assert "Ubias" in [reason.name for reason in decision.reasons]
    main(["inspect", str(tmp_path / "model")])
    assert "also learnt from: embeddings, unlabelled text" in capfd.readouterr().out


def test_inputs_that_tell_no_words_apart_do_no_harm(characters, tmp_path):
    tokens = sorted({*"".join(characters.train.sequences)})
    (tmp_path / "text").write_text("".join(f"{each}\n" * 9 + "xyzxyz\n" for each in tokens))
    (tmp_path / "vectors").write_text("".join(each + " 1" * 200 + "\n" for each in tokens))
    tagger = crfc.train(
        characters.train, unlabelled=tmp_path / "text", embeddings=tmp_path / "vectors"
    )
    assert crfc.evaluate(tagger, characters.train).f1 > 0.95


@pytest.mark.parametrize("name", ["unlabelled", "embeddings"])
def test_another_language_is_refused(words, characters, name):
    for labelled, other in ((words, characters), (characters, words)):
        with pytest.raises(crfc.DataError, match="shares almost no tokens with the labelled"):
            crfc.train(labelled.train, **other.given(name))


def test_loan_words_do_not_make_a_language_the_same(words, tmp_path):
    loans = " ".join(words.words["drug"][:40]) + "\n"
    (tmp_path / "text").write_text(loans * 5)
    crfc.train(words.train, unlabelled=tmp_path / "text", max_passes=1)
    foreign = " ".join(map("".join, product("aeiou", repeat=4))) + "\n"
    (tmp_path / "text").write_text((loans + foreign) * 5)
    with pytest.raises(crfc.DataError, match="shares almost no tokens"):
        crfc.train(words.train, unlabelled=tmp_path / "text")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "shares almost no tokens"),
        (None, "has one token a line"),
        (b"one\ntwo\n" + "三".encode("gbk"), r"text\.txt, line 3: this is not UTF-8"),
        ("one".encode("utf-16"), "line 1: this is not UTF-8"),
    ],
)
def test_unusable_text_is_refused(words, tmp_path, content, cause):
    (tmp_path / "text.txt").write_bytes(
        words.text.read_bytes().replace(b" ", b"\n") if content is None else content
    )
    with pytest.raises(crfc.DataError, match=cause):
        crfc.train(words.train, unlabelled=tmp_path / "text.txt")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"template": "U:%x[0,0|suffix(2)]\nB\n"}, "needs a line that reads the whole token"),
        ({"template": "U:%x[0,0]\nU:%x[1,0]\nB\n"}, "an identifier of its own"),
        ({"buckets": 99}, "cannot apply with buckets"),
        ({"unlabelled": "-"}, "is read twice"),
        ({"unlabelled": [3]}, "must be the path of a file"),
        ({"embeddings": ["a.vec"]}, "must be the path of a file"),
    ],
)
def test_impossible_options_are_refused(words, options, cause):
    with pytest.raises(crfc.Error, match=cause):
        crfc.train(words.train, **(words.given("unlabelled") | options))


@pytest.mark.parametrize("sequence", [[{"a": 1}, {"b": 1}], np.eye(2)])
def test_features_and_vectors_are_refused(words, sequence):
    with pytest.raises(crfc.Error, match="embeddings cannot apply: it is for tokens or raw text"):
        crfc.train([sequence], [["A", "C"]], embeddings=words.vectors)
