"""Build the sdist and Linux wheels from it into wheels/, audit them, and run the main job.

Each Python gets a wheel of its own. The slower abi3 wheel is for the versions that have none.
"""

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
# Prints the version, with a "t" if free-threaded, of a CPython that crfc supports.
DESCRIBE = """import sys
assert sys.version_info >= (3, 11) and sys.implementation.name == "cpython"
print("%d.%d%s" % (*sys.version_info[:2], sys.abiflags))"""
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
ENVIRONMENT["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]


def run(work: Path, *command: object, **variables: str) -> str:
    """Run it outside the checkout, and show its output only if it fails."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        cwd=work,
        env=ENVIRONMENT | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{done.stdout}\nfailed: {' '.join(words)}")
    return done.stdout


def pythons_present() -> list[str]:
    """This one, those on PATH and pyenv's: one of each version."""
    folders = [*map(Path, os.get_exec_path()), *Path.home().glob(".pyenv/versions/*/bin")]
    paths = [path for folder in folders for path in sorted(folder.glob("python3.*"))]
    found: dict[str, str] = {}
    for path in [sys.executable, *(p for p in paths if re.fullmatch(r"python3\.\d+t?", p.name))]:
        if version := subprocess.run([path, "-c", DESCRIBE], capture_output=True).stdout:
            found.setdefault(version.decode(), str(path))
    return list(found.values())


def build_sdist(work: Path) -> Path:
    run(work, sys.executable, "-m", "build", "--sdist", "--outdir", work, HERE.parent)
    (sdist,) = work.glob("*.tar.gz")
    return Path(shutil.copy(sdist, HERE))


def build_wheel(work: Path, python: Path, sdist: Path, abi3: bool) -> Path:
    work = Path(tempfile.mkdtemp(dir=work))
    build = ("-m", "pip", "wheel", "-v", "--no-deps", "--no-cache-dir", sdist)
    log = run(work, python, *build, CRFC_ABI3=str(int(abi3)))
    if hints := re.findall(r".*performance hint.*", log):  # a loop takes the GIL
        sys.exit("\n".join(hints))
    run(work, "auditwheel", "repair", "--strip", "--wheel-dir", "repaired", *work.glob("*.whl"))
    (wheel,) = work.glob("repaired/*.whl")
    if abi3:
        run(work, "abi3audit", "--strict", wheel)
    print(f"built {wheel.name}, {wheel.stat().st_size / 1e6:.1f} MB", flush=True)
    return Path(shutil.copy(wheel, HERE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", metavar="PYTHON", help="default: all that are found")
    pythons = [shutil.which(name) or name for name in parser.parse_args().pythons]
    for old in (*HERE.glob("crfc-*.whl"), *HERE.glob("crfc-*.tar.gz")):
        old.unlink()
    with tempfile.TemporaryDirectory() as temporary:
        sdist, shared = build_sdist(Path(temporary)), None
        with tarfile.open(sdist) as archive:
            archive.extractall(temporary, filter="data")
        (job,) = Path(temporary).glob("*/wheels/job.py")
        for python in map(os.path.abspath, pythons or pythons_present()):
            work = Path(tempfile.mkdtemp(dir=temporary))
            version, own = run(work, python, "-c", DESCRIBE), work / "env/bin/python"
            run(work, python, "-m", "venv", "env")
            wheels = [build_wheel(work, own, sdist, abi3=False)]
            if "t" not in version:
                wheels.append(shared := shared or build_wheel(work, own, sdist, abi3=True))
            for wheel in wheels:
                run(work, own, "-m", "pip", "uninstall", "--yes", "crfc")
                run(work, own, "-m", "pip", "install", "--only-binary=:all:", "--no-compile", wheel)
                print(run(work, own, "-I", job), end="", flush=True)


if __name__ == "__main__":
    main()
