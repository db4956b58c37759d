import pickle
from collections import Counter

import numpy as np
import pytest

import crfc
from crfc import Corpus, Entity
from crfc.corpus.corpus import typed_inputs
from crfc.corpus.inputs import FeatureDicts, RawTexts, TokenCells, Vectors
from crfc.corpus.joining import joined
from crfc.corpus.labels import SpanLabels

DOCUMENTS = "-DOCSTART- O\n\na B-X\nb I-X\n\nc O\n\n-DOCSTART- O\n\nd B-Y\n\n-DOCSTART- O\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.txt", **options):
        (tmp_path / name).write_text(text)
        return crfc.read(tmp_path / name, **options)

    return read


def notes(count=100):
    return Corpus(
        [f"note {n}" for n in range(count)],
        SpanLabels.of_lists([[(0, 4, f"T{n % 3}")] * (n % 2) for n in range(count)]),
        ids=[f"n{n}" for n in range(count)],
        fields={"patient": [n // 4 for n in range(count)]},
        predicted=SpanLabels.of_lists([[Entity(5, 6, "N", "", 0.5)]] * count),
    )


def everything(corpus):
    documents = [(each.id, len(each)) for each in corpus.documents()]
    return corpus.sequences, corpus.labels, corpus.ids, corpus.fields, corpus.predicted, documents


def test_markers_give_documents(read):
    corpus = read(DOCUMENTS)
    assert [each.labels for each in corpus.documents()] == [[["B-X", "I-X"], ["O"]], [["B-Y"]]]
    assert corpus[[1, 2]].document_offsets.tolist() == [0, 1, 2]
    assert (corpus + read("e O\n\nf O\n", "b.txt")).document_offsets.tolist() == [0, 2, 3, 4, 5]
    word = "1\tx\t_\tNOUN\t_\t_\t0\troot\t_\t_\n\n"
    corpus = read(f"# newdoc id = one\n{word * 2}# a remark\n# newdoc\n{word}", "a.conllu")
    assert [(each.id, len(each)) for each in corpus.documents()] == [("one", 2), (3, 1)]
    assert corpus.document_offsets.tolist() == [0, 2, 3]


def test_blocks_of_one_file_continue_its_documents(read):
    blocks = [read(text) for text in ("-DOCSTART- O\n\na O\n", "b O\n\n-DOCSTART- O\n", "c O\n")]
    assert joined(blocks, one_file=True).document_offsets.tolist() == [0, 2, 3]


def test_packed_spans_become_entities():
    assert notes()[[1, -1]].labels == [[Entity(0, 4, "T1", "note")], [Entity(0, 4, "T0", "note")]]
    assert notes().predicted[7] == [Entity(5, 6, "N", "7", 0.5)]


@pytest.mark.parametrize("unpacked", [False, True])
def test_parts_add_up_to_the_whole(read, unpacked):
    for make in (notes, lambda: read(DOCUMENTS)):
        first, rest = make()[:2], make()[2:]
        if unpacked:
            everything(first)
        assert everything(first + rest)[:2] == everything(make())[:2]
        assert everything(first + rest)[3:] == everything(make())[3:]
        assert everything(pickle.loads(pickle.dumps(make()))) == everything(make())


def test_unlike_corpora_are_not_joined(read):
    with pytest.raises(crfc.DataError, match=r"raw text but .* has tokens"):
        notes() + read(DOCUMENTS)
    with pytest.raises(crfc.DataError, match="has labels but the data has no labels"):
        notes() + Corpus(["more"])
    with pytest.raises(crfc.DataError, match="rows of 2 columns"):
        read(DOCUMENTS) + read("a DT O\n")
    mixed = read(DOCUMENTS) + Corpus([["e"]], [[(0, 1, "Z")]])
    assert mixed.labels[0] == [Entity(0, 2, "X", "a b")]


def test_splits_keep_groups_whole():
    corpus = notes()
    parts = corpus.split(0.8, 0.12, 0.08, by="patient")
    assert list(map(len, parts)) == [80, 12, 8]
    assert sorted(id for part in parts for id in part.ids) == sorted(corpus.ids)
    assert sum(len(set(part.fields["patient"])) for part in parts) == 25
    assert parts[1].ids == corpus.split(80, 12, 8, by="patient")[1].ids
    assert parts[1].ids != corpus.split(80, 12, 8, by="patient", seed=1)[1].ids
    assert list(map(len, notes(3).split(98, 1, 1))) == [1, 1, 1]
    with pytest.raises(crfc.Error, match=r"no field 'ward'.*'patient'"):
        corpus.split(0.5, 0.5, by="ward")
    with pytest.raises(crfc.Error, match="cover all"):
        corpus.split(0.8, 0.1)


def test_folds_join_documents_that_share_a_value():
    corpus = Corpus(
        ["x"] * 12, fields={"by": [*"abbcddeeff", None, None]}, documents=range(0, 12, 2)
    )
    folds = corpus.folds(5, by="by")
    assert len(set(folds[:4])) == 1 and sorted(Counter(folds).values()) == [2, 2, 2, 2, 4]
    with pytest.raises(crfc.Error, match="7 folds need as many documents"):
        corpus.folds(7)


def test_the_kind_of_input():
    def kind(sequence):
        return typed_inputs(Corpus([sequence[:0], sequence]))

    assert isinstance(kind("text"), RawTexts)
    assert isinstance(kind([{"a": 1}]), FeatureDicts)
    assert isinstance(found := kind([("a", "b")]), TokenCells) and found.cells.columns == 2
    assert isinstance(found := kind(np.ones((2, 3))), Vectors) and found.dimensions == 3
