"""l1 * sum|w| + l2 / 2 * sum(w^2), in terms of an objective's merged weights."""

from functools import partial

import numpy as np

from _crfc.training import vector
from crfc._arrays import Floats
from crfc.training.objective.objective import Objective, WeightBlock
from crfc.training.objective.scales import TINY, is_ill_conditioned, power_of_two


class Penalty:
    def __init__(self, objective: Objective, l1: float, l2: float) -> None:
        self.l1, self.l2 = l1 / objective.unit, l2 / objective.unit
        self._sweeps = objective.sweeps
        self.ridge = objective.per_weight(self.of_rows)
        for block in objective.blocks:
            if block.stiffness is not None:
                self.ridge[block.span] += block.stiffness
        self.is_scaled = any(self.scales(block) is not None for block in objective.blocks)
        self.is_ill_conditioned = any(
            is_ill_conditioned(block.parameters.lists, self.scales(block))
            for block in objective.blocks
        )

    def of_rows(self, block: WeightBlock) -> Floats:
        """The strength of the L2 penalty on each row."""
        return np.float32(self.l2) / block.parameters.copies

    def scales(self, block: WeightBlock) -> Floats | None:
        """The rows' scales, if any is not 1. Tiny features need one only under a weak penalty."""
        scales = block.parameters.scales
        if scales is not None and self.l2:
            least = np.float32(power_of_two(np.sqrt(self.l2)) if self.l2 < TINY**2 else 1)
            scales = np.maximum(scales, least)
        return None if scales is None or (scales == 1).all() else scales

    def scales_or_ones(self, block: WeightBlock) -> Floats:
        scales = self.scales(block)
        return np.ones_like(block.parameters.copies) if scales is None else scales

    def __call__(self, weights: Floats, gradient: Floats | None = None) -> float:
        """Its value. A given `gradient` is set to that of its L2 part."""
        penalise = partial(vector.penalise, weights, self.ridge, self.l1, gradient)
        return float(self._sweeps.total(penalise, 1)[0])
