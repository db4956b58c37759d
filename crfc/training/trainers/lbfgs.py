"""Preconditioned L-BFGS, which with an L1 penalty is OWL-QN.

The two-loop recursion runs on inner products, so the long vectors are read only twice an
iteration: once to measure those products, and once to take the step.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from _crfc.kernels import Rule
from _crfc.training.residuals import Output
from _crfc.training.vector import QuasiNewton
from crfc._arrays import Doubles, Floats
from crfc.training.objective.objective import Objective
from crfc.training.objective.penalty import Penalty
from crfc.training.progress import Progress
from crfc.training.settings import Traits
from crfc.training.trainers.base import Trainer, levelled_off, remaining_decrease
from crfc.training.trainers.dual import dual_ascent, firm_strength

MEMORY = 5
# The full inverse diagonal would slow the directions in which overlapping attributes cancel.
PRECONDITIONER_POWER = -0.6
SUFFICIENT_DECREASE = 1e-4
MAX_TRIALS = 12
NEGLIGIBLE_LOSS = 0.005  # per token, times the tolerance
L1_CAUTION = 2  # progress comes in bursts, as weights leave or reach zero


class History:
    """The inner products of the remembered steps s and gradient changes y, by slot."""

    def __init__(self) -> None:
        self.order: list[int] = []  # the usable slots, oldest first
        self.recorded = 0
        self.sy, self.yy = np.zeros((MEMORY, MEMORY)), np.zeros((MEMORY, MEMORY))

    def next_slot(self) -> int:
        slot = self.recorded % MEMORY
        self.recorded += 1
        self.order = [other for other in self.order if other != slot]
        return slot

    @property
    def slots(self) -> int:
        return min(self.recorded, MEMORY)

    def add(self, slot: int, products: Doubles) -> None:
        self.sy[: self.slots, slot] = products[:, 2]
        self.yy[: self.slots, slot] = self.yy[slot, : self.slots] = products[:, 3]
        if self.sy[slot, slot] > 0 and self.yy[slot, slot] > 0:
            self.order.append(slot)

    def direction(self, products: Doubles, first_scale: float) -> Doubles:
        """The coefficients of Dg, and of each slot's s and Dy, in the quasi-Newton step."""
        order, sy, yy = self.order, self.sy, self.yy
        scale = sy[order[-1], order[-1]] / yy[order[-1], order[-1]] if order else first_scale
        alpha, gain = np.zeros(MEMORY), np.zeros(MEMORY)
        for i in reversed(order):
            alpha[i] = (products[i, 0] - (alpha * sy[i]).sum()) / sy[i, i]
        for i in order:
            y_times_step = (
                scale * (products[i, 1] - (alpha * yy[i]).sum()) + (gain * sy[:, i]).sum()
            )
            gain[i] = alpha[i] - y_times_step / sy[i, i]
        return np.append(-scale, np.column_stack([-gain, scale * alpha])[: self.slots])


@dataclass(frozen=True, kw_only=True)
class LBFGS(Trainer):
    """Dual ascent for as long as that is quick, then L-BFGS."""

    @property
    def traits(self) -> Traits:
        return Traits(takes_preset_tolerance=True)

    def run(
        self, objective: Objective, penalty: Penalty, weights: Floats, *, resumed: bool
    ) -> Iterator[Progress]:
        is_near, tolerance = False, objective.tolerance
        if resumed:  # an earlier model may be too near the optimum for dual ascent to help
            value, gradient = steepest_slope(objective, penalty, weights)
            yield Progress("L-BFGS", weights, value)
            squared_norm = np.einsum("i,i", gradient, gradient)
            is_near = bool(squared_norm / firm_strength(penalty) < value / 10)
            del gradient
        if not is_near and (pieces := objective.in_pieces()):
            for progress in dual_ascent(pieces, penalty, weights, tolerance):
                yield progress._replace(gap=math.inf, stop_reason=None, is_exact=False)
                if progress.stop_reason:
                    break
            del pieces
        elif not is_near:
            yield from dual_ascent(objective, penalty, weights, tolerance)
        objective.require_room(self.traits.vectors_per_weight)
        yield from minimise(objective, penalty, weights, tolerance)


def steepest_slope(objective: Objective, penalty: Penalty, weights: Floats) -> tuple[float, Floats]:
    """The objective's value, and its subgradient that is nearest to zero."""
    gradient = objective.zeros()
    value = penalty(weights, gradient) + objective.accumulate(weights, gradient)
    if l1 := penalty.l1:
        gradient += np.where(weights, np.sign(weights) * l1, -gradient.clip(-l1, l1))
    return value, gradient


