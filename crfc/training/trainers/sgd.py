"""Stochastic gradient descent, and the mini-batches and averages of all online trainers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Literal

import numpy as np

from _crfc.kernels import Rule
from crfc._arrays import Floats
from crfc._options import option
from crfc._parallel import Threads
from crfc.training.data.dataset import Dataset
from crfc.training.objective.objective import Objective
from crfc.training.objective.penalty import Penalty
from crfc.training.objective.scales import without_extremes
from crfc.training.progress import Progress
from crfc.training.settings import Settings, Traits
from crfc.training.trainers.base import Trainer

DEFAULT_RATE = {"adagrad": 0.3, "momentum": 0.01}
FIRST_CHECK, CHECK_GROWTH = 10, 1.3  # passes
ONLINE = Traits(vectors_per_weight=5, ordinary_size=16, max_passes=20)


@dataclass(frozen=True, kw_only=True)
class Online(Trainer):
    """Moves the weights after each mini-batch."""

    batch_size: int | None = option(
        None, "sequences per mini-batch, on average (default: for sgd 32, else 1)", low=1
    )
    default_batch_size = 1

    @property
    def has_fixed_steps(self) -> bool:
        """Whether a step is as large as its sequence's weight, however far that overshoots."""
        return False

    def objective(self, data: Dataset, settings: Settings, threads: Threads) -> Objective:
        if self.has_fixed_steps:
            data = replace(data, weights=without_extremes(data.weights))
        size = self.batch_size or self.default_batch_size
        tokens = 1 if size == 1 else min(size, len(data.lengths)) * data.lengths.mean()
        return Objective(data, settings, threads, batch_tokens=tokens)


@dataclass(frozen=True, kw_only=True)
class Averaged(Online):
    average: bool = option(True, "return an average of the weights over time")


@dataclass(frozen=True, kw_only=True)
class SGD(Averaged):
    """A batch updates only the attributes in it, and charges each its share of the penalty."""

    update: Literal["adagrad", "momentum"] = option("adagrad", "the update rule")
    learning_rate: float | None = option(
        None, "the step size (default: 0.3; for momentum 0.01)", low=1e-12, high=1e12
    )
    momentum: float = option(0.9, "the velocity's decay", high=0.9999, needs=("update", "momentum"))
    decay: float = option(1.0, "multiplies the learning rate at intervals", low=1e-6, high=1)
    decay_every: int = option(1, "that interval, in passes", low=1, needs=("decay",))
    clip: float | None = option(None, "the largest norm of a gradient", low=1e-12, high=1e30)
    default_batch_size = 32
    remedy = "lower learning_rate, or set clip"
    may_end_worse_than_chance = True

    @property
    def has_fixed_steps(self) -> bool:
        return self.update == "momentum" and self.clip is None

    @property
    def traits(self) -> Traits:
        return replace(ONLINE, measures_steps=self.clip is not None)

    def run(
        self, objective: Objective, penalty: Penalty, weights: Floats, *, resumed: bool
    ) -> Iterator[Progress]:
        first_rate = self.learning_rate or DEFAULT_RATE[self.update]
        tolerance = objective.tolerance
        rule = Rule.ADAGRAD if self.update == "adagrad" else Rule.MOMENTUM
        sums = objective.zeros()
        moments, average = (
            (objective.zeros(), objective.zeros()) if self.average else (None, weights)
        )
        # A row for m attributes must move as far as the m would together. A step is in proportion
        # to 1 / scale with AdaGrad, and to 1 / scale^2 with momentum.
        power = 1 if rule == Rule.ADAGRAD else 0.5
        per_row: list[dict[str, Any]] = [
            {
                "ridge": penalty.of_rows(block),
                "scales": penalty.scales_or_ones(block) / block.parameters.copies**power,
                "pace": 1
                / np.maximum(block.transposed.occurrences(block.parameters.layout.rows), 1),
            }
            for block in objective.blocks
        ]
        checked, exact, gap = 0, math.inf, math.inf
        decoder = objective.decoder(weights)
        for epoch in count():
            rate = first_rate * self.decay ** (epoch // self.decay_every)
            updaters = [
                block.updater(
                    rule, sums, moments, l1=penalty.l1, rate=rate, momentum=self.momentum, **rows
                )
                for block, rows in zip(objective.blocks, per_row, strict=True)
            ]
            loss, _ = objective.run(decoder, updaters, epoch=epoch, clip=self.clip or math.inf)
            if moments is not None:
                steps = (epoch + 1) * len(objective.batches)
                take_average(weights, moments, steps * (steps + 1), penalty.l1, average)
            value, passes = loss + penalty(weights), epoch + 1
            if tolerance and passes >= max(FIRST_CHECK, CHECK_GROWTH * checked):
                # That sum is noisy, but the average's excess over the optimum falls as 1 / passes.
                before, exact = exact, objective.loss(average) + penalty(average)
                gap = abs(before - exact) * checked / (passes - checked) if checked else math.inf
                checked = passes
            reason = "no more progress" if gap <= tolerance * exact < math.inf else None
            yield Progress("SGD", average, value, gap, reason, is_exact=False)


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
