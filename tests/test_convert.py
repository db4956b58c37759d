"""crfc convert"""

import json
from pathlib import Path

import pytest

import crfc
from crfc.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text, *spans):
    Path("in.jsonl").write_text(json.dumps({"text": text, "entities": spans}))


def convert(command):
    return main(["convert", *command.split()])


def column(number, name="out.txt"):
    lines = Path(name).read_text("utf-8").splitlines()
    return " ".join(line.split("\t")[number] for line in lines if line)


@pytest.mark.parametrize(
    ("scheme", "tags"),
    [
        ("bio", "B-X I-X I-X B-X O"),
        ("iob1", "I-X I-X I-X B-X O"),
        ("bioes", "B-X I-X E-X S-X O"),
        ("bmes", "B-X M-X E-X S-X O"),
        ("bilou", "B-X I-X L-X U-X O"),
        ("ioe", "I-X I-X E-X E-X O"),
    ],
)
def test_schemes_there_and_back(scheme, tags):
    write("右肺炎咳嗽", (0, 3, "X"), (3, 4, "X"))
    assert convert(f"in.jsonl -o out.txt --scheme {scheme}") == 0
    assert column(1) == tags
    assert convert("out.txt -o back.jsonl") == 0
    assert crfc.read("back.jsonl")[0] == crfc.read("in.jsonl")[0]


@pytest.mark.parametrize(
    ("given", "wanted"), [("B_x I_x", "B_x E_x"), ("x-B x-I", "x-B x-E"), ("B I", "B E")]
)
def test_the_spelling_and_other_columns_stay(given, wanted):
    Path("in.txt").write_text("New N {}\nYork P {}\n".format(*given.split()))
    assert convert("in.txt -o out.txt --scheme bioes") == 0
    assert (column(1), column(2)) == ("N P", wanted)


def test_overlaps_are_never_lost_silently(capsys):
    write("右肺炎", (0, 3, "D"), (0, 2, "B"))
    assert convert("in.jsonl -o out.txt") == 1 and not Path("out.txt").exists()
    assert "line 1: the span 0-2 'B' ('右肺') overlaps" in capsys.readouterr().err
    assert convert("in.jsonl -o out.txt --overlaps layers") == 0
    assert (column(1), column(2)) == ("B-D I-D I-D", "B-B I-B O")
    assert convert("in.jsonl -o out.txt --overlaps outermost") == 0
    assert column(-1) == "B-D I-D I-D"
    assert "overlapping spans left out: 1" in capsys.readouterr().err


def test_a_span_inside_a_word(capsys):
    write("the Parisian cafe", (4, 9, "LOC"))
    assert convert("in.jsonl -o out.txt") == 1
    assert "does not start and end with a token" in capsys.readouterr().err
    assert convert("in.jsonl -o out.txt --bad-spans snap") == 0
    assert (column(0), column(1)) == ("the Parisian cafe", "O B-LOC O")
    assert "spans snapped: 1" in capsys.readouterr().err


def test_blank_characters_keep_their_rows():
    write("\ufeff a\n\t\u3000b", (6, 7, "X"))
    assert convert("in.jsonl -o out.txt --tokeniser characters") == 0
    rows, tags = crfc.read("out.txt")[0]
    assert "".join(row[0] for row in rows) == "\ufeff a \t\u3000b" and tags[6] == "B-X"


def test_brat_there_and_back():
    write("\ufeff😀 Bob\r\nLee\n", (3, 11, "P"), (3, 6, "F"), (8, 12, "L"))
    assert convert("in.jsonl -o docs --to brat") == 0
    assert Path("docs/1.ann").read_text().startswith("T1\tP 3 6;8 11\tBob Lee\n")
    assert crfc.read("docs")[0] == crfc.read("in.jsonl")[0]
    assert convert("in.jsonl -o docs --to brat") == 1


def test_tokens_there_and_back():
    for tags in (["B-LOC", "I-LOC"], ["NNP", "NNP"]):
        Path("in.txt").write_text("New\tA\t{}\nYork\tB\t{}\n\n".format(*tags))
        assert convert("in.txt -o mid.jsonl") == convert("mid.jsonl -o out.txt") == 0
        assert Path("out.txt").read_text() == Path("in.txt").read_text()


def test_segmented():
    Path("in.txt").write_text("我/r  爱/v  北京/ns\n", "utf-8")
    for task in ("pos", "segment"):
        assert convert(f"in.txt -o out.txt --to segmented --task {task}") == 0
        assert Path("out.txt").read_text("utf-8") == "我 爱 北京\n"
    write("我爱北京", (2, 4, "LOC"))
    assert convert("in.jsonl -o out.txt --to segmented") == 1


@pytest.mark.parametrize("target", ["columns", "brat"])
@pytest.mark.parametrize(("text", "label"), [("a\ud800", "X"), ("a", "two words")], ids=range(2))
def test_what_only_json_can_hold(target, text, label, capsys):
    write(text, (0, len(text), label))
    assert convert(f"in.jsonl -o out --to {target} --bad-spans snap") == 1
    assert "use --to jsonl" in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["in.jsonl"]
    assert convert("in.jsonl -o out.jsonl") == 0
    assert crfc.read("out.jsonl")[0] == crfc.read("in.jsonl")[0]


def test_the_input_is_not_replaced():
    write("a")
    assert convert("in.jsonl -o in.jsonl") == 1


def test_several_label_columns(capsys):
    Path("in.txt").write_text("右 B-A O n\n肺 I-A B-B n\n炎 I-A O v\n", "utf-8")
    assert convert("in.txt --label-column 1,2 -o out.txt --scheme bioes") == 0
    assert (column(2), column(3)) == ("B-A I-A E-A", "O S-B O")
    assert convert("in.txt --label-column 3,1 -o out.txt") == 0
    assert (column(2), column(3)) == ("n n v", "B-A I-A I-A")
    assert convert("in.txt --label-column 1,2 -o out.jsonl") == 0
    assert [e[:3] for e in crfc.read("out.jsonl").labels[0]] == [(0, 3, "A"), (1, 2, "B")]
    assert convert("in.txt --label-column 1,3 -o out.jsonl") == 1
    assert "not every label column" in capsys.readouterr().err
