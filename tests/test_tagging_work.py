"""The work that tagging saves, counted. Each shortcut must also leave the results as they were."""

import platform
import subprocess
import sys

import numpy as np
import pytest
from test_documents import made_up_documents
from test_words import trained

import crfc
from _crfc.features.numbers import zero_long_numbers
from _crfc.text.cells import pack_rows
from crfc.features.sources import documents
from crfc.tagger import model_of


@pytest.fixture(scope="module")
def tagger():
    return crfc.train(made_up_documents(100, 0), threads=1)


def test_a_segmenter_has_only_whole_rows():
    layout = model_of(trained("BMES", l1=0.5)).layers[0].state.layout
    assert layout.dense == layout.rows > 0


def test_a_lone_sentence_is_not_searched_for_context(tagger, monkeypatch):
    monkeypatch.delattr(documents, "documents_of")
    assert tagger.tag(["we", "Mr", "Abcd", "today", "."])[2] == "B-PER"
    assert tagger.entities_batch(["we near Abcd today.", "", "e.g. this one"])[0]


def test_no_document_of_several_sentences_is_passed_over(tagger, monkeypatch):
    random = np.random.default_rng(0)
    words = ["Mr", "Abcd", "Abcd", "saw", ".", "！", " ?", "", "é"]
    rows = [random.choice(words, random.integers(6)).tolist() for _ in range(400)]
    corpora = [crfc.Corpus(rows[k : k + 2], documents=[k // 2 % 2]) for k in range(0, 400, 2)]
    inputs = [*corpora, *(["\n ".join(map(" ".join, rows[k : k + k % 3]))] for k in range(200))]
    found = list(map(tagger.entities_batch, inputs))
    monkeypatch.setattr(documents, "may_have_sentences", lambda *_: True)
    assert found == list(map(tagger.entities_batch, inputs))


def test_a_short_call_takes_few_frames(tagger):
    tokens, events = ["we", "Mr", "Abcd"], []
    assert tagger.tag(tokens) == tagger.tag(tuple(tokens))
    sys.setprofile(lambda frame, event, _: events.append(event))
    tagger.tag(tokens)
    sys.setprofile(None)
    assert events.count("call") <= 15


def test_sequences_without_long_numbers_are_copied_unchanged():
    rows = [[("a", "é")], [], [("１２３４５６", "7"), ("b", "c")], [("12", "")], [("d", "7654321")]]
    zeroed = zero_long_numbers(pack_rows(rows, 2, True), (0, 1), True)
    rows[2][0], rows[4][0] = ("000000", "0"), ("d", "0000000")
    assert list(map(zeroed.rows, range(5))) == rows


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="is about glibc's allocator")
def test_a_part_reuses_the_pages_of_the_one_before(tagger, tmp_path):
    tagger.save(tmp_path / "model")
    code = """import crfc, resource
tagger = crfc.Tagger.load("model")
corpus = crfc.Corpus([["Ab", "Cd", "Ef", "Gh"] * 50] * 500, documents=range(0, 500, 5))
for _ in range(3):
    before = resource.getrusage(0).ru_minflt
    tagger.tag_batch(corpus)
print(resource.getrusage(0).ru_minflt - before)"""
    assert int(subprocess.check_output([sys.executable, "-P", "-c", code], cwd=tmp_path)) < 2000
