"""crf_learn, crf_test and CRFsuite's data files, against the real programs."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from peers import crf_learn, crf_test, crfpp_tagged, crfsuite_model, wapiti_file, write

import crfc
from crfc.cli import main
from support import EDGE_TEMPLATE, TEMPLATE, toy_data

CRFC = [sys.executable, "-P", "-m", "crfc"]
PROBABILITY = re.compile(rb"\d\.\d{6}")
ODD_ROWS = (
    b"\n\nw1 \t p1 \t\n-DOCSTART- p0 more columns\n\xa0\x85 \xff\xfe\n \n\n# p2\n"
    b"\tlost text\nw2 p2\nw3 p0\x0c"
)


@pytest.fixture
def run(capsysbinary):
    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return capsysbinary.readouterr()

    return run


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Training data in EUC-JP, CRF++'s model of it, and data to tag."""
    folder = tmp_path_factory.mktemp("crfpp")
    sequences, labels = toy_data(120, ("O", "I-名", "B-名", "I-x"))
    sequences = [[(f"語{word}", tag) for word, tag in rows] for rows in sequences]
    train = write(folder / "train", sequences[:90], labels[:90], "euc-jp")
    test = write(folder / "test", sequences[90:], labels[90:], "euc-jp")
    test.write_bytes(test.read_bytes() + ODD_ROWS)
    return train, crf_learn(EDGE_TEMPLATE.encode(), train, "-t", "-e", 1e-6), test


def assert_same_output(ours, theirs):
    assert PROBABILITY.sub(b"P", ours) == PROBABILITY.sub(b"P", theirs)
    numbers = ([float(p) for p in PROBABILITY.findall(text)] for text in (ours, theirs))
    np.testing.assert_allclose(*numbers, atol=2.1e-6)


@pytest.mark.parametrize(
    "flags", ["", "-v1", "-v 2", "--verbose=7", "-n1", "-n 5 -v1", "--nbest 3 -v2 -c0.5"]
)
def test_crf_test_prints_what_crfpp_does(run, files, flags):
    _, model, test = files
    ours = run("crf_test", "-m", model, *flags.split(), test, test)
    assert_same_output(ours.out, crf_test(model, *flags.split(), test, test))
    assert b"a line that starts with a blank" in ours.err


