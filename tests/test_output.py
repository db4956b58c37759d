"""What every command owes its output: all of it, in the right form, and never over an input."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import crfc
from crfc.cli import main, with_usable_advice
from support import EXAMPLES

COMMAND = [sys.executable, "-P", "-m", "crfc"]
DRUGS = ["zorvex", "melotab", "quilapam", "tavrolin"]
LINES = [f"We stopped {drug} today." for drug in DRUGS]

posix = pytest.mark.skipif(os.name == "nt", reason="uses POSIX pipes and links")
full_disk = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


@pytest.fixture(scope="module")
def models():
    spans = [[(11, 11 + len(drug), "drug")] for drug in DRUGS]
    chunks = crfc.train(EXAMPLES / "chunks.txt", template=EXAMPLES / "chunks.template", threads=1)
    return {"notes": crfc.train(LINES * 3, spans * 3, threads=1), "chunks": chunks}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, models):
    monkeypatch.chdir(tmp_path)
    for name, tagger in models.items():
        tagger.save(name)


@pytest.fixture
def run(capsys):
    def run(command, **files):
        for name, content in files.items():
            Path(name.replace("_", ".")).write_text(content, newline="")
        return main(command.split()), *capsys.readouterr()

    return run


def records(output):
    return [json.loads(line, parse_constant=pytest.fail) for line in output.split("\n")[:-1]]


@posix
def test_non_blocking_pipes_lose_nothing():
    good = json.dumps({"text": LINES[0]})
    Path("in.jsonl").write_text(f"{good}\n{{\n" * 1500)
    pipes = [os.pipe(), os.pipe()]
    for _, end in pipes:
        os.set_blocking(end, False)
    command = [*COMMAND, "tag", "notes", "in.jsonl", "--bad-rows", "skip"]
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        command, stdout=pipes[0][1], stderr=pipes[1][1], env=environment
    ) as child:
        import select

        for _, end in pipes:
            os.close(end)
        counts, reading = {start: 0 for start, _ in pipes}, [start for start, _ in pipes]
        while reading:
            for pipe in select.select(reading, [], [])[0]:
                data = os.read(pipe, 64)  # slowly, so that the pipes fill
                counts[pipe] += data.count(b"\n")
                if not data:
                    reading.remove(pipe)
                    os.close(pipe)
    assert (child.returncode, *counts.values()) == (0, 3000, 1501)


@full_disk
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_full_disk_is_a_failure(stream):
    streams = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with open("/dev/full", "wb") as streams[stream]:
        result = subprocess.run([*COMMAND, "tag", "notes", "--stats"], input=b"a b c", **streams)
    assert result.returncode == 1
    if stream == "stdout":
        assert result.stderr == b"crfc: error: standard output: No space left on device\n"


@posix
@pytest.mark.parametrize(
    "command",
    [
        "convert docs -o docs/a.txt",
        "convert docs -o link.txt",
        "tag notes docs -o hard.jsonl",
        "tag notes docs --force drug=terms.txt -o terms.txt",
        "eval notes docs --report docs/a.txt",
        "adjust notes --bias O=1 -o notes",
        "train docs --dict drug=terms.txt -o terms.txt",
    ],
)
def test_no_output_replaces_an_input(run, command):
    Path("docs").mkdir()
    Path("docs/a.txt").write_text(LINES[0])
    Path("docs/a.ann").write_text("T1\tdrug 11 17\tzorvex\n")
    Path("terms.txt").write_text("zorvex\n")
    os.symlink("docs/a.txt", "link.txt")
    os.link("docs/a.ann", "hard.jsonl")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    status, _, message = run(command)
    assert status == 1 and "would replace the input" in message
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("options", [["-o", "in.txt"], []])
def test_redirected_streams_are_protected_too(options):
    Path("in.txt").write_text(LINES[0])
    with open("in.txt") as source, open("in.txt", "a") as sink:
        command = [*COMMAND, "tag", "notes", *options]
        result = subprocess.run(command, stdin=source, stdout=sink, stderr=subprocess.PIPE)
    assert result.returncode == 1 and Path("in.txt").read_text() == LINES[0]


def test_an_extension_means_what_it_says(run):
    record = {"text": "a", "entities": []}
    assert run("convert in.jsonl -o out.jsonl.gz", in_jsonl=json.dumps(record))[0] == 0
    assert json.loads(gzip.decompress(Path("out.jsonl.gz").read_bytes())) == record
    assert run("convert in.jsonl -o out.json")[0] == 0
    assert json.loads(Path("out.json").read_text()) == [record]
    for command in ("tag notes in.jsonl -o x.zip", "adjust notes -o x.gz", "adjust notes -o x.csv"):
        assert run(command)[0] == 1 and not Path(command.split()[-1]).exists()


def test_rows_keep_their_places(run):
    output = run("tag notes in.txt --format text", in_txt="a\rb\r\n\nc\x0bd\u2028\n")[1]
    assert [record["text"] for record in records(output)] == ["a\rb", "", "c\x0bd\u2028"]
    content = '{"text": null, "n": NaN}\n{"text":\r"NaN", "n": [-Infinity]}\n'
    assert records(run("tag notes in.jsonl", in_jsonl=content)[1]) == [
        {"text": None, "n": None, "predicted": None},
        {"text": "NaN", "n": [None], "predicted": []},
    ]


def test_the_text_is_not_changed_or_guessed_in_silence(run):
    line = "We stopped <drug>zorvex</drug> today."
    assert records(run("tag notes in.txt", in_txt=f"{line}\n" * 3)[1])[0]["text"] == line
    content = '{"id": 1, "ward": "A"}\n{"id": 2, "ward": "B", "text": "a"}\n'
    assert 'line 1: the record needs "text"' in run("tag notes in.jsonl", in_jsonl=content)[2]
    assert 'text read from "ward"' in run("tag notes in.csv", in_csv="id,ward\n1,A\n2,B\n")[2]


def test_control_characters_are_escaped_in_reports_and_kept_in_data(run):
    label = "drug\x1b[2J\x9b\u202e"
    record = json.dumps({"text": "a", "entities": [[0, 1, label]]})
    _, report, notes = run("check in.jsonl", in_jsonl=record)
    assert r"drug\x1b[2J\x9b\u202e" in report + notes
    assert "\\x1b" in run("check missing\x1b")[2]
    assert run("convert in.jsonl -o - --to columns")[1] == f"a\tB-{label}\n\n"


def test_advice_names_only_the_flags_of_the_command():
    message = "'--odd' is bad; use --bad-spans snap, or --tokeniser words; or raise --max-length"
    assert with_usable_advice(message, "[--bad-spans X]") == "'--odd' is bad; use --bad-spans snap"


def test_lines_are_not_taken_for_what_they_are_not(run):
    paragraphs = "\n\n".join(["\n".join(LINES)] * 6)
    for text in (paragraphs, paragraphs.replace(" today.", "")):
        assert run("tag notes in.txt", in_txt=text)[1].count('"predicted"') == 29
    table = f'id,text\n7,"{LINES[0]}"\n'
    assert records(run("tag notes in.txt", in_txt=table)[1])[0]["id"] == "7"
    for text in ("The nurse gave him a tablet\n", "He runs fast\n", "\n".join(LINES), paragraphs):
        status, _, message = run("tag chunks in.txt", in_txt=text)
        assert status == 1 and "is raw text, but" in message
    for text in ("Take zorvex\n", "Take zorvex daily\n"):
        assert "is raw text, but" in run("tag chunks in.txt", in_txt=text)[2]
    assert run("tag chunks in.txt", in_txt="The DT the\nnurse NN nurse\n")[0] == 0


@pytest.mark.parametrize("command", ["check in.txt", "convert in.txt -o out.jsonl"])
def test_attribute_files_give_no_traceback(run, command):
    assert run(f"{command} --format crfsuite", in_txt="B-NP\tw=He\tn:2\nO\tw=runs\n")[0] in (0, 1)


def test_a_report_is_not_named_as_data(run):
    status, _, message = run("eval notes test.jsonl --report scores.csv")
    assert status == 1 and "would hold HTML" in message
