"""PubTator, CHIP, inline markup, CCKS folders, and the names of brat's files."""

from pathlib import Path

import pytest

import crfc
from crfc import DataError
from support import DATA, needs_data

PUBTATOR = """\
7|t|Zorvex | "new" rash.
7|a|Renal and liver failure.
7\t0\t6\tZorvex\tChemical\tC1
7\t9\t19\t new  rash\tDisease\t-1
7\t21\t44\tRenal and liver failure\tDisease\tD1|D2\tRenal failure|liver failure
7\tCID\tC1\tD1

8|t|Nothing.
8|a|
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="in.txt"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, newline="")
    return name


def found(corpus):
    return [[(entity.text, entity.label) for entity in row] for row in corpus.labels]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff\n" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: text.replace("\t", " "),
        lambda text: text.replace("\n", "  \n"),
    ],
    ids=["clean", "spread", "packed", "spaces", "padded"],
)
def test_pubtator(change):
    corpus = crfc.read(
        saved(change(PUBTATOR.replace('"new"', "a new").replace(" new  r", "a new r")))
    )
    assert corpus.ids == ["7", "8"] and corpus.notes == ["relations ignored: 1"]
    assert found(corpus) == [
        [("Zorvex", "Chemical"), ("a new rash", "Disease"), ("Renal and liver failure", "Disease")],
        [],
    ]


def test_spans_that_are_not_wanted_stay_as_a_plain_field():
    crfc.read(saved(PUBTATOR.replace(" new  r", '"new" r')), label_column=None).write("out.jsonl")
    assert found(crfc.read("out.jsonl")) == found(crfc.read("in.txt"))


def test_pubtator_may_quote_quotation_marks_as_spaces():
    assert found(crfc.read(saved(PUBTATOR)))[0][1] == ('"new" rash', "Disease")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("7\t0\t6", "7\t1\t7", "line 3: .*but quotes 'Zorvex'"),
        ("7\t0\t6", "9\t0\t6", "line 3: .*id of the title"),
        ("\tChemical\tC1", "", "line 3: expected an id"),
    ],
)
def test_damaged_pubtator(old, new, cause):
    with pytest.raises(DataError, match=cause):
        crfc.read(saved(PUBTATOR.replace(old, new)))


@needs_data
def test_bc5cdr_reads_whole():
    for name, count in (("train", 9385), ("dev", 9591), ("test", 9809)):
        corpus = crfc.read(DATA / "bc5cdr" / f"{name}.txt")
        assert (len(corpus), sum(map(len, corpus.labels))) == (500, count)


def test_chip():
    text = "左膝肿痛|||0    1    bod|||1\t1\tbod|||2 3 sym\n\n复查|||\n未标注\n"
    corpus = crfc.read(saved(text))
    assert found(corpus) == [[("左膝", "bod"), ("膝", "bod"), ("肿痛", "sym")], []]
    assert corpus.notes[-1].startswith("unannotated records left out: 1")
    with pytest.raises(DataError, match="line 1: expected a start, an end and a type"):
        crfc.read(saved(text.replace("2 3", "2")))


@pytest.mark.parametrize(
    "style",
    [
        "{{{{{1}:{0}}}}}",
        "<START:{1}> {0} <END>",
        '<ENAMEX TYPE="{1}">{0}</ENAMEX>',
        "<{1}>{0}</{1}>",
        "[{0}]({1})",
    ],
)
def test_markup(style):
    corpus = crfc.read(saved(f"Take {style.format('zorvex', 'DRUG')} [now] {{a}} <b>\nRest\n"))
    assert corpus.sequences == ["Take zorvex [now] {a} <b>", "Rest"]
    assert found(corpus) == [[("zorvex", "DRUG")], []]


def test_markup_may_nest_but_must_close():
    corpus = crfc.read(saved("有{{sign:肿痛的{{body: 左膝}}}}\n"))
    assert found(corpus) == [[("肿痛的 左膝", "sign"), ("左膝", "body")]]
    with pytest.raises(DataError, match=r"line 2: in the markup, .* is not closed"):
        crfc.read(saved("有{{sign:肿痛}}\n有{{sign:肿痛}\n"))


def test_templates_in_plain_text_are_no_markup():
    text = "Dear {{name}}, see [the page](https://example.org).\n<b>Hello</b> there\n"
    assert not crfc.formats.registry.FORMATS["markup"].load().style_of(text)


@pytest.mark.parametrize("inclusive", [0, 1])
def test_ccks(inclusive):
    saved("\ufeff左膝肿痛\r\n", "ccks/a/n-1.txtoriginal.txt")
    saved(f"左膝\t0\t{2 - inclusive}\t部位\r\n痛\t3\t{4 - inclusive}\t症状\r\n", "ccks/a/n-1.txt")
    saved("复查", "ccks/n-2.txtoriginal.txt")
    saved("", "ccks/n-2.txt")
    saved("未标注", "ccks/n-3.txtoriginal.txt")
    corpus = crfc.read("ccks")
    assert corpus.ids == ["a/n-1", "n-2"]
    assert found(corpus) == [[("左膝", "部位"), ("痛", "症状")], []]
    saved("左膝\t0\t1\t部位\n", "ccks/n-4.txt")
    with pytest.raises(DataError, match=r"n-4.txtoriginal.txt, is missing"):
        crfc.read("ccks")


def test_brat_keeps_its_names():
    ids = ["a.v2", "ward/病历 1", 7]
    crfc.Corpus(["Ann"] * 3, [[(0, 3, "P")]] * 3, ids=ids).write("brat", to="brat")
    assert crfc.read("brat").ids == ["7", "a.v2", "ward/病历 1"]
    assert crfc.read("brat/a.v2.ann").ids == ["a.v2"]


def test_an_id_never_leaves_the_folder_or_replaces_another():
    ids = [
        "../up",
        "/root",
        "A",
        "a",
        "a",
        ".hidden",
        "",
        None,
        "x" * 999,
        "a:b\0",
        "NUL",
        "A.txt/b",
    ]
    texts = [f"Ann {number}" for number in range(len(ids))]
    Path("deep").mkdir()
    crfc.Corpus(texts, [[(0, 3, "P")]] * len(ids), ids=ids).write("deep/brat", to="brat")
    assert [path.name for path in Path("deep").iterdir()] == ["brat"]
    assert sorted(crfc.read("deep/brat").sequences) == sorted(texts)
