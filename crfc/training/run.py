"""Drives a trainer: the history, the callback, early stopping, divergence and Ctrl-C."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from crfc._arrays import Floats
from crfc._parallel import Threads
from crfc.errors import Error
from crfc.model.model import Model
from crfc.model.rows import MAX_WEIGHT
from crfc.training.data.dataset import Dataset
from crfc.training.objective.export import export
from crfc.training.objective.penalty import Penalty
from crfc.training.objective.problem import Problem
from crfc.training.optimisers.iis import scaling_problem, train_iis
from crfc.training.optimisers.lbfgs import resume_lbfgs, train_lbfgs
from crfc.training.optimisers.sgd import train_on_mistakes, train_sgd
from crfc.training.progress import Progress, Step, Training
from crfc.training.settings import MISTAKE_DRIVEN, ONLINE, Settings
from crfc.training.transfer import initial_weights, with_unmet_attributes

TRAINERS = {"lbfgs": train_lbfgs, "iis": train_iis, "sgd": train_sgd}
TRAINERS |= dict.fromkeys(MISTAKE_DRIVEN, train_on_mistakes)

Callback = Callable[[Step], object]


def make_problem(data: Dataset, settings: Settings, threads: Threads) -> Problem:
    if settings.algorithm == "iis":
        return scaling_problem(data, settings, threads)
    if settings.algorithm in ONLINE:
        size = settings.batch_size or (32 if settings.algorithm == "sgd" else 1)
        tokens = 1 if size == 1 else min(size, len(data.lengths)) * data.lengths.mean()
        return Problem(data, settings, threads, batch_tokens=tokens)
    return Problem(data, settings, threads)


@dataclass(frozen=True)
class Watch:
    """Who follows a run, and may stop it."""

    score: Callable[[Model], float] | None = None  # on the dev set
    callback: Callback | None = None
    enough: float = 0  # stop at any stage that estimates its relative gap below this
    started: float = field(default_factory=time.perf_counter)
    place: tuple[int, int] = (0, 1)  # the layer, and how many there are

    def seconds(self) -> float:
        return time.perf_counter() - self.started


class Run:
    """One minimisation. After `train`, even an interrupted one, `result` has the best model."""

    def __init__(
        self,
        problem: Problem,
        penalties: tuple[float, float] | None = None,
        init: Model | None = None,
        watch: Watch | None = None,
    ) -> None:
        """With the dataset's own penalties, unless (l1, l2) are given."""
        self.problem, self.init, self.watch = problem, init, watch or Watch()
        self.penalty = Penalty(problem, *(penalties or (problem.data.l1, problem.data.l2)))
        self.history: list[Step] = []
        self.stop_reason = "interrupted"
        self.best: Progress | None = None
        self._best_step: Step | None = None

    def train(self, weights: Floats | None = None) -> None:
        problem, settings = self.problem, self.problem.settings
        if weights is None:
            weights = initial_weights(problem, self.init) if self.init else problem.zeros()
        trainer = TRAINERS[settings.algorithm]
        if self.init and trainer is train_lbfgs:
            trainer = resume_lbfgs
        for progress in trainer(problem, self.penalty, weights, settings.goal):
            if reason := self._reason_to_stop(progress, self._record(progress)):
                self.stop_reason = reason
                return

    def _record(self, progress: Progress) -> Step:
        watch, passes, objective = self.watch, len(self.history) + 1, progress.objective
        if not math.isfinite(objective):
            raise self._diverged(f"the objective is {objective} after {passes} passes")
        score = watch.score(self.model(progress.weights)) if watch.score else None
        done = self._done(progress)
        step = Step(passes, progress.stage, objective, watch.seconds(), done, score, watch.place[0])
        self.history.append(step)
        if score is None:
            self.best, self._best_step = progress, step
        elif self._best_step is None or score >= (self._best_step.dev_score or 0):
            self.best, self._best_step = progress._replace(weights=progress.weights.copy()), step
        return step

    def _reason_to_stop(self, progress: Progress, step: Step) -> str | None:
        assert self._best_step
        settings, watch = self.problem.settings, self.watch
        patience = settings.patience or (50 if settings.algorithm == "iis" else 10)
        if watch.callback and watch.callback(step) is True:
            return "callback"
        if progress.stop_reason:
            return progress.stop_reason
        if progress.gap < watch.enough * progress.objective:
            return "close enough"
        if step.passes - self._best_step.passes >= patience:
            return "early stopping"
        return "pass limit" if step.passes >= settings.pass_limit else None

    def result(self) -> tuple[Model, Training]:
        assert self.best and self._best_step
        problem, weights, objective = self.problem, self.best.weights, self.best.objective
        if not (self.best.is_exact or self.watch.enough or self.stop_reason == "interrupted"):
            objective = problem.loss(weights) + self.penalty(weights)
            guessing = math.log(problem.labels) * problem.weighted_tokens
            if problem.settings.algorithm == "sgd" and not objective <= 2 * guessing + 1:
                raise self._diverged(f"the objective rose from {guessing:,.0f} to {objective:,.0f}")
        curve = tuple((step.objective, step.dev_score) for step in self.history)
        model = replace(self.model(weights), history=curve)
        return model, Training(
            objective=objective,
            evaluations=len(self.history),
            weights=problem.weight_count,
            seconds=self.watch.seconds(),
            stop_reason=self.stop_reason,
            pairs=problem.pairs,
            best_pass=self._best_step.passes,
            dev_score=self._best_step.dev_score,
            collision_rate=problem.data.collision_rate,
            repaired_labels=problem.data.recipe.targets.repaired,
            preset=model.preset,
            l1=self.penalty.l1,
            l2=self.penalty.l2,
            notes=problem.data.notes,
            history=self.history,
        )

    def model(self, weights: Floats) -> Model:
        if not -MAX_WEIGHT / 1e4 <= weights.min() <= weights.max() <= MAX_WEIGHT / 1e4:
            raise self._diverged("the weights have grown without bound")
        model = export(self.problem, weights)
        if self.init:
            model = replace(
                with_unmet_attributes(model, self.problem, self.init), forcing=self.init.forcing
            )
        return model

    def _done(self, progress: Progress) -> float:
        """The gap shrinks about geometrically, so its logarithm tells how far training has come."""
        settings = self.problem.settings
        gap = min(max(progress.gap / max(progress.objective, 1e-9), 1e-9), 1)
        by_gap = min(math.log(gap) / math.log(min(max(settings.goal, 1e-9), 0.5)), 1) * 0.95
        by_passes = (len(self.history) + 1) / settings.pass_limit
        layer, layers = self.watch.place
        done = (layer + max(by_gap, by_passes)) / layers
        return max(done, self.history[-1].done if self.history else 0)

    def _diverged(self, symptom: str) -> Error:
        online = self.problem.settings.algorithm == "sgd"
        remedy = "lower learning_rate, or set clip" if online else "raise l2"
        return Error(f"training diverged: {symptom}; {remedy}, and scale large feature values down")
