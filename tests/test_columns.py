"""Column and CoNLL-U files as people save them."""

import itertools

import numpy as np
import pytest

import crfc
from crfc.formats.streams import GAP, whole_rows

CLEAN = "He PRP B-NP\n# # O\n\n肺 NN B-NP\n"
SEQUENCES = [[("He", "PRP"), ("#", "#")], [("肺", "NN")]]
LABELS = [["B-NP", "O"], ["B-NP"]]
CONLLU = (
    "# text = don't go\n1-2\tdon't\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tdo\tdo\tAUX\tVB\tMood=Imp\t3\taux\t_\t_\n"
    "2\tn't\tnot\tPART\tRB\t_\t3\tadvmod\t_\t_\n2.1\tgone\tgo\tVERB\tVB\t_\t_\t_\t_\t_\n\n"
    "1\t10 000\t10 000\tNUM\tCD\t_\t0\troot\t_\t_\n"
)


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return crfc.read(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", " \t  "),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace("\n", "\n  "),
        CLEAN.replace("\n\n", "\n \u3000\n\n\f\n"),
        "\n\n" + CLEAN.rstrip(),
        "-DOCSTART- -X- -X- O\n\n" + CLEAN.replace("\n\n", "\n-DOCSTART-\n"),
    ],
    ids=repr,
)
def test_variants_read_alike(read, text):
    corpus = read(text)
    assert (corpus.sequences, corpus.labels) == (SEQUENCES, LABELS)


@pytest.mark.parametrize("token", [" ", "\t", "\u3000", "\u00a0", "\u2028", "\x1c"], ids=repr)
@pytest.mark.parametrize("separator", " \t", ids=repr)
def test_white_space_as_a_token(read, token, separator):
    corpus = read(f"{token}{separator}O\na{separator}B-X\n{token}{separator}O\n")
    assert corpus.sequences == [[(token,), ("a",), (token,)]]


def test_encodings(read):
    for encoding in ("GB18030", "utf-16"):
        assert read(CLEAN.encode(encoding), encoding=encoding).sequences == SEQUENCES
    with pytest.raises(crfc.DataError, match=r"data\.txt, line 4: .*--encoding"):
        read(CLEAN.encode("gb18030"))
    with pytest.raises(crfc.DataError, match="--encoding"):
        read("a O\n".encode("utf-16-le"))
    with pytest.raises(crfc.Error, match="unknown text encoding"):
        read(CLEAN, encoding="hex")


def test_ragged_rows_name_the_line(read):
    with pytest.raises(crfc.DataError, match=r"data\.txt, line 5: expected 3 columns, found 2"):
        read(CLEAN + "oops O\n")
    with pytest.raises(crfc.DataError, match="needs a token and a label"):
        read("a\nb\n")


def test_label_column(read):
    assert read(CLEAN, label_column=0).labels == [["He", "#"], ["肺"]]
    assert read(CLEAN, label_column=1).sequences[1] == [("肺", "B-NP")]
    assert read(CLEAN, label_column=None).sequences[1] == [("肺", "NN", "B-NP")]
    with pytest.raises(crfc.DataError, match="no label column 3"):
        read(CLEAN, label_column=3)


def test_slices_and_changes_count(read):
    corpus = read(CLEAN)
    assert (len(corpus), corpus[::-1].sequences, corpus[1:].labels) == (
        2,
        SEQUENCES[::-1],
        LABELS[1:],
    )
    assert list(corpus) == list(zip(SEQUENCES, LABELS, strict=True))
    corpus.labels[1][0] = "B-NEW"
    assert "B-NEW" in crfc.train(corpus, template="U:%x[0,0]").labels


def test_blocks_never_cut_a_sequence():
    random = np.random.default_rng(0)
    text = "".join(random.choice(["a O\n", "b O\n", "\n", " \n"], 400))
    for _ in range(20):
        cuts = [0, *sorted(random.integers(len(text), size=60)), len(text)]
        blocks = [
            rows for _, rows in whole_rows((text[a:b] for a, b in itertools.pairwise(cuts)), GAP)
        ]
        assert "".join(blocks) == text
        assert len(blocks) > 5
        assert all(not block.split("\n")[-2].strip() for block in blocks)


def test_conllu(read):
    corpus = read(CONLLU, "a.conllu")
    assert corpus.sequences == [[("do",), ("n't",)], [("10 000",)]]
    assert corpus.labels == [["AUX", "PART"], ["NUM"]]
    assert read(CONLLU, "a.conllu", label_column="xpos").labels[1] == ["CD"]
    assert (
        read(CONLLU, format="CoNLLU", label_column=["UPOS", "FEATS"]).labels[0][0] == "AUX+Mood=Imp"
    )
    with pytest.raises(crfc.DataError, match="line 7: expected 10 fields"):
        read(CONLLU.replace("root\t", ""), "a.conllu")
    with pytest.raises(crfc.Error, match="UPOS, XPOS"):
        read(CONLLU, "a.conllu", label_column="POS")
