"""What every trainer is, and what several of them share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from crfc._arrays import Floats
from crfc._parallel import Threads
from crfc.training.data.dataset import Dataset
from crfc.training.objective.objective import Objective
from crfc.training.objective.penalty import Penalty
from crfc.training.progress import Progress
from crfc.training.settings import Settings, Traits

# Features that need scales are almost without a penalty, so progress slows down more than usual.
SCALE_CAUTION = 4


@dataclass(frozen=True, kw_only=True)
class Trainer(ABC):
    """A way to minimise the objective. Its fields are the options that only it has."""

    remedy = "raise l2"  # if it diverges
    may_end_worse_than_chance = False  # because of its options, which counts as divergence

    @property
    def traits(self) -> Traits:
        return Traits()

    def objective(self, data: Dataset, settings: Settings, threads: Threads) -> Objective:
        """The data in the batches that this trainer needs."""
        return Objective(data, settings, threads)

    @abstractmethod
    def run(
        self, objective: Objective, penalty: Penalty, weights: Floats, *, resumed: bool
    ) -> Iterator[Progress]:
        """Move on from `weights`, an earlier model's if `resumed`, and yield after each pass."""


def remaining_decrease(values: list[float], penalty: Penalty) -> float:
    """Estimate the distance to the optimum from the progress of the last two stretches."""
    window = max(5, len(values) // 4)
    if len(values) <= 2 * window:
        return math.inf
    earlier = values[-2 * window - 1] - values[-window - 1]
    later = values[-window - 1] - values[-1]
    # A geometric series, with room for the slowing down that is usual.
    ratio = min(later / earlier, 0.9) if earlier > 0 else 0.9
    caution: float = SCALE_CAUTION ** (penalty.is_scaled + penalty.is_ill_conditioned)
    return later * max(2 * ratio / (1 - ratio), 4) * caution


def levelled_off(penalty: Penalty) -> str:
    """The reason for stopping on that estimate."""
    return "no more progress" if penalty.is_ill_conditioned else "converged"