def test_crf_test_answers_each_sentence_of_a_pipe(files):
    command = [*CRFC, "crf_test", "-m", files[1]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for _ in range(2):
            process.stdin.write(b"w1 p1\n\n")
            process.stdin.flush()
            assert re.fullmatch(rb"w1\tp1\t\S+\n", process.stdout.readline())
            assert process.stdout.readline() == b"\n"


def test_crf_test_reads_windows_files_and_names_a_short_row(run, files, tmp_path):
    train, model, _ = files
    data, out = tmp_path / "data", tmp_path / "out"
    data.write_bytes(b"\xef\xbb\xbf" + train.read_bytes().replace(b"\n", b"\r\n"))
    run("crf_test", "-m", f"{model}.txt", "-o", out, data)
    assert out.read_bytes() == crf_test(model, train)
    for content in (b"", b"\n \n"):
        data.write_bytes(content)
        assert run("crf_test", "-m", model, "-n2", "-v2", data).out == b""
    data.write_bytes(b"a b\n\nc\n")
    assert b"line 3: expected 2 columns" in run("crf_test", "-m", model, data, status=1).err


def test_crf_learn_writes_crfpps_files(run, files, tmp_path):
    (train, model, test), ours = files, tmp_path / "ours"
    log = run("crf_learn", "-t", "-e1e-7", train.with_name("template"), train, ours).out
    their_log = model.with_suffix(".log").read_bytes()
    for line in (rb"sentences: +(\d+)", rb"features: +(\d+)", rb"obj=([\d.]+)"):
        found = [float(re.findall(line, each)[-1]) for each in (log, their_log)]
        assert found[0] == pytest.approx(found[1], 1e-4)
    sections = [Path(f"{path}.txt").read_bytes().split(b"\n\n") for path in (ours, model)]
    assert sections[0][:3] == sections[1][:3]  # the fields, labels and templates
    names = [re.findall(rb" (.*)", each[3]) for each in sections]
    assert names[0] == names[1]
    results = [crfpp_tagged(path, train, "euc-jp") for path in (ours, model)]
    for mine, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(mine[2], theirs[2], atol=0.02)
    # Each program's -C, on the other's text model.
    assert crf_test(crf_learn(None, Path(f"{ours}.txt"), "-C"), "-v2", test) == (
        crf_test(ours, "-v2", test)
    )
    run("crf_learn", "-C", f"{model}.txt", ours)
    assert crf_test(ours, "-v2", test) == crf_test(model, "-v2", test)


@pytest.mark.parametrize("flags", ["-f3 -c 4.0", "--algorithm=crf-l1 -p 2"])
def test_crf_learn_minimises_the_same_objective(run, tmp_path, flags):
    train = write(tmp_path / "train", *toy_data(150, words=40))
    log = crf_learn(TEMPLATE.encode(), train, "-e", 1e-6, *flags.split()).with_suffix(".log")
    ours = run("crf_learn", *flags.split(), tmp_path / "template", train, tmp_path / "ours").out
    found = [float(re.findall(rb"obj=([\d.]+)", each)[-1]) for each in (ours, log.read_bytes())]
    assert found[0] == pytest.approx(found[1], 2e-3)


def test_mira_fits_separable_data(run, tmp_path):
    sequences, _ = toy_data(50)
    labels = [[f"{word}{t == 0}" for t, (word, _) in enumerate(rows)] for rows in sequences]
    train, model = write(tmp_path / "train", sequences, labels), tmp_path / "model"
    (tmp_path / "template").write_text(TEMPLATE + "U4:%x[-1,1]/%x[0,0]")
    run("crf_learn", "-a", "MIRA", "-H", 5, tmp_path / "template", train, model)
    assert crfc.Tagger.load(model).tag_batch(sequences) == labels


@pytest.mark.parametrize(
    ("template", "data", "flags", "message"),
    [
        ("U%x[0,1]", "a X\n", "", "column 1 is the label"),
        ("U%x[9,0]", "a X\n", "", "line 1, column 2: CRF++ has only"),
        ("U%x[0,0]", "a X\nb c X\n", "", "line 2: expected 2 columns, found 3"),
        ("U%x[0,0]", "", "", "must start with a token"),
        ("U%x[0,0]", "a X\n", "-c 0", "cost must be"),
        ("U%x[0,0]", "a X\n", "-C", "takes TEMPLATE TRAIN MODEL"),
    ],
)
def test_crf_learn_fails_aloud(run, tmp_path, template, data, flags, message):
    paths = [tmp_path / name for name in ("template", "train", "model")]
    paths[0].write_text(template)
    paths[1].write_text(data)
    assert message in run("crf_learn", *flags.split(), *paths, status=1).err.decode()
    assert not paths[2].exists()


@pytest.fixture
def small(run, tmp_path, monkeypatch):
    """A folder with a template, training data and their model."""
    monkeypatch.chdir(tmp_path)
    Path("template").write_text("U%x[0,0]\nB\n")
    Path("train").write_text("thé X\nvert Y\n\n")
    run("crf_learn", "-t", "template", "train", "model")


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("crf_test -m own.crfc latin", "line 1: this is not utf-8 text; save the file as UTF-8"),
        ("crf_test -m model wide", "NUL byte, as UTF-16 does; save the file as UTF-8"),
        ("crf_test -m wapiti train", "crfc convert"),
        ("crf_learn template wide new", "NUL byte, as UTF-16 does; save the file as UTF-8"),
        ("crf_learn edges many new", "with -f"),
    ],
)
def test_errors_advise_no_flag_that_the_command_lacks(run, small, command, advice):
    crfc.train([["thé", "vert"]], [["X", "Y"]], template="template").save("own.crfc")
    Path("latin").write_text("thé X\n", "latin-1")
    Path("wide").write_text("thé X\n", "utf-16")
    Path("wapiti").write_bytes(
        wapiti_file(["u:??%x[0,0]"], ["u:a"], []).replace(b"??", b"\xe9\xe9")
    )
    Path("edges").write_text("".join(f"B{k}:%x[0,0]\n" for k in range(50)))
    Path("many").write_text("".join(f"w{n} L{n}\n" for n in range(2000)))
    message = run(*command.split(), status=1).err.decode()
    assert advice in message and "--" not in message and "encoding=" not in message


