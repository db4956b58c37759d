"""Online training, on the mini-batch loop that the warm start uses."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from _crfc.kernels import Rule
from crfc._arrays import Floats
from crfc.training.problem import Penalty, Problem
from crfc.training.progress import Progress
from crfc.training.stopping import remaining_decrease


def train_sgd(
    problem: Problem, penalty: Penalty, weights: Floats, tolerance: float
) -> Iterator[Progress]:
    """A batch updates only the attributes in it, and charges each its share of the penalty."""
    settings = problem.settings
    rule = Rule.ADAGRAD if settings.update == "adagrad" else Rule.MOMENTUM
    sums = problem.zeros()
    moments, average = (problem.zeros(), problem.zeros()) if settings.average else (None, weights)
    per_row: list[dict[str, Any]] = [
        {
            "ridge": np.float32(penalty.l2) / part.parameters.copies,
            "pace": 1 / np.maximum(part.transposed.occurrences(part.parameters.layout.rows), 1),
        }
        for part in problem.parts
    ]
    objectives: list[float] = []
    for epoch in count():
        rate = settings.rate * settings.decay ** (epoch // settings.decay_every)
        updaters = [
            part.updater(
                rule, sums, moments, l1=penalty.l1, rate=rate, momentum=settings.momentum, **rows
            )
            for part, rows in zip(problem.parts, per_row, strict=True)
        ]
        loss, _ = problem.run(weights, updaters, epoch=epoch)
        if moments is not None:
            take_average(weights, moments, (epoch + 1) * len(problem.batches), penalty.l1, average)
        objectives.append(loss + penalty(weights))
        gap = abs(remaining_decrease(objectives))
        reason = "no more progress" if gap <= tolerance * objectives[-1] else None
        yield Progress("SGD", average, objectives[-1], gap, reason, is_exact=False)


def take_average(weights: Floats, moments: Floats, steps: int, l1: float, out: Floats) -> None:
    """The mean of the weights after steps k = 1..K, each counted k times.

    That is w - sum of (k - 1) k move[k] / (K (K + 1)), and `moments` holds the sum.
    """
    with np.errstate(all="ignore"):  # divergence is reported by the caller
        np.multiply(moments, np.float32(-1 / (steps * (steps + 1))), out=out)
        out += weights
    if l1:  # averaging would undo the sparsity
        out[weights == 0] = 0
