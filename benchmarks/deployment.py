"""Starting up, small models and long runs, with the CoNLL-2000 model."""

import subprocess
import sys
import timeit
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks import process
from benchmarks.data import Job, conll2000, read
from benchmarks.peers import crfsuite
from benchmarks.table import Figure, fact, row
from benchmarks.trained import our_model_for, peer_model_for
lazy import crfc
lazy from tests import soak as long_runs

# Prints the seconds of each run of a statement in one new process.
CLOCK = "import timeit; print(*timeit.repeat({!r}, {!r}, number=1, repeat={}))"


def _milliseconds(seconds: float, who: str = "") -> Figure:
    return Figure(seconds, f"{who} {seconds * 1e3:.1f} ms")


def _in_new_processes(statements: list[str], setup: str, repeat: int) -> list[list[float]]:
    """For each statement, the median time of each of its runs. The statements take turns."""

    def times(statement: str) -> list[float]:
        command = [sys.executable, "-c", CLOCK.format(statement, setup, repeat)]
        return list(map(float, subprocess.check_output(command).split()))

    rounds = [[times(statement) for statement in statements] for _ in range(11)]
    return [list(map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]


def start(data: Path, work: Path) -> Iterator[str]:
    ((seconds,),) = _in_new_processes(["from crfc import Tagger"], "import numpy", 1)
    yield fact("`import crfc` after NumPy", f"{seconds * 1e3:.1f} ms", seconds <= 0.03, "30 ms")

    job, statements = conll2000(data), []
    for pairs in ("seen", "all"):  # a model has its final size after one iteration
        (folder := work / f"load-{pairs}").mkdir(exist_ok=True)
        model = peer_model_for(crfsuite, replace(job, pairs=pairs), folder, 2)
        statements.append(f"pycrfsuite.Tagger().open({str(model)!r})")
    path = str(our_model_for(job, work))
    statements += [f"crfc.Tagger.load({path!r}, mmap={mapped})" for mapped in (False, True)]
    seen, whole, *ours = _in_new_processes(statements, "import crfc, pycrfsuite", 5)
    for how, times in zip(("Loading", "Mapping"), ours, strict=True):
        for when, run in (("in a new process", 0), ("a fifth time", 4)):
            for who, peer in (("default model", seen), ("the same pairs", whole)):
                us, them = _milliseconds(times[run]), _milliseconds(peer[run], f"CRFsuite, {who},")
                yield row(f"{how} the model {when}", us, [them], 2, ceiling=True)


def _compact(job: Job, model: Path, what: str) -> list[str]:
    full, test, rows = crfc.Tagger.load(model), crfc.read(job.test), []
    for names in (False, True):
        path = model.with_stem("small")
        report = full.save(path, max_bytes=999_999, names=names, dev=test)
        assert report and report.f1
        before, after = (100 * score for score in report.f1)
        taggers = crfc.Tagger.load(path), full
        clocks = [timeit.Timer(lambda each=each: each.tag_batch(test)) for each in taggers]
        slower = median(clocks[0].timeit(1) / clocks[1].timeit(1) for _ in range(15))
        text = (
            f"{report.bytes[0] / 1e6:.1f} MB to {report.bytes[1]:,} bytes; test F1 {before:.2f} to "
            f"{after:.2f}; {slower:.2f} times the time to tag"
        )
        work = f"{what}, compacted with{'' if names else 'out'} names"
        rows.append(fact(work, text, before - after <= 0.1, "under 1 MB, losing 0.1 F1"))
    return rows


def small(data: Path, work: Path) -> Iterator[str]:
    job = conll2000(data)
    yield from process.isolated(_compact, job, our_model_for(job, work), "The chunking template")
    process.run(["crfc", "train", job.train, "-o", preset := work / "preset.crfc"])
    yield from process.isolated(_compact, job, preset, "No options")


def _soak(job: Job, model: Path) -> list[str]:
    sentences = [rows for rows, _ in read(job.test)]
    wrong = long_runs.wrong_results(crfc.Tagger.load(model), sentences, 1_000_000)
    mapped, unmapped = (
        long_runs.copies_held(model, sentences[0], 8, each) for each in (True, False)
    )
    memory, files = long_runs.growth(model, sentences[0], 10_000)
    killed, full = long_runs.killed_saves(model, 100), long_runs.survives_full_disk(model, 20)
    return [
        fact("Eight threads, one tagger, 1M calls", f"{wrong} differ", not wrong, "none"),
        fact(
            "Eight workers, by proportional set size",
            f"{mapped:.2f} copies with `mmap`, {unmapped:.2f} without",
            mapped < 1.25,
            "about one",
        ),
        fact(
            "10,000 loads and releases",
            f"{memory / 1e6:+.2f} MB, {files:+} open files",
            memory < 1e6 and not files,
            "no growth",
        ),
        fact(
            "100 killed saves",
            ", ".join(
                f"{killed[each]} {each}" for each in ("while writing", "old", "new", "damaged")
            ),
            not killed["damaged"],
            "none damaged",
        ),
        fact("20 saves that run out of room", "intact" if full else "damaged", full, "intact"),
    ]


def soak(data: Path, work: Path) -> Iterator[str]:
    job = conll2000(data)
    yield from process.isolated(_soak, job, our_model_for(job, work))