@pytest.mark.parametrize(
    "command",
    [
        "crf_test -m model -o train train",
        "crf_test -m model -o link train",
        "crf_test -m model -o model train",
        "crf_test -m model -o train",
        "crf_learn template train template",
        "crf_learn template train link",
        "crf_learn template - train",
        "crf_learn -t template model.txt model",
        "crf_learn -C model.txt model.txt",
    ],
)
def test_no_output_replaces_an_input(small, command):
    Path("link").symlink_to("train")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with open("train", "rb") as piped:
        done = subprocess.run([*CRFC, *command.split()], stdin=piped, capture_output=True)
    assert done.returncode == 1 and b"would replace the input" in done.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_crf_test_does_not_append_to_its_input(small):
    with open("train", "ab") as appended:
        command = [*CRFC, "crf_test", "-m", "model", "train"]
        done = subprocess.run(command, stdout=appended, stderr=subprocess.PIPE, timeout=60)
    assert done.returncode == 1 and b"into the input" in done.stderr


def test_crf_test_compresses_an_output_named_gz(run, small):
    run("crf_test", "-m", "model", "-o", "out.gz", "train")
    assert gzip.decompress(Path("out.gz").read_bytes()) == "thé\tX\tX\nvert\tY\tY\n\n".encode()


@pytest.mark.skipif(sys.platform != "linux", reason="needs non-blocking pipes and /dev/full")
def test_crf_test_writes_every_byte_or_fails(small):
    Path("long").write_text("thé\nvert\n\n" * 30_000)
    command, unbuffered = [*CRFC, "crf_test", "-m", "model", "long"], {"PYTHONUNBUFFERED": "1"}
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with subprocess.Popen(command, stdout=writer, env=os.environ | unbuffered) as process:
        os.close(writer)
        with open(reader, "rb") as pipe:
            assert pipe.read() == "thé\tX\nvert\tY\n\n".encode() * 30_000
    assert process.returncode == 0
    with open("/dev/full", "wb") as full:
        assert subprocess.run(command, stdout=full, stderr=subprocess.PIPE).returncode == 1


def test_crf_learn_with_nothing_to_learn(run, tmp_path):
    paths = [tmp_path / name for name in ("template", "train", "model")]
    paths[0].write_text("U%x[0,0]")
    paths[1].write_text("a X\nb Y\n")
    run("crf_learn", "-t", "-f", 9, *paths)
    for model in (paths[2], f"{paths[2]}.txt"):
        assert run("crf_test", "-m", model, paths[1]).out == b"a\tX\tX\nb\tY\tX\n\n"
    assert crf_test(paths[2], paths[1]) == b"a\tX\tX\nb\tY\tX\n\n"


def test_crfsuites_data_files(tmp_path):
    path = tmp_path / "items"
    path.write_bytes(
        "\ufeffA\\:1\ta b\t\tc:0.5\tc:1e1\td:\te\\:f\\\\:-2\tg\\h\r\nB\n \n\n@weight:1\n"
        "肺\ti:j\tk:3x\tl:2:m\t".encode()
    )
    corpus = crfc.read(path, format="CRFsuite")
    assert corpus.labels == [["A:1", "B"], ["肺"]]
    assert corpus.sequences == [
        [{"a b": 1, "c": 10.5, "d": 1, "e:f\\": -2, "g\\h": 1}, {}],
        [{"i": 0, "k": 3, "l": 2, "": 0}],
    ]
    assert [note[-3:] for note in corpus.notes] == [": 3", ": 1"]
    path.write_text("A\ta\n\n@weight:2\nA\ta\n")
    with pytest.raises(crfc.DataError, match=r"line 3: .*--weights"):
        crfc.read(path, format="crfsuite")


def test_commands_take_crfsuites_data_files(run, tmp_path):
    rows, labels = toy_data(80)
    sequences = [[{f"w={w}": 1, p: int(w[1:]) / 4} for w, p in each] for each in rows]
    data, theirs, ours = tmp_path / "data", tmp_path / "theirs", tmp_path / "ours"
    data.write_text(
        "\n".join(
            "".join(
                "\t".join([label, *(f"{name}:{value}" for name, value in token.items())]) + "\n"
                for token, label in zip(*pair, strict=True)
            )
            for pair in zip(sequences, labels, strict=True)
        )
    )
    peer = crfsuite_model(theirs, sequences, labels, c2=0.5)
    expected = "".join("\n".join(peer.tag(each)) + "\n\n" for each in sequences).encode()
    options = ["--format", "crfsuite"]
    run("train", data, *options, "--pairs", "seen", "--tolerance", 1e-6, "-o", ours)
    assert run("eval", ours, data, *options).out == run("eval", theirs, data, *options).out
    for model in (theirs, ours):
        assert run("tag", model, data, *options).out == expected
