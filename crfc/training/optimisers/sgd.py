"""SGD and the mistake-driven rules, on the mini-batch loop that the warm start uses."""

import math
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from _crfc.kernels import Rule
from _crfc.training.residuals import Output
from crfc._arrays import Floats
from crfc.training.objective.penalty import Penalty
from crfc.training.objective.problem import Problem
from crfc.training.progress import Progress

FIRST_CHECK, CHECK_GROWTH = 10, 1.3  # passes
MARGIN_POWERS = {"one": 0, "root": 0.5, "count": 1}
LONGEST_STEP = 1e12  # finite, because two paths may have the same features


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
            "ridge": penalty.of_rows(part),
            "pace": 1 / np.maximum(part.transposed.occurrences(part.parameters.layout.rows), 1),
        }
        for part in problem.parts
    ]
    checked, exact, gap = 0, math.inf, math.inf
    decoder = problem.decoder(weights)
    for epoch in count():
        rate = settings.rate * settings.decay ** (epoch // settings.decay_every)
        updaters = [
            part.updater(
                rule, sums, moments, l1=penalty.l1, rate=rate, momentum=settings.momentum, **rows
            )
            for part, rows in zip(problem.parts, per_row, strict=True)
        ]
        loss, _ = problem.run(decoder, updaters, epoch=epoch)
        if moments is not None:
            steps = (epoch + 1) * len(problem.batches)
            take_average(weights, moments, steps * (steps + 1), penalty.l1, average)
        objective, passes = loss + penalty(weights), epoch + 1
        if tolerance and passes >= max(FIRST_CHECK, CHECK_GROWTH * checked):
            # That sum is noisy, but the average's excess over the optimum falls as 1 / passes.
            before, exact = exact, problem.loss(average) + penalty(average)
            gap = abs(before - exact) * checked / (passes - checked) if checked else math.inf
            checked = passes
        reason = "no more progress" if gap <= tolerance * exact < math.inf else None
        yield Progress("SGD", average, objective, gap, reason, is_exact=False)


def train_on_mistakes(
    problem: Problem, penalty: Penalty, weights: Floats, tolerance: float
) -> Iterator[Progress]:
    """The perceptron, passive-aggressive and AROW rules, which take a batch as one long sequence.

    With g the features of the best path less those of the gold one, and v the weights' variances,

        w -= min(loss / (sum(v g^2) + softness), limit) v g

    The perceptron does not measure g, so its steps are all at the limit. Only AROW's v changes:
    1 / v grows by g^2 / gamma.
    """
    settings = problem.settings
    limit, softness, variance, confidence = LONGEST_STEP, 0.0, 1.0, 0.0
    power = MARGIN_POWERS[settings.margin]
    if settings.algorithm == "perceptron":
        limit, power = 1, -1
    elif settings.algorithm == "arow":
        softness, variance, power = settings.gamma, settings.variance, 1
        confidence = variance / softness
    elif settings.slack == "linear":
        limit = settings.aggressiveness
    elif settings.slack == "squared":
        softness = 0.5 / settings.aggressiveness
    sums, averaging = problem.zeros(), settings.average and settings.algorithm != "arow"
    moments, average = (problem.zeros(), problem.zeros()) if averaging else (None, weights)
    updaters = [
        part.updater(
            Rule.CORRECTION,
            sums,
            moments,
            pace=part.parameters.copies * np.float32(variance),
            rate=limit,
            softness=softness,
            confidence=confidence,
        )
        for part in problem.parts
    ]
    decoder = problem.decoder(weights)
    for epoch in count():
        loss = problem.run(decoder, updaters, Output.MISTAKES, epoch=epoch, margin_power=power)[0]
        if moments is not None:
            take_average(weights, moments, (epoch + 1) * len(problem.batches), 0, average)
        is_done = loss < tolerance * len(problem.order) or not (loss or averaging)
        yield Progress(settings.algorithm, average, loss, stop_reason="converged" * is_done or None)


def take_average(weights: Floats, moments: Floats, total: int, l1: float, out: Floats) -> None:
    """The mean of the weights after steps k = 1..K, as w - moments / total.

    With moments = sum of (k - 1) move[k] and total = K, that is the plain mean. SGD counts step k
    k times, which makes them sum of (k - 1) k move[k] and K (K + 1).
    """
    with np.errstate(all="ignore"):  # divergence is reported by the caller
        np.multiply(moments, np.float32(-1 / total), out=out)
        out += weights
    if l1:  # averaging would undo the sparsity
        out[weights == 0] = 0
