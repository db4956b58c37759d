"""The perceptron, passive-aggressive and AROW rules, which take a batch as one long sequence.

With g the features of the best path less those of the gold one, and v the weights' variances,

    w -= min(loss / (sum(v g^2) + softness), limit) v g

The perceptron does not measure g, so its steps are all at the limit. Only AROW's v changes:
1 / v grows by g^2 / gamma.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from _crfc.kernels import Rule
from _crfc.training.residuals import Output
from crfc._arrays import Floats
from crfc._options import option
from crfc.training.objective.objective import Objective
from crfc.training.objective.penalty import Penalty
from crfc.training.progress import Progress
from crfc.training.settings import Traits
from crfc.training.trainers.sgd import ONLINE, Averaged, Online, take_average

MARGIN_POWERS = {"one": 0, "root": 0.5, "count": 1}
LONGEST_STEP = 1e12  # finite, because two paths may have the same features


class Correction(NamedTuple):
    """The constants of the rule above."""

    name: str
    margin_power: float  # of the count of wrong labels; if negative, that count is the loss
    limit: float = LONGEST_STEP
    softness: float = 0
    variance: float = 1
    confidence: float = 0  # the growth of variance / v, per g^2


@dataclass(frozen=True, kw_only=True)
class MistakeDriven(Online):
    @abstractmethod
    def correction(self) -> Correction: ...

    @property
    def traits(self) -> Traits:
        return replace(
            ONLINE,
            takes_l1=False,
            takes_l2=False,
            probabilistic=False,
            measures_steps=self.correction().margin_power >= 0,
            tolerance=0,
        )

    def run(
        self, objective: Objective, penalty: Penalty, weights: Floats, *, resumed: bool
    ) -> Iterator[Progress]:
        rule, averaging = self.correction(), isinstance(self, Averaged) and self.average
        sums, decoder = objective.zeros(), objective.decoder(weights)
        moments, average = (objective.zeros(), objective.zeros()) if averaging else (None, weights)
        updaters = [
            block.updater(
                Rule.CORRECTION,
                sums,
                moments,
                pace=block.parameters.copies * np.float32(rule.variance),
                scales=penalty.scales(block),
                rate=rule.limit,
                softness=rule.softness,
                confidence=rule.confidence,
            )
            for block in objective.blocks
        ]
        enough = objective.tolerance * len(objective.order) / objective.unit
        for epoch in count():
            loss, _ = objective.run(
                decoder, updaters, Output.MISTAKES, epoch=epoch, margin_power=rule.margin_power
            )
            if moments is not None:
                take_average(weights, moments, (epoch + 1) * len(objective.batches), 0, average)
            is_done = loss < enough or not (loss or averaging)
            yield Progress(rule.name, average, loss, stop_reason="converged" if is_done else None)


@dataclass(frozen=True, kw_only=True)
class Perceptron(MistakeDriven, Averaged):
    @property
    def has_fixed_steps(self) -> bool:
        return True

    def correction(self) -> Correction:
        return Correction("perceptron", -1, limit=1)


@dataclass(frozen=True, kw_only=True)
class PassiveAggressive(MistakeDriven, Averaged):
    margin: Literal["one", "root", "count"] = option(
        "root", "the gold path's lead, from the count of wrong labels"
    )
    slack: Literal["none", "linear", "squared"] = option("linear", "PA, PA-I or PA-II")
    aggressiveness: float = option(1.0, "the price C of slack", low=1e-12, high=1e12)

    def correction(self) -> Correction:
        return Correction(
            "pa",
            MARGIN_POWERS[self.margin],
            limit=self.aggressiveness if self.slack == "linear" else LONGEST_STEP,
            softness=0.5 / self.aggressiveness if self.slack == "squared" else 0,
        )


@dataclass(frozen=True, kw_only=True)
class AROW(MistakeDriven):
    variance: float = option(1.0, "of each weight at the start", low=1e-12, high=1e12)
    gamma: float = option(1.0, "larger values make smaller steps", low=1e-12, high=1e12)

    def correction(self) -> Correction:
        confidence = self.variance / self.gamma
        return Correction("arow", 1, LONGEST_STEP, self.gamma, self.variance, confidence)
