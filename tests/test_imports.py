import re
import subprocess
import sys

import pytest

from support import ROOT

# Of the parts that share a line, each may import only those before it. docs/architecture.md
# describes them.
ORDERS = {
    "crfc": "_arrays errors _atomic _options _cores _parallel spans schemes corpus formats features"
    " representations model inference lattice storage importers evaluation compaction training"
    " batch tagger api pycrfsuite sklearn spark torch __init__ cli __main__",
    "crfc.training": "__init__ settings progress data objective trainers options transfer loop"
    " assignment layers tuning second_pass thorough gradient_check",
    "_crfc": "__init__ simd borrowed buffer hashing table kernels isa text features scores entities"
    " representations training importers",
}
UPWARD = {"crfc.formats.writing.write_corpus"}  # for Corpus.write, which imports it lazily
IMPORT = re.compile(
    r"^\s*(?:lazy )?(?:from ([\w.]+) c?import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE
)


def sources(package):
    folder = ROOT.joinpath("src" if package == "_crfc" else "", *package.split("."))
    paths = [path for path in folder.rglob("*.p[xy]*") if path.suffix != ".pyc"]
    return {path: path.relative_to(folder).parts[0].partition(".")[0] for path in paths}


def imported(path):
    for module, names, whole in IMPORT.findall(path.read_text("utf-8")):
        yield from [whole] if whole else (f"{module}.{name}" for name in re.findall(r"\w+", names))


@pytest.mark.parametrize("package", ORDERS)
def test_imports_point_down(package):
    order, parts = ORDERS[package].split(), sources(package)
    assert set(parts.values()) == set(order)
    for path, own in parts.items():
        for name in imported(path):
            if name.startswith(f"{package}.") and name not in UPWARD:
                other = name.removeprefix(f"{package}.").partition(".")[0]
                rank = order.index(other if other in order else "__init__")
                assert rank <= order.index(own), f"{path} imports {name}"


def test_compiled_modules_never_import_the_python_ones():
    for path in sources("_crfc"):
        assert not [name for name in imported(path) if name.split(".")[0] == "crfc"], path


def test_importing_crfc_leaves_slow_libraries_alone():
    slow = {"scipy", "tqdm", "crfc.lattice", "crfc.training", "crfc.formats.reading"}
    assert not slow & modules_after("import crfc; crfc.Tagger, crfc.Corpus")
    loaded = modules_after("import crfc; assert {*crfc.__all__} <= {*dir(crfc)}; crfc.DataError")
    assert loaded - modules_after("pass") == {"crfc", "crfc.errors", "_crfc"}


def test_every_public_name_loads_and_pickles():
    code = "import pickle, crfc; from crfc import *"
    modules_after(f"{code}; [pickle.dumps(getattr(crfc, name)) for name in crfc.__all__]")


def test_the_tag_command_loads_no_library_that_only_help_needs():
    loaded = modules_after("from crfc.cli import parse; parse(['tag', 'model', 'file'])")
    assert not {"shutil", "lzma", "csv", "crfc.inference.explanation"} & loaded


def modules_after(code):
    command = [sys.executable, "-P", "-c", f"{code}; import sys; print(*sys.modules)"]
    return set(subprocess.check_output(command, text=True).split())
