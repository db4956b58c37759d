"""crfc train and crfc tune keep their work when they are stopped, and replace no input."""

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
