"""Drives a trainer: the history, the callback, early stopping, divergence and Ctrl-C."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from crfc._arrays import Floats
from crfc.errors import Error
from crfc.model.model import Model
from crfc.model.weights import MAX_WEIGHT
from crfc.training.objective.export import export
from crfc.training.objective.objective import Objective
from crfc.training.objective.penalty import Penalty
from crfc.training.objective.scales import scale_notes
from crfc.training.progress import Progress, Step, Training
from crfc.training.trainers.base import Trainer
from crfc.training.transfer import Transfer

Callback = Callable[[Step], object]


def asks_to_stop(result: object) -> bool:
    """Only a truth value counts, of Python or of an array library. `file.write` returns a count."""
    return result is True or ("bool" in str(getattr(result, "dtype", "")).lower() and bool(result))


@dataclass(frozen=True)
class Monitor:
    """The dev scorer and callback that run after each pass, and can stop training."""

    score: Callable[[Model], float] | None = None  # on the dev set
    callback: Callback | None = None
    search_tolerance: float = 0  # stop at any stage that estimates its relative gap below this
    started: float = field(default_factory=time.perf_counter)
    place: tuple[int, int] = (0, 1)  # the layer, and how many there are

    def seconds(self) -> float:
        return time.perf_counter() - self.started


class TrainingLoop:
    """One minimisation. After `train`, even an interrupted one, `result` has the best model."""

    def __init__(
        self,
        objective: Objective,
        trainer: Trainer,
        penalties: tuple[float, float] | None = None,
        transfer: Transfer | None = None,
        monitor: Monitor | None = None,
    ) -> None:
        """With the dataset's own penalties, unless (l1, l2) are given."""
        self.objective, self.transfer, self.monitor = objective, transfer, monitor or Monitor()
        self.l1, self.l2 = penalties or (objective.data.l1, objective.data.l2)
        self.penalty = Penalty(objective, self.l1, self.l2)
        self.trainer = trainer
        self.history: list[Step] = []
        self.stop_reason = "interrupted"
        self.best: Progress | None = None
        self._best_step: Step | None = None

    def train(self, weights: Floats | None = None) -> None:
        objective, transfer = self.objective, self.transfer
        if weights is None:
            weights = transfer.start() if transfer else objective.zeros()
        resumed = bool(transfer and not transfer.is_update)
        for progress in self.trainer.run(objective, self.penalty, weights, resumed=resumed):
            if reason := self._reason_to_stop(progress, self._record(progress)):
                self.stop_reason = reason
                break
        if not self.monitor.search_tolerance:  # no further trial will resume from it
            objective.left_over = None

    def _record(self, progress: Progress) -> Step:
        monitor, passes = self.monitor, len(self.history) + 1
        value = progress.objective * self.objective.unit
        if not math.isfinite(value):
            raise self._diverged(f"the objective is {value} after {passes} passes")
        score = monitor.score(self.model(progress.weights)) if monitor.score else None
        done = self._done(progress)
        step = Step(passes, progress.stage, value, monitor.seconds(), done, score, monitor.place[0])
        self.history.append(step)
        if score is None:
            self.best, self._best_step = progress, step
        elif self._best_step is None or score >= (self._best_step.dev_score or 0):
            self.best, self._best_step = progress._replace(weights=progress.weights.copy()), step
        return step

    def _reason_to_stop(self, progress: Progress, step: Step) -> str | None:
        assert self._best_step
        settings, monitor = self.objective.settings, self.monitor
        patience = settings.patience or settings.traits.patience
        if monitor.callback and asks_to_stop(monitor.callback(step)):
            return "callback"
        if progress.stop_reason:
            return progress.stop_reason
        if self.penalty.is_scaled and np.abs(progress.weights).max() > MAX_WEIGHT / 16:
            return "precision limit"  # tiny features need larger weights than a model can hold
        if progress.gap < monitor.search_tolerance * progress.objective:
            return "close enough"
        if step.passes - self._best_step.passes >= patience:
            return "early stopping"
        return "pass limit" if step.passes >= settings.pass_limit else None

    def result(self) -> tuple[Model, Training]:
        assert self.best and self._best_step
        objective, weights, value = self.objective, self.best.weights, self.best.objective
        if not (
            self.best.is_exact or self.monitor.search_tolerance or self.stop_reason == "interrupted"
        ):
            value = objective.loss(weights) + self.penalty(weights)
            if self.trainer.may_end_worse_than_chance:
                start = objective.loss(objective.zeros()) if self.transfer else 0
                start = max(start, math.log(objective.labels) * objective.weighted_tokens)
                if not value <= 2 * start + 1:
                    raise self._diverged(f"the objective rose from {start:,.0f} to {value:,.0f}")
        curve = tuple((step.objective, step.dev_score) for step in self.history)
        model = replace(self.model(weights), history=curve)
        return model, Training(
            objective=value * objective.unit,
            evaluations=len(self.history),
            weights=objective.weight_count,
            seconds=self.monitor.seconds(),
            stop_reason=self.stop_reason,
            pairs=objective.pairs,
            best_pass=self._best_step.passes,
            dev_score=self._best_step.dev_score,
            collision_rate=objective.data.collision_rate,
            repaired_labels=objective.data.layer_data.targets.repaired,
            preset=model.preset,
            l1=self.l1,
            l2=self.l2,
            notes=objective.data.notes
            + scale_notes(objective.state.parameters.scales, self.l2 / objective.unit),
            history=self.history,
        )

    def model(self, weights: Floats) -> Model:
        limit = MAX_WEIGHT if self.penalty.is_scaled else MAX_WEIGHT / 1e4
        if not -limit <= weights.min() <= weights.max() <= limit:
            raise self._diverged("the weights have grown without bound")
        model = export(self.objective, weights)
        temperature = self.objective.data.layer_data.spec.temperature_at(self.l2)
        if self.transfer:
            model, temperature = self.transfer.completed(model), self.transfer.temperature
        return replace(model, layers=(model.layers[0].at_temperature(temperature),))

    def _done(self, progress: Progress) -> float:
        """The gap shrinks about geometrically, so its logarithm tells how far training has come."""
        settings, tolerance = self.objective.settings, self.objective.tolerance
        gap = min(max(progress.gap / max(progress.objective, 1e-9), 1e-9), 1)
        by_gap = min(math.log(gap) / math.log(min(max(tolerance, 1e-9), 0.5)), 1) * 0.95
        by_passes = (len(self.history) + 1) / settings.pass_limit
        layer, layers = self.monitor.place
        done = (layer + max(by_gap, by_passes)) / layers
        return max(done, self.history[-1].done if self.history else 0)

    def _diverged(self, symptom: str) -> Error:
        return Error(f"training diverged: {symptom}; {self.trainer.remedy}")
