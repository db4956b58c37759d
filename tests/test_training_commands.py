"""crfc train and crfc tune keep their work when they are stopped, and replace no input."""

import json
import signal
import subprocess
import sys

import pytest

import crfc
from crfc.cli import main
from support import EXAMPLES, TEMPLATE, toy_data, write_columns

DATA = toy_data(300, words=150)
ENDLESS = ["--algorithm", "sgd", "--tolerance", "0", "--max-passes", "1000000"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_columns(tmp_path / "in.txt", *DATA)
    write_columns(tmp_path / "dev.txt", *toy_data(50, words=150, seed=1))
    (tmp_path / "template").write_text(TEMPLATE)


def stopped(arguments, signals, ignored=None):
    """The exit status, after signals that are each sent after three more passes."""

    def reset():
        for number in signals:
            signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)

    command = [sys.executable, "-P", "-m", "crfc", *arguments, "in.txt", "-o", "m.crfc", *ENDLESS]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=reset, **streams) as process:
        try:
            for number in signals:
                for _ in range(3):
                    process.stderr.readline()
                process.send_signal(number)
            assert b"Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    return process.returncode


@pytest.mark.skipif(sys.platform == "win32", reason="Windows sends no such signals")
@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (["train"], ["SIGTERM"]),
        (["train", "--threads", "2"], ["SIGHUP"]),
        (["tune", "--dev", "dev.txt"], ["SIGINT"]),
        (["tune", "--folds", "2"], ["SIGTERM"]),
    ],
    ids=str,
)
def test_a_request_to_stop_saves_the_model_so_far(arguments, names):
    signals = [getattr(signal, name) for name in names]
    assert stopped(arguments, signals) == 128 + signals[0]
    assert crfc.evaluate(crfc.Tagger.load("m.crfc"), DATA).f1 > 0.6


@pytest.mark.skipif(sys.platform == "win32", reason="Windows sends no such signals")
def test_nohup_still_works_and_a_finished_model_stays(tmp_path):
    (tmp_path / "m.crfc").write_bytes(b"finished")
    assert stopped(["train"], [signal.SIGHUP, signal.SIGTERM], signal.SIGHUP) == 143
    assert (tmp_path / "m.crfc").read_bytes() == b"finished"
    assert crfc.Tagger.load("m.interrupted.crfc").labels == ["A", "C", "D"]


def test_no_handler_is_left_in_the_host_process():
    def handlers():
        return [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]

    before, during = handlers(), []
    crfc.train(DATA, max_passes=1, callback=lambda _: during.extend(handlers()))
    assert main(["train", "in.txt", "-o", "m.crfc", "--max-passes", "1"]) == 0
    assert before == during == handlers()


@pytest.mark.parametrize("command", ["train", "tune"])
@pytest.mark.parametrize(
    "arguments",
    [
        "--dev dev.txt",
        "--template template",
        "--weights weights",
        "--dict drug=terms",
        "--init old",
    ],
)
def test_the_output_replaces_no_input(command, arguments, tmp_path, capsys):
    if command == "tune" and "init" in arguments:
        return
    (tmp_path / "weights").write_text("1\n" * 300)
    (tmp_path / "terms").write_text("w1\n")
    crfc.train(EXAMPLES / "chunks.txt", max_passes=1).save("old")
    path = tmp_path / arguments.replace("=", " ").split()[-1]
    before = path.read_bytes()
    assert main([command, "in.txt", *arguments.split(), "-o", str(path)]) == 1
    assert "would replace the input" in capsys.readouterr().err
    assert path.read_bytes() == before


def test_the_output_replaces_no_file_in_an_input_folder(tmp_path, capsys):
    (tmp_path / "brat").mkdir()
    (tmp_path / "brat/note.txt").write_text("We stopped zorvex.\n")
    (tmp_path / "brat/note.ann").write_text("T1\tdrug 11 17\tzorvex\n")
    (tmp_path / "link.crfc").hardlink_to(tmp_path / "brat/note.ann")
    assert main(["train", "brat", "-o", "brat/note.txt"]) == 1
    assert (tmp_path / "brat/note.txt").read_text() == "We stopped zorvex.\n"
    for arguments in (["brat"], ["in.txt", "--dev", "brat"]):
        assert main(["train", *arguments, "-o", "link.crfc"]) == 1
        assert "would replace the input" in capsys.readouterr().err
    assert (tmp_path / "brat/note.ann").read_text().startswith("T1")


def test_several_paths_make_one_data_set(tmp_path):
    write_columns(tmp_path / "a.txt", DATA[0][:100], DATA[1][:100])
    write_columns(tmp_path / "b.txt", DATA[0][100:], DATA[1][100:])
    assert main(["train", "in.txt", "--template", "template", "-o", "whole"]) == 0
    assert main(["train", "a.txt", "--template", "template", "b.txt", "-o", "parts"]) == 0
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "parts").read_bytes()
    assert main(["gradient", "a.txt", "b.txt", "--template", "template"]) == 0
    dev = ["--dev", "dev.txt", "--dev", "a.txt"]
    assert main(["tune", "a.txt", "b.txt", *dev, "--l1", "0", "--l2", "1", "-o", "tuned"]) == 0


def test_dev_data_are_read_as_the_training_data_are(tmp_path, capsys):
    for name in ("a.csv", "b.csv"):
        rows = '"We stopped zorvex.",x y z,"[[11, 17, ""drug""]]"\n' * 5
        (tmp_path / name).write_text(f"note,other,spans\n{rows}", "utf-16")
    flags = ["--column", "note", "--encoding", "utf-16", "--json", "-o", "m"]
    assert main(["train", "a.csv", "--dev", "b.csv", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["dev_score"] == 1
