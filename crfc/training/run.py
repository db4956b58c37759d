"""Superseded by `loop` and `trainers`."""

from crfc._parallel import Threads
from crfc.training.data.dataset import Dataset
from crfc.training.loop import Monitor as Watch
from crfc.training.loop import TrainingLoop
from crfc.training.objective.objective import Objective
from crfc.training.settings import Settings

__all__ = ["Run", "Watch", "make_problem"]


class Run(TrainingLoop):
    def __init__(self, objective: Objective, watch: Watch) -> None:
        super().__init__(objective, objective.settings.trainer, monitor=watch)


def make_problem(data: Dataset, settings: Settings, threads: Threads) -> Objective:
    objective: Objective = settings.trainer.objective(data, settings, threads)
    return objective
