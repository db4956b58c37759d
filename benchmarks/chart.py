"""Draws docs/objective.svg: how near the optimum each toolkit is, as time goes by."""

import json
from collections.abc import Iterator
from pathlib import Path

lazy import matplotlib
lazy from matplotlib.figure import Figure

from benchmarks import ours, process
from benchmarks.data import conll2000
from benchmarks.race import trace
from benchmarks.table import row
from benchmarks.training import CONLL_GOAL, CONLL_OPTIMUM, MODEL, PEERS, WITHIN

CHART = Path(__file__).parents[1] / "docs/objective.svg"
LIMIT = 40  # seconds for each peer
LEAST_GAP = 2e-4  # the optimum is known to five figures
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#555555")

Curve = list[tuple[float, float]]  # seconds and objective


def draw(curves: dict[str, Curve], path: Path) -> None:
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for (name, curve), colour in zip(curves.items(), COLOURS, strict=True):
        seconds = [clock for clock, _ in curve]
        gaps = [100 * max(objective / CONLL_OPTIMUM - 1, LEAST_GAP) for _, objective in curve]
        axes.loglog(seconds, gaps, color=colour, linewidth=2)
        end = seconds[-1], gaps[-1]
        axes.annotate(name, end, (5, 0), textcoords="offset points", color=colour, va="center")
    axes.axhline(100 * (WITHIN - 1), color="#999999", linestyle="dashed", linewidth=1)
    axes.set(
        title="Training on CoNLL-2000, one thread",
        xlabel=f"Seconds since the process started (peers cut off at {LIMIT} s)",
        ylabel=f"Objective above the optimum (floored at {LEAST_GAP:.2%})",
        xlim=(None, 2.2 * LIMIT),
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:,g}%")
    axes.set_xticks([0.5, 1, 2, 5, 10, 20, LIMIT])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eeeeee")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "crfc"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def chart(data: Path, work: Path) -> Iterator[str]:
    """During our warm start, the objective is a sum of losses taken while the weights move."""
    job = conll2000(data)
    run = process.median_run(ours.command(job, work / MODEL))
    result = json.loads(run.output)
    outside = run.seconds - result["seconds"]  # saving and exit count as start-up too
    found = {"crfc": [(outside + step["seconds"], step["objective"]) for step in result["history"]]}
    traces = [trace(peer, job, CONLL_GOAL, work, LIMIT) for peer in PEERS]
    found |= {each.name: each.steps for each in traces}
    process.isolated(draw, found, CHART)
    peers = [each.time_to(CONLL_GOAL) for each in traces]
    yield row(f"CoNLL-2000, drawn in {CHART.name}", ours.time_to(run, CONLL_GOAL), peers, 1)
