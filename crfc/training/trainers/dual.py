"""Mini-batch coordinate ascent on the dual of the objective.

At the optimum the weights are a function of the residuals r (expected minus observed labels):

    w = shrink(-sum over tokens of x r, l1) / l2

So store r for every token, starting from zero, and keep w at that target. Each visit to a
sequence moves its stored r towards the residuals under the current w, by the share that
maximises a quadratic model of the dual. Rare attributes, which make L-BFGS slow, settle at once.

An attribute that fires on many tokens of a batch would be corrected by all of them together and
overshoot. Its weights therefore trail their target, at a pace that falls with its frequency.

The method needs a firm L2 penalty. Where that is weak, a pull towards a centre makes up the
difference, and the centre follows the weights (the proximal point method).

Under L2 alone, the distance to the optimum is at most the duality gap. That is the divergence of
the model's distributions from those that r implies, plus the penalty on the weights' lag behind
their target. The divergence is an estimate, so the gap must fall to half of the tolerance. A rough
tolerance needs no such care, and is met here under any penalty with some L2. That saves the passes
of L-BFGS, and its history, which is most of the memory.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from _crfc.kernels import Rule
from _crfc.training import indexing
from _crfc.training.residuals import Output
from crfc._arrays import Floats
from crfc.training.objective.objective import ROUGH, Objective, WeightBlock
from crfc.training.objective.penalty import Penalty
from crfc.training.objective.schedule import windows_of
from crfc.training.progress import Progress

MAX_EPOCHS = 100
FOLLOWING, ROUGH_FOLLOWING = 0.1, 0.4  # the relative gap at which the centre starts to move
LEFTOVER = 0.03  # a weight this small, whose target is zero, is cleared at the end
UNPENALISED_EPOCHS = 5  # the pull then leads away from the optimum, so only a rough start helps
MAX_STORED_EDGES = 1 << 29  # floats; beyond this, L-BFGS starts cold
# These were chosen on chunking, NER, POS and segmentation. They affect only the speed.
PACE_POWER = -0.75
WINDOW = 100  # tokens
LEAST_EDGE_PACE = (0.01, 0.06)  # the more labels, the rarer each transition, and the quicker
MANY_LABELS = (40, 240)
FIRM_L2, FIRM_L2_PER_L1 = 0.5, 1.5
FIRST_PULL, PULL_DECAY = 4, 0.7
LIKE_PENALTY = 4  # times as strong, at most
MOST_UNEVEN = 1000  # sequence weights further apart make the gap's estimate too low
BACK_OFF, CROWDING = 1.3, 1.6
# Full steps would at first drive the targets of the trailing weights far past their optimum.
FIRST_DAMPING = {1: 16, 2: 4, 3: 2}


def pace_of(
    objective: Objective, block: WeightBlock, crowding: float, scales: Floats | None
) -> Floats:
    """The share of its target's move that each row takes at once.

    A row with a scale stays as it is, and is left to L-BFGS: it is almost without a penalty.
    """
    load = block.parameters.sum_of_squares * np.float32(crowding / (2 * len(objective.batches)))
    pace: Floats = (1 + load) ** np.float32(PACE_POWER)
    if scales is not None:
        pace[scales != 1] = 0
    least = np.interp(objective.labels, MANY_LABELS, LEAST_EDGE_PACE)
    return pace if block.is_state else np.maximum(pace, np.float32(least / crowding))


class Dual:
    """The stored residuals, and `sums`: minus their totals by attribute, plus the pull."""

    def __init__(self, objective: Objective, penalty: Penalty, weights: Floats) -> None:
        self.weights, self._decoder = weights, objective.decoder(weights)
        self.objective, self.penalty, self.strength = objective, penalty, firm_strength(penalty)
        # The residuals of a run with a like penalty are a far better start than zeros.
        strength, arrays = objective.left_over or (math.inf, [])
        self.is_resumed = strength <= LIKE_PENALTY * self.strength and bool(weights.any())
        if not self.is_resumed:
            sizes = objective.size, objective.size, *map(stored_size, objective.blocks)
            arrays = [np.zeros(size, np.float32) for size in sizes]
        self.sums, self.pull, *self.stored = arrays
        objective.left_over = self.strength, arrays
        self.crowding = 1.0
        self.slow_down(1)
        self.norms = np.ones(objective.tokens, np.float32)
        # Far apart, tokens are as unrelated as those of different sequences.
        windows = windows_of(objective.batches.offsets, WINDOW)
        for block, pace in zip(objective.blocks, self.paces, strict=True):
            if block.is_state or objective.batch.edge:
                gains = pace * block.parameters.copies
                indexing.token_norms(block.parameters.lists, windows, gains, self.norms)

    @cached_property
    def unit_ridge(self) -> Floats:
        return self.objective.per_weight(lambda block: np.float32(1) / block.parameters.copies)

    def slow_down(self, factor: float) -> None:
        """Frequent attributes that fire together overshoot as if each were more frequent."""
        self.crowding *= factor
        self.paces = [
            pace_of(self.objective, block, self.crowding, self.penalty.scales(block))
            for block in self.objective.blocks
        ]
        self._make_updaters()

    def recentre(self, strength: float) -> None:
        """Make the L2 penalty up to `strength` with a pull towards the present weights."""

        def move(sums: Floats, pull: Floats, centre: Floats, unit_ridge: Floats) -> None:
            sums -= pull
            np.multiply(centre, unit_ridge, out=pull)
            pull *= np.float32(strength - self.penalty.l2)
            sums += pull

        if max(strength, self.strength) > self.penalty.l2:
            self.objective.sweeps.in_cache(
                move, self.sums, self.pull, self.weights, self.unit_ridge
            )
        if strength != self.strength:
            self.strength = strength
            self._make_updaters()

    def _make_updaters(self) -> None:
        self._updaters = [
            block.updater(
                Rule.DUAL,
                self.sums,
                ridge=np.float32(self.strength) / block.parameters.copies,
                pace=pace,
                l1=self.penalty.l1,
                stored=stored,
            )
            for block, pace, stored in zip(
                self.objective.blocks, self.paces, self.stored, strict=True
            )
        ]

    def epoch(self, number: int, damping: float) -> tuple[float, float]:
        """Returns the objective, and the divergence in the problem with the pull added."""
        return self._run(Output.DUAL_STEP, epoch=number, damping=damping / self.strength)

    def measure(self) -> tuple[float, float]:
        """The same, but exact, because nothing moves."""
        return self._run(Output.LOSS)

    def _run(self, output: Output, **more: Any) -> tuple[float, float]:
        loss, divergence = self.objective.run(
            self._decoder, self._updaters, output, norms=self.norms, **more
        )
        return loss + self.penalty(self.weights), divergence / 2

    def clear_leftovers(self) -> None:
        """Weights only approach their target, so L1 alone would leave few of them at zero."""

        def clear(weights: Floats, sums: Floats) -> None:
            weights *= (np.abs(sums) > self.penalty.l1) | (np.abs(weights) > LEFTOVER)

        if self.penalty.l1:
            self.objective.sweeps.in_cache(clear, self.weights, self.sums)

    def lag(self) -> float:
        """The penalty on the distance from the weights to their target."""

        def twice(weights: Floats, sums: Floats, ridge: Floats) -> float:
            distance = weights - sums / ridge
            return float(np.einsum("i,i", distance * ridge, distance))

        return (
            self.objective.sweeps.in_cache(twice, self.weights, self.sums, self.penalty.ridge) / 2
        )


def firm_strength(penalty: Penalty) -> float:
    return max(penalty.l2, FIRM_L2 + FIRM_L2_PER_L1 * penalty.l1)


def stored_size(block: WeightBlock) -> int:
    return int(block.transposed.starts[-1]) * block.width


def dual_ascent(
    objective: Objective, penalty: Penalty, weights: Floats, tolerance: float
) -> Iterator[Progress]:
    """Bring `weights` near the optimum in place, for as long as that goes quickly."""
    if stored_size(objective.edge) > MAX_STORED_EDGES:
        return
    dual = Dual(objective, penalty, weights)
    firm, counted = dual.strength, objective.sequence_weights
    is_lopsided = counted.max() > MOST_UNEVEN * counted.min()
    # With partial labels, the dual is no bound.
    is_reliable = not (objective.data.gold.choices or is_lopsided or penalty.is_scaled)
    is_rough = is_reliable and tolerance >= ROUGH and penalty.l2 > 0
    # Given weights are held by a strong pull at first, while the stored residuals catch up.
    following = bool(weights.any())
    extra = FIRST_PULL * firm * following
    value, damping, gaps = math.inf, 1.0, [math.inf]
    for epoch in range(1, MAX_EPOCHS if penalty.l1 or penalty.l2 else UNPENALISED_EPOCHS):
        if following:
            dual.recentre(firm + extra)
        previous = value
        caution = 1 if dual.is_resumed else FIRST_DAMPING.get(epoch, 1)
        value, gap = dual.epoch(epoch, damping * caution)
        if not math.isfinite(value):
            weights[:] = 0
            break
        remaining, is_pulled = gap, dual.strength > penalty.l2
        if is_pulled:  # each move of the centre opens a new gap
            moves = 7 if dual.is_resumed else 3  # its small gap hides more of the way
            remaining += moves * abs(previous - value) if following else math.inf
        reason = None
        if is_rough and epoch > len(FIRST_DAMPING) and remaining < tolerance * value:
            dual.clear_leftovers()
            reason = "converged"
        yield Progress("warm start", weights, value, remaining, reason, is_exact=False)

        # Otherwise a rising gap means that the steps overshoot.
        if epoch > 2 and gap > gaps[-1] and not (is_pulled and following and gap < value / 2):
            damping *= BACK_OFF
        # Far from the optimum, slow progress means that frequent attributes swing to and fro.
        if epoch > 4 and gap > max(0.8 * gaps[-1], value / 200) and dual.crowding < 4:
            dual.slow_down(CROWDING)
        gaps.append(gap)
        following = following or gap < value * (ROUGH_FOLLOWING if is_rough else FOLLOWING)
        extra = extra * PULL_DECAY if extra > firm / 5 else 0
        stalled = epoch > 15 and min(gaps[-5:]) > 0.7 * min(gaps[-10:-5]) and 2 * gap > remaining
        may_finish = is_reliable and not (is_pulled or penalty.l1)
        allowed = tolerance * value / 2
        if may_finish and gap < 2 * allowed and gap + (lag := dual.lag()) < 2 * allowed:
            exact, gap = dual.measure()
            reason = "converged" if gap + lag < allowed else None
            if reason:
                objective.left_over = None
            yield Progress("warm start", weights, exact, gap + lag, reason)
        if stalled or remaining < allowed / (8 if may_finish else 1):
            break
    objective.left_over = None
