"""Options are declared once. Their checks, flags and types all agree with that."""

import math
import os
import subprocess
import sys
from collections.abc import Iterable
from typing import Literal, get_args, get_origin

import pytest

import crfc
from crfc._options import File, Files
from crfc.cli import parse
from crfc.training.options import OPTIONS, parse_options
from support import ROOT

CALLER = """
import crfc
from crfc._options import File, Files

def show(step: crfc.Step) -> bool:
    return step.passes > 3

tagger = crfc.train("a.txt", l2=1, algorithm="sgd", layers="auto", preset="pos", callback=show)
run: crfc.Training | None = tagger.training
result: crfc.Evaluation = crfc.evaluate(tagger, "b.txt")
best: crfc.Trial = crfc.tune("a.txt", l2=[0.1, 1], seed=None).best
options: crfc.TrainOptions = {"min_count": 2}
check: crfc.GradientCheck = crfc.check_gradient("a.txt", **options)
crfc.train("a.txt", l22=1)  # wrong
crfc.train("a.txt", l2="big")  # wrong
crfc.train("a.txt", algorithm="lbgfs")  # wrong
crfc.tune("a.txt", patience=3)  # wrong
crfc.tune("a.txt", preset="ner")  # wrong
crfc.check_gradient("a.txt", min_count=1.5)  # wrong
"""


def test_the_typed_options_are_the_declared_ones():
    hints = crfc.TrainOptions.__annotations__
    assert hints.keys() == OPTIONS.keys()
    for name, option in OPTIONS.items():
        found, values = set(), option.values
        for part in get_args(hints[name]):
            found |= set(get_args(part)) if get_origin(part) is Literal else {part}
        if values in (File, Files):
            wanted = {str, os.PathLike[str]}
            wanted |= {Iterable[str | os.PathLike[str]]} if values is Files else set()
        elif isinstance(values, type):
            wanted = {values}
        else:
            wanted = set(values if isinstance(values[0], str) else values[:1])
        assert found == (wanted | {type(None), option.default_word}) - {None}, name


def test_mypy_catches_a_callers_mistakes(tmp_path):
    pytest.importorskip("mypy", reason="mypy is not installed")
    (caller := tmp_path / "caller.py").write_text(CALLER)
    # As for an installed package, mypy reads crfc's signatures and does not check its functions.
    flags = ["--follow-imports=silent", f"--cache-dir={os.devnull}"]
    command = [sys.executable, "-m", "mypy", *flags, str(caller)]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    found = {
        int(line.split("caller.py:")[1].split(":")[0]) for line in lines if "caller.py:" in line
    }
    assert found == {n for n, line in enumerate(CALLER.split("\n"), 1) if "# wrong" in line}, lines


@pytest.mark.parametrize("name", OPTIONS)
def test_each_option_refuses_what_it_does_not_declare(name):
    values = OPTIONS[name].values
    bad = [object(), 1 if values in (File, Files) else "no such word"]
    if not isinstance(values, type) and values[0] in (int, float):
        bad += [True, math.nan, values[1] - 1, *[2 * values[2]] * (values[2] < math.inf)]
    for value in bad:
        with pytest.raises(crfc.Error, match=f"^{name} must be"):
            parse_options({name: value})


def test_flags_follow_from_the_options():
    flags = "--algorithm SGD --no-average --layers auto --preset Word-NER --clip 2 --partial"
    parsed = vars(parse(["train", "in.txt", "-o", "out", *flags.split()]))
    settings, trainer = parse_options({name: parsed[name] for name in OPTIONS})
    assert (settings.preset, settings.layers, settings.partial) == ("word-ner", None, True)
    assert (type(trainer).__name__, trainer.average, trainer.clip) == ("SGD", False, 2)


def test_every_public_name_can_be_loaded():
    assert all(getattr(crfc, name).__name__ == name for name in crfc.__all__)
