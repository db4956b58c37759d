import os
import subprocess
import sys

import pytest

from _crfc.kernels import ISA, SUPPORTED
from support import ROOT

NUMERICAL = ("lattice", "lbfgs", "iis", "sgd", "tagger")


def run_with(isa, *arguments):
    environment = os.environ | {"CRFC_ISA": isa}
    command = [sys.executable, "-P", *arguments]
    return subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("isa", [isa for isa in SUPPORTED if isa != ISA])
def test_the_numerical_tests_pass_on_the_others(isa):
    assert run_with(isa, "-c", "from _crfc.kernels import ISA; print(ISA)").stdout.strip() == isa
    result = run_with(isa, "-m", "pytest", "-q", *(f"tests/test_{name}.py" for name in NUMERICAL))
    assert result.returncode == 0, result.stdout


def test_an_unsupported_choice_is_refused():
    result = run_with("mmx", "-c", "from crfc import Tagger")
    assert "this machine runs only baseline" in result.stderr
