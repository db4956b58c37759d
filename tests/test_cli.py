import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import scipy.sparse

import crfc
from support import EXAMPLES, TEMPLATE, run_crfc, toy_data, write_columns

CHUNKS, CHUNK_TEMPLATE = EXAMPLES / "chunks.txt", EXAMPLES / "chunks.template"


def succeed(*arguments, **options):
    result = run_crfc(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def chunker(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "chunks.crfc"
    crfc.train(CHUNKS, template=CHUNK_TEMPLATE).save(path)
    return path


@pytest.fixture(scope="module")
def medical(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "medical.crfc"
    succeed(
        "train", EXAMPLES / "medical.jsonl", "-o", path, "--dict", f"drug={EXAMPLES / 'drugs.txt'}"
    )
    return path


def test_train_equals_python_and_reports(chunker, tmp_path):
    result = run_crfc(
        "train",
        "-",
        "--template",
        CHUNK_TEMPLATE,
        "-o",
        tmp_path / "m",
        "--json",
        "--algorithm",
        "LBFGS",
        input=CHUNKS.read_text(),
    )
    report = json.loads(result.stdout)
    assert (tmp_path / "m").read_bytes() == chunker.read_bytes()
    assert report["stop_reason"] == "converged"
    assert {"objective", "weights", "seconds"} <= report.keys()
    assert len(result.stderr.splitlines()) == report["evaluations"]
    assert json.loads(succeed("eval", chunker, CHUNKS, "--json"))["f1"] == 1


def test_tag_prints_as_crf_test_does(chunker):
    text = "\ufeff-DOCSTART- -X-\r\n\r\nHe  PRP\r\nruns VBZ \r\n\r\n\r\n. ."
    expected = "-DOCSTART-\t-X-\tO\n\nHe\tPRP\tB-NP\nruns\tVBZ\tB-VP\n\n.\t.\tO\n\n"
    assert succeed("tag", chunker, input=text) == expected
    assert succeed("tag", chunker, input="") == ""


def test_a_long_file_on_threads_keeps_its_order(chunker, tmp_path):
    (tmp_path / "in").write_text(CHUNKS.read_text() * 900)
    succeed("tag", chunker, tmp_path / "in", "-o", tmp_path / "out", "--threads", 3, "--mmap")
    assert (tmp_path / "out").read_text() == succeed("tag", chunker, CHUNKS) * 900


def test_text_and_json_lines(medical):
    plain = [
        json.loads(line)
        for line in succeed("tag", medical, input="患者伴咳嗽\r\n\n口服布洛芬\n").splitlines()
    ]
    assert [[e["text"] for e in record["predicted"]] for record in plain] == [
        ["咳嗽"],
        [],
        ["布洛芬"],
    ]
    record = {
        "id": 7,
        "text": "\ud800伴咳嗽 5mg",
        "entities": [{"start": 0, "end": 1, "label": "x"}],
    }
    tagged = json.loads(
        succeed("tag", medical, "--force-pattern", r"dose=\d+mg", input=json.dumps(record))
    )
    assert [e["label"] for e in tagged.pop("predicted")] == ["symptom", "dose"]
    assert tagged == record
    assert (
        succeed("tag", medical, input="伴\n咳\n嗽\n") == "伴\tO\n咳\tB-symptom\n嗽\tI-symptom\n\n"
    )


def test_understanding_a_model(medical, tmp_path):
    test, page = EXAMPLES / "medical-test.jsonl", tmp_path / "report.html"
    assert "unseen" in succeed(
        "eval", medical, test, "--train", EXAMPLES / "medical.jsonl", "--report", page
    )
    assert "<svg" in page.read_text("utf-8")
    facts = json.loads(succeed("inspect", medical, "--json", "--top", 1))
    assert facts["dictionaries"] == {"drug": 17}
    ((name, weight),) = facts["strongest_attributes"]["E-disease"]
    tagger = crfc.Tagger.load(medical)
    assert weight == max(tagger.weights(a).get("E-disease", 0) for a in tagger.attributes())
    assert name in succeed("inspect", medical)
    assert "咳: B-symptom" in succeed("inspect", medical, "--explain", "伴咳嗽")
    assert "  Utags-before:DT/NN\n" in succeed(
        "expand", CHUNKS, "--template", CHUNK_TEMPLATE, "--token", 1
    )


def test_adjust_saves_the_rules(medical, tmp_path):
    (tmp_path / "terms").write_text("患者\n", "utf-8")
    succeed("adjust", medical, "-o", tmp_path / "m", "--force", f"person={tmp_path / 'terms'}")
    assert crfc.Tagger.load(tmp_path / "m").entities("患者")[0].label == "person"


def test_conllu_is_filled_in(tmp_path):
    text = "# a comment\n1\tGo\tgo\tVERB\tVB\tMood=Imp\t0\troot\t_\t_\n"
    text += "2\t!\t!\tPUNCT\t.\t_\t1\tpunct\t_\t_\n\n"
    (tmp_path / "a.conllu").write_text(text)
    succeed("train", tmp_path / "a.conllu", "--label-column", "xpos+feats", "-o", tmp_path / "m")
    blank = text.replace("VB\tMood=Imp", "_\t_").replace("\t.\t", "\t_\t")
    assert succeed("tag", tmp_path / "m", input=blank).rstrip() == text.rstrip()
    assert (
        json.loads(succeed("eval", tmp_path / "m", tmp_path / "a.conllu", "--json"))["accuracy"]
        == 1
    )


@pytest.mark.parametrize("name", ["v.npy", "v.npz"])
def test_vectors_weights_and_tuning(tmp_path, name):
    sequences, labels = toy_data(40)
    data, vectors, model = (
        write_columns(tmp_path / "data", sequences, labels),
        tmp_path / name,
        tmp_path / "m",
    )
    answers = np.array([[9 * (y == k) for k in "ACD"] for row in labels for y in row], float)
    np.save(vectors, answers) if name == "v.npy" else scipy.sparse.save_npz(
        vectors, scipy.sparse.csr_matrix(answers)
    )
    (tmp_path / "weights").write_text("2\n" * 40)
    table = succeed(
        "tune",
        data,
        "--vectors",
        vectors,
        "--weights",
        tmp_path / "weights",
        "--l1",
        0,
        "--l2",
        "0.1,1",
        "--folds",
        2,
        "-o",
        model,
    )
    assert table.count("100.00") == 2
    rows = [
        line.split("\t")
        for line in succeed("tag", model, data, "--vectors", vectors).splitlines()
        if line
    ]
    assert len(rows) == len(answers) and all(row[-1] == row[-2] for row in rows)
    assert succeed("gradient", data, "--vectors", vectors).startswith("passed")


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (b"a X O\nb X O\n\nb O\n", [], "data, line 4: expected 3 columns"),
        ("肺 O\n".encode("gbk"), [], "--encoding"),
        (b"\n\n", [], "no labelled tokens"),
        (b"a O\n", ["--template", CHUNK_TEMPLATE], "line 4, column 6: column 1 is the label"),
        (b"a O\n", ["--template", "missing"], "missing: No such file"),
        (b"a O\n", ["--clip", "1"], "clip cannot apply"),
        (b"a O\n", ["--init", CHUNKS], "not a crfc model"),
        (b"a X\nb O\n", ["-o", "nowhere/m"], "output folder does not exist"),
        (b"a X\nb O\n", ["-o", "data"], "would replace the input"),
    ],
)
def test_a_failure_is_one_line_and_keeps_the_old_model(tmp_path, content, arguments, message):
    (tmp_path / "data").write_bytes(content)
    (tmp_path / "m").write_bytes(b"old")
    result = run_crfc("train", "data", "-o", "m", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert message in result.stderr
    assert (tmp_path / "m").read_bytes() == b"old"


def test_a_bad_row_leaves_no_output_file(chunker, tmp_path):
    result = run_crfc("tag", chunker, "-o", tmp_path / "out", input=CHUNKS.read_text() + "stray\n")
    assert f"line {CHUNKS.read_text().count(chr(10)) + 1}: expected 3" in result.stderr
    assert os.listdir(tmp_path) == []


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_saves_beside_an_older_model(tmp_path):
    write_columns(tmp_path / "data", *toy_data(3000, words=3000, longest=20))
    (tmp_path / "m.crfc").write_bytes(b"old")
    command = [
        sys.executable,
        "-P",
        "-m",
        "crfc",
        "train",
        "data",
        "-o",
        "m.crfc",
        "--template",
        TEMPLATE,
    ]
    command += [
        "--algorithm",
        "sgd",
        "--max-passes",
        "1000000",
        "--tolerance",
        "0",
        "--threads",
        "2",
    ]
    # A job started in the background would otherwise pass on its deafness to the signal.
    listen = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=listen
    ) as child:
        assert child.stderr.readline().startswith("pass 1")
        time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.communicate(timeout=60)[1]
    assert (child.returncode, (tmp_path / "m.crfc").read_bytes()) == (130, b"old")
    assert crfc.Tagger.load(tmp_path / "m.interrupted.crfc").labels == ["A", "C", "D"]


@pytest.mark.parametrize(
    ("model", "text", "is_text"),
    [
        ("characters", "男 45岁，伴咳嗽\n女 30岁，咳嗽\n", True),
        ("characters", "咳 O\n嗽 B-other\n", False),
        ("words", "Hello world\n", True),
        ("words", "He PRP B-NP\nruns VBZ B-VP\n", False),
        ("words", "He\nruns\n", False),
    ],
)
def test_text_is_told_from_columns(medical, tmp_path, model, text, is_text):
    crfc.train([["He", "runs"]], [["B-NP", "B-VP"]]).save(tmp_path / "words")
    result = succeed("tag", medical if model == "characters" else tmp_path / "words", input=text)
    assert result.startswith('{"text"') == is_text


def test_the_label_column_is_remembered(tmp_path):
    succeed(
        "train", CHUNKS, "--label-column", 0, "--template", CHUNK_TEMPLATE, "-o", tmp_path / "m"
    )
    for command in ("tag", "eval"):
        told = succeed(command, tmp_path / "m", CHUNKS, "--label-column", 0)
        assert succeed(command, tmp_path / "m", CHUNKS) == told


def test_a_model_of_feature_dicts_refuses_plain_columns(tmp_path):
    sequences, labels = toy_data()
    dicts = [[{"word": word} for word, _ in rows] for rows in sequences]
    crfc.train(dicts, labels).save(model := tmp_path / "m")
    plain = write_columns(tmp_path / "plain.txt", sequences, labels)
    named = [[(f"word:{word}",) for word, _ in rows] for rows in sequences]
    ready = write_columns(tmp_path / "ready.txt", named, labels)
    for command in ("tag", "eval"):
        assert "none of the cells names one" in run_crfc(command, model, plain).stderr
        assert run_crfc(command, model, ready).returncode == 0
