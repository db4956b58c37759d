"""The warm start: mini-batch coordinate ascent on the dual of the objective.

At the optimum the weights are a function of the residuals r (expected minus observed labels):

    w = shrink(-sum over tokens of x r, l1) / l2

So store r for every token, starting from zero, and keep w at that target. Each visit to a
sequence moves its stored r towards the residuals under the current w, by the share that
maximises a quadratic model of the dual. Rare attributes, which make L-BFGS slow, settle at once.

An attribute that fires on many tokens of a batch would be corrected by all of them together and
overshoot. Its weights therefore trail their target, at a pace that falls with its frequency.

The method needs a firm L2 penalty. Where that is weak, a pull towards a centre makes up the
difference, and the centre follows the weights (the proximal point method).
"""

import math
import os
from collections.abc import Iterator

import numpy as np

from _crfc import indexing
from _crfc.kernels import Rule
from _crfc.residuals import Output
from crfc._arrays import Floats
from crfc.training.problem import Part, Problem
from crfc.training.progress import Progress

P = lambda k, v: float(os.environ.get(k, v))
MAX_EPOCHS = 100
MAX_STORED_EDGES = 1 << 29  # floats


def pace_of(part: Part, batches: int) -> Floats:
    """The share of its target's move that each row takes at once."""
    pace: Floats = (1 + part.parameters.energy / np.float32(batches * P("N0", 6))) ** -P("EX", 1)
    return np.maximum(pace, np.float32(P("FLOOR", 0.02)))


def warm_start(
    problem: Problem, weights: Floats, ridge: Floats, l1: float, l2: float, tolerance: float
) -> Iterator[Progress]:
    """Bring `weights` near the optimum in place, for as long as that goes quickly."""
    sizes = [int(part.transposed.starts[-1]) * part.parameters.layout.width for part in problem.parts]
    if sizes[1] > MAX_STORED_EDGES:
        return
    strength = max(l2, P("K0", 0.5) + P("K1", 1.5) * l1)
    sums = problem.zeros()
    norms = np.full(problem.tokens, 1 / strength, np.float32)
    updaters = []
    for part, size in zip(problem.parts, sizes, strict=True):
        row_ridge, pace = strength / part.parameters.copies, pace_of(part, len(problem.batches))
        stored = np.zeros(size, np.float32)
        updaters.append(part.updater(Rule.DUAL, sums, ridge=row_ridge, pace=pace, l1=l1, stored=stored))
        if part.is_state or not problem.data.features.constant_edges:
            indexing.token_norms(part.parameters.lists, problem.batches.offsets, pace / row_ridge, norms)
    if strength > l2:
        pull = problem.per_weight(lambda rows: (strength - l2) / rows.copies)
        centre = problem.zeros()

    damping, objectives, gaps, moving = P("C", 1), [], [], False
    for epoch in range(MAX_EPOCHS):
        loss, divergence = problem.run(
            weights, updaters, Output.DUAL_STEP, epoch=epoch, norms=norms, damping=damping * (1 + P("AN", 0) / (epoch + 1) ** 2)
        )
        objective, gap = loss + problem.penalty(weights, ridge, l1), divergence / 2
        if not math.isfinite(objective):
            weights[:] = 0
            return
        yield Progress("warm start", weights, objective)
        if os.environ.get("V"): print(epoch, objective, gap, damping)
        if epoch >= 2 and gap > gaps[-1] and not (moving and gap < 0.1 * objective):
            damping *= P("BACK", 1.3)
        objectives.append(objective)
        gaps.append(gap)
        drift = 0.0
        if strength > l2:
            drift = math.inf if not moving else 3 * abs(objectives[-2] - objective)
            moving = moving or gap < P("MV", 0.1) * objective
            if moving:
                centre -= weights
                centre *= pull
                sums -= centre
                centre[:] = weights
        if gap + drift < P("ST", 0.5) * tolerance * objective:
            return
        if epoch >= 15 and min(gaps[-5:]) > 0.7 * min(gaps[-10:-5]) and gap > drift:
            return
