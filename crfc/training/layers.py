"""Trains a plan's layers one after another, and makes one model of them."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from crfc._arrays import Floats
from crfc._parallel import Threads
from crfc.model.model import Model
from crfc.model.stacking import stacked
from crfc.training.objective.problem import Problem
from crfc.training.plan import Plan
from crfc.training.progress import Step, Training
from crfc.training.run import Callback, Run, Watch, make_problem


@dataclass
class Layers:
    """A Run for each layer. Even after an interruption, `model` has the layers so far."""

    plan: Plan
    score: Callable[[Model], float] | None = None
    callback: Callback | None = None
    enough: float = 0
    started: float = field(default_factory=time.perf_counter)
    models: list[Model] = field(default_factory=list)
    records: list[Training] = field(default_factory=list)
    weights: list[Floats] = field(default_factory=list)

    def train(
        self,
        problems: Iterable[Problem],
        penalties: tuple[float, float] | None = None,
        starts: Sequence[Floats] = (),
    ) -> None:
        """With the datasets' own penalties, unless (l1, l2) are given."""
        init, score = self.plan.extraction.init, self.score
        for number, problem in enumerate(problems):
            judge = (lambda newest: score(self.model(newest))) if score else None
            place = number, len(self.plan.recipes)
            watch = Watch(judge, self.callback, self.enough, self.started, place)
            old = init.alone(number) if init and number < len(init.layers) else None
            run = Run(problem, penalties, old, watch)
            try:
                run.train(starts[number] if starts else None)
            except KeyboardInterrupt:
                if run.best:
                    self._keep(run)
                raise
            self._keep(run)
            del run, problem  # before the next is built

    def _keep(self, run: Run) -> None:
        assert run.best
        model, record = run.result()
        self.models.append(model)
        self.records.append(record)
        self.weights.append(run.best.weights)

    def model(self, *more: Model) -> Model:
        return stacked([*self.models, *more], self.plan.stacking)

    def result(self) -> tuple[Model, Training]:
        model, records = self.model(), self.records
        history: list[Step] = [step for record in records for step in record.history]
        reasons = [record.stop_reason for record in records]
        reasons += ["interrupted"] * (len(self.plan.recipes) - len(records))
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


def problems_of(plan: Plan, weights: Floats, threads: Threads) -> Iterator[Problem]:
    return (
        make_problem(data, plan.extraction.settings, threads) for data in plan.datasets(weights)
    )
