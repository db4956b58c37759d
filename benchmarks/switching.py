"""Other tools' models and commands, on CoNLL-2000."""

import statistics
import sys
import time
import timeit
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from benchmarks import process
from benchmarks.data import conll2000
from benchmarks.peers import crfpp, crfsuite
from benchmarks.table import Figure, duration, row
from benchmarks.trained import peer_model_for
lazy import crfc

REPEATS = 7
SENTENCES = 800


def _opening_times(model: Path, ours: bool) -> tuple[float, float]:
    """The first time in a process, and then again and again."""
    load = crfc.Tagger.load if ours else crfsuite.load
    start = time.perf_counter()
    tagger = load(model)
    first = time.perf_counter() - start
    del tagger
    return first, statistics.median(timeit.repeat(lambda: load(model), number=1, repeat=REPEATS))


def opening(data: Path, work: Path) -> Iterator[str]:
    large = peer_model_for(crfsuite, replace(conll2000(data), pairs="seen"), work, iterations=100)
    spec = find_spec("usaddress")
    if spec is None or spec.origin is None:
        sys.exit("usaddress is not installed")
    for model in (Path(spec.origin).with_name("usaddr.crfsuite"), large):
        runs = [
            [process.isolated(_opening_times, model, ours) for ours in (True, False)]
            for _ in range(REPEATS)
        ]
        for k, when in enumerate(("in a new process", "again")):
            us, peer = (statistics.median(run[side][k] for run in runs) for side in (0, 1))
            title = f"Opening a CRFsuite model of {model.stat().st_size / 1e6:.3g} MB, {when}"
            ours = Figure(us, f"{1e3 * us:.2f} ms")
            if model == large:
                yield row(title, ours, [Figure(peer, f"CRFsuite {1e3 * peer:.2f} ms")], 5, True)
            else:
                limit = Figure(5e-3, f"a limit of 5 ms (CRFsuite {1e3 * peer:.2f} ms)")
                yield row(title, ours, [limit], 1, True)


def crf_test(data: Path, work: Path) -> Iterator[str]:
    """Whole processes, on the same CRF++ model. The labels that they print must agree."""
    job = conll2000(data)
    model = peer_model_for(crfpp, job, work, 5)
    for text, flags in (
        (job.test, []),
        *((job.train, flags) for flags in ([], ["-v1"], ["-v2"], ["-n5"])),
    ):
        outputs = work / "ours.txt", work / "theirs.txt"
        ours = process.median_run(["crfc", "crf_test", *flags, "-m", model, "-o", outputs[0], text])
        peer = process.run([*crfpp.tag_command(model, text, outputs[1]), *flags])
        if outputs[0].stat().st_size // 1000 != outputs[1].stat().st_size // 1000:
            raise RuntimeError("the two commands printed different things")
        title = f"`{' '.join(['crf_test', *flags])}` on {text.name}"
        yield row(title, duration(ours.seconds), [duration(peer.seconds, "CRF++")], 1)


def crf_learn(data: Path, work: Path) -> Iterator[str]:
    """Whole processes with default flags, on few sentences: CRF++ takes long enough on those."""
    job, train = conll2000(data), work / "short.txt"
    train.write_bytes(b"\n\n".join(job.train.read_bytes().split(b"\n\n")[:SENTENCES]) + b"\n")
    arguments = ["-p", 1, job.template, train, work / "learnt.model"]
    runs = (
        process.median_run(["crfc", "crf_learn", *arguments]),
        process.run([*crfpp.program("learn"), *arguments]),
    )
    ours, peer = (
        Figure(
            run.seconds, f"{who}{run.seconds:.3g} s, to {crfpp.OBJECTIVE.findall(run.output)[-1]}"
        )
        for who, run in zip(("", "CRF++ "), runs, strict=True)
    )
    yield row(f"`crf_learn` on {SENTENCES} sentences", ours, [peer], 1)
