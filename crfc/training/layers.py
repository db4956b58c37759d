"""Trains the layers one after another, and makes one model of them."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from crfc._arrays import Floats
from crfc._parallel import Threads
from crfc.model.model import Model
from crfc.model.stacking import stacked
from crfc.training.assignment import LayerAssignment
from crfc.training.loop import Callback, Monitor, TrainingLoop
from crfc.training.objective.objective import Objective
from crfc.training.progress import Step, Training
from crfc.training.trainers.base import Trainer
from crfc.training.transfer import Transfer

# Scores settle long before the objective does: at about this share of it from the optimum.
CLOSE = 0.05


@dataclass
class Layers:
    """A training loop for each layer. Even after an interruption, `model` has the layers so far."""

    assignment: LayerAssignment
    trainer: Trainer
    score: Callable[[Model], float] | None = None
    callback: Callback | None = None
    search_tolerance: float = 0
    started: float = field(default_factory=time.perf_counter)
    models: list[Model] = field(default_factory=list)
    records: list[Training] = field(default_factory=list)
    weights: list[Floats] = field(default_factory=list)
    is_close: bool = False  # whether all layers are there, and near their optimum

    def train(
        self,
        objectives: Iterable[Objective],
        penalties: tuple[float, float] | None = None,
        starts: Sequence[Floats] = (),
    ) -> None:
        """With the datasets' own penalties, unless (l1, l2) are given."""
        init, score = self.assignment.extraction.init, self.score
        is_update = None
        numbers = count()  # `enumerate` would hold each objective until the next is built
        for objective in objectives:
            number = next(numbers)
            scorer = (lambda newest: score(self.model(newest))) if score else None
            place = number, len(self.assignment.by_layer)
            monitor = Monitor(scorer, self.callback, self.search_tolerance, self.started, place)
            transfer = None
            if init and number < len(init.layers):
                transfer = Transfer(init.alone(number), objective, is_update)
                is_update = transfer.is_update
            objective.release_inputs()
            run = TrainingLoop(objective, self.trainer, penalties, transfer, monitor)
            try:
                run.train(starts[number] if starts else None)
                self._keep(run)
            except KeyboardInterrupt:
                if run.best and len(self.models) == number:
                    self._keep(run)
                raise
            del run, transfer, objective  # before the next is built

    def _keep(self, run: TrainingLoop) -> None:
        assert run.best
        model, record = run.result()
        is_close = record.stop_reason != "interrupted" or run.best.gap < CLOSE * run.best.objective
        self.is_close = is_close and len(self.models) + 1 == len(self.assignment.by_layer)
        self.records.append(record)
        self.weights.append(run.best.weights)
        self.models.append(model)

    def model(self, *more: Model) -> Model:
        model = stacked([*self.models, *more], self.assignment.stacking)
        init = self.assignment.extraction.init
        return replace(model, rescorer=init.rescorer) if init and model.can_rescore else model

    def result(self) -> tuple[Model, Training]:
        model, records = self.model(), self.records
        history: list[Step] = [step for record in records for step in record.history]
        reasons = [record.stop_reason for record in records]
        reasons += ["interrupted"] * (len(self.assignment.by_layer) - len(records))
        return model, replace(
            records[-1],
            objective=sum(record.objective for record in records),
            evaluations=len(history),
            weights=sum(record.weights for record in records),
            seconds=time.perf_counter() - self.started,
            stop_reason=", ".join(dict.fromkeys(reasons)),
            repaired_labels=sum(record.repaired_labels for record in records),
            layers=len(records),
            history=history,
        )


def objectives_of(
    assignment: LayerAssignment, trainer: Trainer, weights: Floats, threads: Threads
) -> Iterator[Objective]:
    build = partial(trainer.objective, settings=assignment.extraction.settings, threads=threads)
    return map(build, assignment.datasets(weights))  # a generator would hold each dataset too long