def relative_gap(objective: Objective, penalty: Penalty, weights: Floats) -> float:
    """Roughly, the share of the objective that is left to gain, by a diagonal Newton step."""
    value, gradient = steepest_slope(objective, penalty, weights)
    inverse, _ = preconditioner(objective, penalty, weights, -1)
    return float(np.einsum("i,i", gradient * inverse, gradient)) / 2 / max(value, 1e-30)


def preconditioner(
    objective: Objective, penalty: Penalty, weights: Floats, power: float
) -> tuple[Floats, float]:
    """A power of the Hessian's estimated diagonal, and the loss, which the same pass gives."""
    diagonal, ridge = objective.zeros(), penalty.ridge
    updaters = [
        block.squared(penalty.scales(block)).updater(Rule.ACCUMULATE, diagonal)
        for block in objective.blocks
    ]
    loss, _ = objective.run(objective.decoder(weights), updaters, Output.MAGNITUDE)
    floor = np.float32(
        max(0, 0.1 - penalty.l2)
    )  # without a penalty, rare weights have no curvature

    def invert(curvature: Floats, ridge: Floats) -> None:
        curvature += ridge
        curvature += floor
        np.power(curvature, power, out=curvature)

    if not penalty.is_scaled:
        objective.sweeps.in_cache(invert, diagonal, ridge)
        return diagonal, loss
    squares = objective.per_weight(lambda block: np.square(penalty.scales_or_ones(block)))
    objective.sweeps.in_cache(invert, diagonal, np.divide(ridge, squares))
    diagonal /= squares
    return diagonal, loss


def minimise(
    objective: Objective, penalty: Penalty, weights: Floats, tolerance: float
) -> Iterator[Progress]:
    l1, l2, ridge = penalty.l1, penalty.l2, penalty.ridge
    scale, loss = preconditioner(objective, penalty, weights, PRECONDITIONER_POWER)
    yield Progress("L-BFGS", weights, loss + penalty(weights))
    point, trial = (weights, objective.zeros()), (objective.zeros(), objective.zeros())
    value = penalty(weights, point[1]) + objective.accumulate(*point)
    memory = np.empty((MEMORY, 2, objective.size), np.uint16)
    history, values, slot = History(), [value], -1
    # Without a penalty the objective may fall towards zero, and never come within a share of it.
    negligible = 0 if l1 or l2 else tolerance * NEGLIGIBLE_LOSS * objective.weighted_tokens

    while True:
        state = QuasiNewton(point, trial, scale, ridge, l1, memory)
        sums = objective.sweeps.total(
            partial(state.measure, history.slots, slot), 2 + 4 * history.slots
        )
        products = sums[2:].reshape(-1, 4)
        if slot >= 0:
            history.add(slot, products)
        # With an L2 penalty, g.(g / l2) / 2 is a proven bound on the distance to the optimum.
        bound = float(sums[1]) / 2 if l2 else math.inf
        distance = min(remaining_decrease(values, penalty) * (L1_CAUTION if l1 else 1), bound)
        allowed = tolerance * (value - distance)
        reason = levelled_off(penalty) if distance <= allowed else None
        if bound <= allowed or sums[0] == 0 or value < negligible:
            reason = "converged"
        yield Progress("L-BFGS", point[0], value, distance, reason)

        # The first step has no curvature to go by, and aims at a small decrease.
        mix = history.direction(products, min(0.02, 0.1 * value / sums[0]))
        for _ in range(MAX_TRIALS):
            slope, trial_penalty = objective.sweeps.total(
                partial(state.advance, mix.astype(np.float32)), 2
            )
            rise = math.inf
            if slope < 0:
                rise = float(trial_penalty) + objective.accumulate(*trial) - value
                if rise <= SUFFICIENT_DECREASE * slope:
                    break
                yield Progress("L-BFGS", point[0], value)
            # The minimum of the parabola through what is known, within limits.
            mix *= np.clip(slope / (2 * (slope - rise)), 0.1, 0.5) if math.isfinite(rise) else 0.1
        else:
            if not history.order:
                yield Progress("L-BFGS", point[0], value, 0, "precision limit")
            history, slot = History(), -1
            continue
        point, trial, slot = trial, point, history.next_slot()
        value += rise
        values.append(value)
