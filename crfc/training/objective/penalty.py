"""l1 * sum|w| + l2 / 2 * sum(w^2), in terms of a problem's merged weights."""

from functools import partial

import numpy as np

from _crfc.training import vector
from crfc._arrays import Floats
from crfc.training.objective.objective import Objective, WeightBlock


class Penalty:
    def __init__(self, objective: Objective, l1: float, l2: float) -> None:
        self.l1, self.l2, self._sweeps = l1, l2, objective.sweeps
        self.ridge = objective.per_weight(self.of_rows)

    def of_rows(self, block: WeightBlock) -> Floats:
        """The strength of the L2 penalty on each row."""
        return np.float32(self.l2) / block.parameters.copies

    def __call__(self, weights: Floats, gradient: Floats | None = None) -> float:
        """Its value. A given `gradient` is set to that of its L2 part."""
        penalise = partial(vector.penalise, weights, self.ridge, self.l1, gradient)
        return float(self._sweeps.total(penalise, 1)[0])
