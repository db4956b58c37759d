"""The search for l1 and l2."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from crfc._arrays import Floats, Offsets
from crfc._parallel import Threads
from crfc.corpus.corpus import take
from crfc.errors import Error
from crfc.evaluation.testset import TestSet
from crfc.model.model import Model
from crfc.training.assignment import LayerAssignment
from crfc.training.layers import CLOSE, Layers, objectives_of
from crfc.training.loop import Callback
from crfc.training.objective.objective import Objective
from crfc.training.options import parse_options
from crfc.training.progress import Training
from crfc.training.trainers.base import Trainer

DEFAULT_L1 = (0.0, 0.03, 0.3)
DEFAULT_L2 = (0.03, 0.1, 0.3, 1.0, 3.0)
DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class Trial:
    """One pair of penalties. The figures are means over the folds."""

    l1: float
    l2: float
    score: float  # F1, which is accuracy if the labels are not entities
    passes: float
    seconds: float


def grid(l1: Any, l2: Any, options: Mapping[str, Any]) -> list[tuple[float, float]]:
    """Each (l1, l2), from firm to weak and back in l2, so that neighbours are close."""
    if l1 is None:
        l1 = DEFAULT_L1 if parse_options(options)[1].traits.takes_l1 else (0.0,)
    values = [
        given if np.ndim(given) else [given] for given in (l1, DEFAULT_L2 if l2 is None else l2)
    ]
    checked = [
        parse_options({**options, "l1": a, "l2": b})[0] for a in values[0] for b in values[1]
    ]
    if not (points := {(each.l1 or 0.0, each.l2 or 0.0) for each in checked}):
        raise Error("l1 and l2 need at least one value each")
    rank = {a: k for k, a in enumerate(sorted({a for a, _ in points}))}
    return sorted(points, key=lambda p: (p[0], p[1] if rank[p[0]] % 2 else -p[1]))


@dataclass
class Search:
    """After an interruption of `run`, `so_far` has the best model that there is."""

    assignment: LayerAssignment
    trainer: Trainer
    weights: Floats  # of the sequences
    points: Sequence[tuple[float, float]]
    threads: Threads
    callback: Callback | None
    started: float = field(default_factory=time.perf_counter)
    trials: list[Trial] = field(default_factory=list)  # over the folds that are done
    _leader: tuple[Model, Training] | None = None  # the model of the best trial so far
    _layers: Layers | None = None  # in training now
    _is_final: bool = False

    def run(self, validation: TestSet | Offsets) -> tuple[Model, Training]:
        """The best trial's model, trained on all the data. Takes a dev set or the fold numbers."""
        starts: list[Floats] = []
        if isinstance(validation, TestSet):
            objectives = self._objectives(self.weights)
            for trial, layers, (model, record) in self._regularisation_path(objectives, validation):
                self.trials.append(trial)
                if self.best is trial:
                    starts = [each.copy() for each in layers.weights]
                    self._leader = model, replace(record, dev_score=trial.score)
        else:
            self._cross_validate(validation)
            objectives = self._objectives(self.weights)
        self._layers = Layers(self.assignment, self.trainer, None, self.callback, 0, self.started)
        self._is_final = True
        self._layers.train(objectives, (self.best.l1, self.best.l2), starts)
        model, training = self._layers.result()
        if isinstance(validation, TestSet):
            training = replace(training, dev_score=validation.f1(model))
        return model, training

    @property
    def best(self) -> Trial:
        """Ties go to the firmer penalty, which gives the simpler model."""
        return max(self.trials, key=lambda trial: (trial.score, trial.l1, trial.l2))

    def so_far(self) -> tuple[Model, Training] | None:
        """The best trial's model, unless the final training has come as close to its optimum."""
        layers, found = self._layers, self._leader
        if layers and layers.models and (not found or (self._is_final and layers.is_close)):
            found = layers.result()
        if not found:
            return None
        model, record = found
        note = (
            f"tuning was interrupted after {len(self.trials)} of {len(self.points)} trials; this "
            f"model has l1 = {record.l1:g} and l2 = {record.l2:g}, and was not trained to the end"
        )
        seconds, notes = time.perf_counter() - self.started, [*record.notes, note]
        return model, replace(record, stop_reason="interrupted", seconds=seconds, notes=notes)

    def _cross_validate(self, fold_of: Offsets) -> None:
        folds, figures = int(fold_of.max()) + 1, np.zeros((len(self.points), 3))
        for fold in range(folds):
            # A held-out sequence keeps its extracted features, and gets the weight 0.
            objectives = self._objectives(self.weights * (fold_of != fold))
            test = TestSet(take(self.assignment.extraction.corpus, np.flatnonzero(fold_of == fold)))
            path = self._regularisation_path(objectives, test)
            for number, (trial, _, (model, record)) in enumerate(path):
                figures[number] += trial.score, trial.passes, trial.seconds
                self.trials += [trial] * (not fold)
                if (self.best.l1, self.best.l2) == self.points[number]:
                    note = f"this model learnt from {folds - 1} of {folds} parts of the data"
                    self._leader = model, replace(record, notes=[*record.notes, note])
            means = zip(self.points, (figures / (fold + 1)).tolist(), strict=True)
            self.trials = [Trial(*point, *row) for point, row in means]

    def _objectives(self, weights: Floats) -> list[Objective]:
        return list(objectives_of(self.assignment, self.trainer, weights, self.threads))

    def _regularisation_path(
        self, objectives: list[Objective], test: TestSet
    ) -> Iterator[tuple[Trial, Layers, tuple[Model, Training]]]:
        """Train roughly at each point, from the one before. Only the winner goes on to the end."""
        weights: list[Floats] = []
        for l1, l2 in self.points:
            layers = Layers(self.assignment, self.trainer, None, self.callback, CLOSE)
            self._layers = layers
            layers.train(objectives, (l1, l2), weights)
            weights, (model, record) = layers.weights, layers.result()
            trial = Trial(l1, l2, test.f1(model), record.evaluations, record.seconds)
            yield trial, layers, (model, record)
