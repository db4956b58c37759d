"""Build the sdist and Linux wheels from it into wheels/, repair them, and run the main job."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
ENVIRONMENT["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]


def run(work: Path, *command: object) -> str:
    """Run it outside the checkout, and show its output only if it fails."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        cwd=work,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{done.stdout}\nfailed: {' '.join(words)}")
    return done.stdout


def build_sdist(work: Path) -> Path:
    run(work, sys.executable, "-m", "build", "--sdist", "--outdir", work, HERE.parent)
    (sdist,) = work.glob("*.tar.gz")
    return Path(shutil.copy(sdist, HERE))


def build_wheel(work: Path, python: Path, sdist: Path) -> Path:
    log = run(work, python, "-m", "pip", "wheel", "-v", "--no-deps", "--no-cache-dir", sdist)
    if hints := re.findall(r".*performance hint.*", log):  # a loop takes the GIL
        sys.exit("\n".join(hints))
    run(work, "auditwheel", "repair", "--strip", "--wheel-dir", "repaired", *work.glob("*.whl"))
    (wheel,) = work.glob("repaired/*.whl")
    print(f"built {wheel.name}, {wheel.stat().st_size / 1e6:.1f} MB", flush=True)
    return Path(shutil.copy(wheel, HERE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pythons", nargs="*", default=[sys.executable], metavar="PYTHON", help="default: this one"
    )
    pythons = [shutil.which(name) or name for name in parser.parse_args().pythons]
    for old in (*HERE.glob("crfc-*.whl"), *HERE.glob("crfc-*.tar.gz")):
        old.unlink()
    with tempfile.TemporaryDirectory() as temporary:
        sdist = build_sdist(Path(temporary))
        with tarfile.open(sdist) as archive:
            archive.extractall(temporary)
        (job,) = Path(temporary).glob("*/wheels/job.py")
        for python in map(os.path.abspath, pythons):
            work = Path(tempfile.mkdtemp(dir=temporary))
            run(work, python, "-m", "venv", "env")
            own = work / "env/bin/python"
            wheel = build_wheel(work, own, sdist)
            run(work, own, "-m", "pip", "install", "--only-binary=:all:", "--no-compile", wheel)
            print(run(work, own, "-I", job), end="", flush=True)


if __name__ == "__main__":
    main()
