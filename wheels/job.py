"""The main job, from an installed wheel: python -I wheels/job.py [EXPECTED INSTRUCTION SET]"""

import json
import multiprocessing
import platform
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np

import crfc
from _crfc import kernels

ROOT = Path(__file__).resolve().parent.parent
GOLDEN = ROOT / "tests" / "golden"
TEXT = "右肺肺炎伴咳嗽"
FREE_THREADED = sysconfig.get_config_var("Py_GIL_DISABLED")


def command(*arguments: object, text: str = "") -> str:
    words = [sys.executable, "-I", "-m", "crfc", *map(str, arguments)]
    return subprocess.check_output(words, input=text, text=True)


def check_golden_models() -> None:
    """Files from another machine give the same labels and probabilities here."""
    for version in ("v1", "v2"):
        for name, case in json.loads((GOLDEN / f"{version}.json").read_text()).items():
            tagger, sequence = crfc.Tagger.load(GOLDEN / f"{version}-{name}.crfc"), case["sequence"]
            if "vectors" in case:
                sequence = crfc.WithVectors(sequence, case["vectors"])
            assert tagger.tag(sequence) == case["labels"], (version, name)
            np.testing.assert_allclose(tagger.marginals(sequence), case["marginals"], atol=1e-4)


def check_main_job(model: Path) -> None:
    command("train", ROOT / "examples/medical.jsonl", "-o", model, "--threads", 2, "--quiet")
    tagger = crfc.Tagger.load(model, mmap=True)
    entities = tagger.entities(TEXT)
    assert [entity.text for entity in entities] == ["右肺", "肺炎", "咳嗽"], entities
    assert "肺炎" in command("tag", model, text=TEXT)
    assert crfc.evaluate(tagger, ROOT / "examples/medical-test.jsonl").f1 > 0.6
    assert crfc.check_gradient(ROOT / "examples/chunks.txt")

    texts = [TEXT[: n % 8] * (n % 5) for n in range(2000)]
    serial = tagger.entities_batch(texts)
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(tagger.entities, texts)) == serial
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        assert worker.submit(tagger.entities_batch, texts).result() == serial


if __name__ == "__main__":
    warnings.filterwarnings("error", module="crfc")
    for module in (crfc, kernels):
        assert "site-packages" in Path(module.__file__).parts, module.__file__
    assert sys.argv[1:] in ([], [kernels.ISA]), kernels.ISA
    check_golden_models()
    with tempfile.TemporaryDirectory() as folder:
        check_main_job(Path(folder, "肺.crfc"))
    assert not (FREE_THREADED and sys._is_gil_enabled())
    python = platform.python_version() + (" free-threaded" if FREE_THREADED else "")
    print(f"passed: Python {python}, {sysconfig.get_platform()}, {kernels.ISA}")
