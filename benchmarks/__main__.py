"""Print crfc's figures beside its peers', as a Markdown table. Progress goes to standard error."""

import argparse
import platform
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

from benchmarks import (
    accuracy,
    batch,
    chart,
    compatibility,
    default_training,
    deployment,
    effort,
    files,
    nested,
    neural,
    process,
    shapes,
    switching,
    table,
    tagging,
    text,
    training,
    training_shapes,
)

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(training.conll, training.cmed, training.threads, tagging.tag, tagging.file),
        *(training.iis, training.f1, training.seen, training.l1, training.ewt),
        *(training.tune, training.scale, accuracy.presets, text.entities),
        *(training_shapes.training_shapes, training_shapes.ten_million, chart.chart),
        *(training_shapes.interfaces, training_shapes.estimators, shapes.shapes),
        *(default_training.no_options, default_training.no_blank_lines),
        *(default_training.many_types, default_training.many_tokens),
        *(effort.effort, effort.bert),
        *(nested.nested, nested.stacks, compatibility.calls, compatibility.fit),
        *(switching.opening, switching.crf_test, switching.crf_learn),
        *(batch.large, batch.lines, batch.parquet, batch.spark, files.memory, files.tables),
        *(deployment.start, deployment.small, deployment.soak, neural.layer, neural.layer_compiled),
    )
}
PACKAGES = ("python-crfsuite", "libwapiti")


def cpu() -> str:
    info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return match[1] if match else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}")
    parser.add_argument(
        "--data", type=Path, required=True, help="the corpora; see docs/benchmarks.md"
    )
    parser.add_argument("--work", type=Path, help="keeps the peers' tagging models between runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {min(unknown)!r}; choose from {', '.join(BENCHMARKS)}")
    if not (arguments.data / "templates").is_dir():
        parser.error(f"{arguments.data} has no templates/ folder")

    own = process.run(["crfc", "--version"]).output.strip()
    versions = ", ".join([own, *(f"{package} {version(package)}" for package in PACKAGES)])
    print(f"{cpu()}; Python {platform.python_version()}, {versions}\n\n{table.HEADER}", flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        work = arguments.work or Path(temporary)
        work.mkdir(parents=True, exist_ok=True)
        for name in arguments.names or BENCHMARKS:
            for row in BENCHMARKS[name](arguments.data, work):
                print(row, flush=True)


if __name__ == "__main__":
    main()
