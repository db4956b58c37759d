"""crfc check"""

import json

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
    status, report = check("a.jsonl", SPANS + "{oops\n")
    assert status == 1
    assert found(report["errors"]) == [("malformed", 2), ("malformed", 4), ("misaligned", 2)]
    assert found(report["warnings"]) == [
        ("duplicate", 1),
        ("crossing", 1),
        ("doubly typed", 3),
        ("inconsistent", 2),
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
    main(["check", "a.jsonl"])
    shown = capsys.readouterr().out
    assert "a.jsonl, line 2: error: the span 0-9 'A' lies outside the record's 2 char" in shown
    assert shown.endswith("  errors: 2 (malformed 1, misaligned 1)\n")
