"""crfc check"""

import json
from pathlib import Path

import pytest

from crfc.cli import main


@pytest.fixture
def check(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def check(name, text, *options):
        (tmp_path / name).write_text(text, "utf-8")
        status = main(["check", name, "--json", *options])
        return status, json.loads(capsys.readouterr().out)

    return check


def found(problems):
    return [(problem["kind"], int(problem["place"].split()[-1])) for problem in problems]


SPANS = """\
{"text": "abcdef", "entities": [[0, 4, "A"], [0, 2, "B"], [3, 6, "A"], [0, 2, "B"]]}
{"text": "ab", "entities": [[0, 2, "A"], [0, 9, "A"], {"start": 0}]}
{"text": "xy", "entities": [[0, 2, "A"], [0, 2, "B"]]}
"""


def test_every_problem_is_listed(check):
    status, report = check("a.jsonl", SPANS + "{oops\n", "--tokeniser", "characters")
    assert status == 1
    assert found(report["errors"]) == [("malformed", 2), ("misaligned", 2), ("malformed", 4)]
    assert found(report["warnings"]) == [
        ("duplicate", 1),
        ("crossing", 1),
        ("inconsistent", 2),
        ("doubly typed", 3),
    ]
    counts = ("sequences", "characters", "entities", "nested", "crossing", "doubly_typed")
    assert [report[name] for name in counts] == [3, 10, 6, 1, 1, 1]
    assert report["types"] == {"A": 4, "B": 2}


def test_warnings_alone_pass(check):
    status, report = check("a.jsonl", SPANS, "--bad-spans", "skip")
    assert status == 0 and found(report["warnings"]).count(("skipped", 2)) == 2


def test_columns(check):
    text = "a B-X\nb I-X\n\nc O\nd I-X\n\ne\nf O\ng O O\n\nh B-X\ni B-Y\n"
    status, report = check("a.txt", text)
    assert status == 1 and found(report["errors"]) == [("malformed", 7), ("malformed", 9)]
    assert (report["scheme"], report["tokens"], report["entities"]) == ("BIO", 6, 4)
    (warning,) = report["warnings"]
    assert warning["place"] == "a.txt, line 4"
    assert warning["message"] == "at token 2 ('d'), I-X cannot follow O in BIO"


def test_conllu(check):
    word = "1\tHi\thi\tINTJ\tUH\t_\t0\troot\t_\t_\n"
    status, report = check("a.conllu", f"# one\n{word}\n1\tcut\n\n{word}\n1\tshort\n")
    assert status == 1 and found(report["errors"]) == [("malformed", 4), ("malformed", 8)]
    assert report["labels"] == {"INTJ": 2}


def test_word_tag_text(check):
    status, report = check("a.txt", "a/X b/Y c/X\nd/X e\nf/Y g/Y h/\n")
    assert status == 1 and found(report["errors"]) == [("malformed", 2), ("malformed", 3)]


@pytest.mark.parametrize(("name", "text"), [("a.txt", ""), ("a.jsonl", '{"text": "a"}')])
def test_nothing_to_train_on_is_an_error(check, name, text):
    status, report = check(name, text)
    assert status == 1 and report["errors"][0]["kind"] == "unlabelled"


def test_plain_report(check, capsys):
    check("a.jsonl", SPANS)
    main(["check", "a.jsonl", "--tokeniser", "characters"])
    shown = capsys.readouterr().out
    assert "a.jsonl, line 2: error: the span 0-9 'A' lies outside the record's 2 char" in shown
    assert shown.endswith("  errors: 2 (malformed 1, misaligned 1)\n")


def records(*rows):
    return "".join(json.dumps({"text": text, "entities": spans}) + "\n" for text, spans in rows)


SOUND, CUT = ("Hello from India", [[11, 16, "GPE"]]), ("Hello from India", [[11, 15, "GPE"]])


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.jsonl", records(SOUND, CUT), "misaligned"),
        ("a.jsonl", records(*[SOUND] * 200, CUT), None),
        ("a.jsonl", records(("Hello", []), ("there", [])), "no entities"),
        (
            "a.jsonl",
            records(*(("a b c", [[0, 5, f"T{n}"]]) for n in range(1400))),
            "too many labels",
        ),
        ("a.txt", "".join(f"a T{n}\n" for n in range(4097)), "too many labels"),
        ("a.txt", "a B-X\nb I-X\nc O\nd 0\n", "stray label"),
        ("a.txt", "a B-X B-X\nb O O\n", "unreadable"),
    ],
    ids=range(7),
)
def test_errors_are_what_training_refuses(check, name, text, kind):
    options = ["--empty", "keep"] * name.endswith("jsonl")
    status, report = check(name, text, *options)
    assert [error["kind"] for error in report["errors"]] == [kind] * bool(kind)
    assert status == main(["train", name, "-o", "m.crfc", "--max-passes", "1", *options])


def test_repeats_and_overlap(check, capsys):
    Path("test.txt").write_text("New B-X\nYork I-X\n\nno O\n\nc O\n")
    texts = ["New York", "c", "New  York", "", "", "c"]
    rows = [(text, [[0, len(text), "X"]] * bool(text)) for text in texts]
    status, report = check("a.jsonl", records(*rows))
    assert (status, report["repeated"]) == (0, 2)
    assert [w["message"] for w in report["warnings"] if w["place"].endswith("3")] == [
        "the same text as a.jsonl, line 1"
    ]
    assert main(["check", "a.jsonl", "test.txt", "--json"]) == 0
    _, second = json.loads(capsys.readouterr().out)["files"]
    assert second["overlap"] == {"a.jsonl": 2}
    assert found(second["warnings"]) == [("overlap", 1), ("overlap", 6)]


def test_blocks_add_up(check, monkeypatch):
    sentences = (
        f"w{n % 9000} B-{'XY'[n % 7 == 0]}\nb {'I-X' if n % 5 else 'O'}\n\n" for n in range(20_000)
    )
    text = "".join(sentences)
    _, whole = check("a.txt", text)
    assert whole["repeated"] == 11_000 == whole["warning_counts"]["repeated"]
    assert whole["warning_counts"]["illegal transition"] == sum(
        n % 5 > 0 for n in range(0, 20_000, 7)
    )
    monkeypatch.setattr("crfc.formats.sources.BLOCK_SIZE", 1)
    assert check("a.txt", text)[1] == whole


def test_crfsuite_items(check):
    text = "B-NP\tw=He\tlength:2\nO\tw=runs\n\nB-NP\tw=She\nI-VP\tw=sits\n"
    status, report = check("a.txt", text, "--format", "crfsuite")
    assert (status, report["sequences"], report["tokens"], report["repeated"]) == (0, 2, 4, 0)
