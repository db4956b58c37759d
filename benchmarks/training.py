"""The training rows. Each public function takes the data and work folders, and yields rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from benchmarks import ours, process
from benchmarks.data import Job, cmedqaner, conll2000
from benchmarks.peers import crfpp, crfsuite, wapiti
from benchmarks.race import Trace, quickest, race
from benchmarks.table import Figure, duration, memory, row

WITHIN = 1.001
# From the known minima with l2=1.
CONLL_OPTIMUM = 7705.3
CONLL_GOAL = WITHIN * CONLL_OPTIMUM
CONLL_SEEN_GOAL = WITHIN * 8930.4
CMEDQANER_GOAL = WITHIN * 6260.1

PEERS = (crfsuite, wapiti, crfpp)  # the fastest first, since it sets the others' time limit
MODEL = "ours.crfc"


@cache
def _train(job: Job, work: Path, *options: object, threads: int = 1) -> process.Run:
    return process.median_run(ours.command(job, work / MODEL, *options, threads=threads))


def _time_row(title: str, run: process.Run, peers: list[Trace], goal: float, target: float) -> str:
    return row(title, ours.time_to(run, goal), [peer.time_to(goal) for peer in peers], target)


def _memory_row(run: process.Run, peers: list[Trace], target: float) -> str:
    return row("- peak memory", memory(run.peak_bytes), [peer.memory() for peer in peers], target)


def conll(data: Path, work: Path) -> Iterator[str]:
    job = conll2000(data)
    run, peers = _train(job, work), race(PEERS, job, CONLL_GOAL, work)
    yield _time_row("CoNLL-2000 to 0.1%", run, peers, CONLL_GOAL, 20)
    yield _memory_row(run, peers, 2)


def cmed(data: Path, work: Path) -> Iterator[str]:
    job = cmedqaner(data)
    run, peers = _train(job, work), race(PEERS, job, CMEDQANER_GOAL, work)
    yield _time_row("cMedQANER to 0.1%", run, peers, CMEDQANER_GOAL, 20)


def threads(data: Path, work: Path) -> Iterator[str]:
    for title, job, goal in (
        ("CoNLL-2000", conll2000(data), CONLL_GOAL),
        ("cMedQANER", cmedqaner(data), CMEDQANER_GOAL),
    ):
        one, two, base = _train(job, work), _train(job, work, threads=2), "ours, one thread"
        whole = duration(one.seconds, base)
        yield row(f"{title}, two threads", ours.time_to(two, goal), [whole], 1.5)
        yield row("- per pass", ours.time_per_pass(two), [ours.time_per_pass(one, base)], 1.8)


def iis(data: Path, work: Path) -> Iterator[str]:
    job = conll2000(data)
    run = _train(job, work, "--algorithm", "iis")
    peers = race([crfsuite], job, CONLL_GOAL, work)  # past 1%, to share the run with `conll`
    yield _time_row("IIS to 1%, against L-BFGS", run, peers, 1.01 * CONLL_OPTIMUM, 1)


def f1(data: Path, work: Path) -> Iterator[str]:
    job, model, goal = conll2000(data), work / "f1.model", 0.935

    def our_command(algorithm: str, passes: int) -> list[object]:
        return ours.command(job, model, "--algorithm", algorithm, "--max-passes", passes)

    # The likely winner goes first, so that the others are cut off early. CRFsuite keeps its
    # default seen pairs: just listing all pairs takes it longer than this whole job.
    our_ways = {name: partial(our_command, name) for name in ("sgd", "lbfgs")}
    their_command = partial(crfsuite.command, replace(job, pairs="seen"), model)
    their_ways = {
        f"CRFsuite {name}": partial(their_command, algorithm=name)
        for name in ("pa", "ap", "arow", "l2sgd", "lbfgs")
    }
    us = quickest(our_ways, lambda: ours.evaluate(job, model)["f1"], goal)
    peer = quickest(their_ways, lambda: process.isolated(crfsuite.evaluate, job, model)["f1"], goal)
    yield row("CoNLL-2000 to test F1 93.5", us, [peer], 8)


def seen(data: Path, work: Path) -> Iterator[str]:
    job = replace(conll2000(data), pairs="seen")
    run, peers = _train(job, work), race([crfsuite], job, CONLL_SEEN_GOAL, work)
    yield _time_row("CoNLL-2000, seen pairs, to 0.1%", run, peers, CONLL_SEEN_GOAL, 10)
    yield _memory_row(run, peers, 1)


def l1(data: Path, work: Path) -> Iterator[str]:
    job = replace(conll2000(data), l1=1.0, l2=0.01)
    goal = WITHIN * ours.optimum(job, work / MODEL)
    run = _train(job, work)
    # CRF++ cannot combine L1 and L2. OWL-QN's tail is long, so the others get a time limit.
    peers = race([crfsuite, wapiti], job, goal, work, limit=30 * run.seconds)
    yield _time_row("CoNLL-2000, l1=1, l2=0.01, to 0.1%", run, peers, goal, 10)


def ewt(data: Path, work: Path) -> Iterator[str]:
    job = Job(data / "ewt/train.conllu", Path(__file__).with_name("words.template"), "seen")
    model = work / MODEL
    goal = WITHIN * ours.optimum(job, model)
    # If CRFsuite is cut off it leaves no model, but it was heading for this one.
    rival, accuracy = "the shared optimum", ours.evaluate(job, model)["accuracy"]
    run = _train(job, work)
    our_accuracy = ours.evaluate(job, model)["accuracy"]
    peers = race([crfsuite], job, goal, work, limit=12 * run.seconds)
    yield _time_row("EWT, 321 labels, seen pairs, to 0.1%", run, peers, goal, 10)
    yield row("- peak memory", memory(run.peak_bytes), [memory(2 * 10**9, "limit")], 1)
    if iterations := peers[0].iterations_to(goal):
        process.run(crfsuite.command(job, model, iterations))
        rival, accuracy = "CRFsuite", process.isolated(crfsuite.evaluate, job, model)["accuracy"]
    # Three decimals: models within 0.1% of one optimum differ on a handful of tokens.
    us = Figure(round(1 - our_accuracy, 3), f"{our_accuracy:.2%}")
    peer = Figure(round(1 - accuracy, 3), f"{rival} {accuracy:.2%}")
    yield row("- test accuracy (ratio of errors)", us, [peer], 1)


def tune(data: Path, work: Path) -> Iterator[str]:
    job = cmedqaner(data)
    grid = ",".join(f"{0.1 * 300 ** (step / 11):.3g}" for step in range(12))
    inputs = [job.train, "--dev", job.train.with_stem("dev"), "--template", job.template]
    options = ["--l1", 0, "--l2", grid, "-o", work / MODEL, "--threads", 1]
    search = duration(process.median_run(["crfc", "tune", *inputs, *options]).seconds)
    single = duration(_train(job, work).seconds, "ours, one training")
    yield row("cMedQANER, tuning 12 values of l2", search, [single], 4, ceiling=True)


def scale(data: Path, work: Path) -> Iterator[str]:
    job, base = conll2000(data), "ours, one copy"
    tenfold = replace(job, train=work / "tenfold.txt")
    tenfold.train.write_bytes(job.train.read_bytes() * 10)
    one, ten = (_train(each, work, "--max-passes", 30) for each in (job, tenfold))
    title = "Ten copies of CoNLL-2000, per pass"
    yield row(title, ours.time_per_pass(ten), [ours.time_per_pass(one, base)], 12, ceiling=True)
    single = memory(one.peak_bytes, base)
    yield row("- peak memory", memory(ten.peak_bytes), [single], 10, ceiling=True)
