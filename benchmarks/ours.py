"""crfc's command line, always timed as a whole process."""

import json
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks import process
from benchmarks.data import Job
from benchmarks.table import Figure, duration


def reading(job: Job) -> list[str]:
    return ["--label-column", "UPOS+FEATS"] if job.train.suffix == ".conllu" else []


def command(job: Job, model: Path, *options: object, threads: int = 1) -> list[object]:
    return [
        *("crfc", "train", job.train, *reading(job), "--template", job.template, "-o", model),
        *("--pairs", job.pairs, "--l1", job.l1, "--l2", job.l2, "--threads", threads, "--json"),
        *options,
    ]


def evaluate(job: Job, model: Path) -> dict[str, float]:
    return json.loads(
        process.run(["crfc", "eval", model, job.test, *reading(job), "--json"]).output
    )


def optimum(job: Job, model: Path) -> float:
    """The objective after a much longer run, for jobs whose optimum is not known."""
    return json.loads(process.run(command(job, model, "--tolerance", 1e-5)).output)["objective"]


def time_to(run: process.Run, goal: float) -> Figure:
    result = json.loads(run.output)
    missed = not result["objective"] <= goal
    text = f"{run.seconds:.2f} s ({result['evaluations']} passes, at {result['objective']:.1f})"
    return Figure(run.seconds, text + (f" **NOT WITHIN {goal:.1f}**" if missed else ""), missed)


def time_per_pass(run: process.Run, who: str = "") -> Figure:
    clock = [entry["seconds"] for entry in json.loads(run.output)["history"]]
    return duration(median(after - before for before, after in pairwise(clock)), who)
