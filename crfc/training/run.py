"""Drives a trainer: the history, the callback, early stopping, divergence and Ctrl-C."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from crfc._arrays import Floats
from crfc._parallel import Threads
from crfc.errors import Error
from crfc.model.model import Model
from crfc.model.rows import MAX_WEIGHT
from crfc.training.data.dataset import Dataset
from crfc.training.objective.problem import Penalty, Problem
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


@dataclass
class Run:
    """One minimisation. After `follow`, even an interrupted one, `result` has the best model."""

    problem: Problem
    penalty: Penalty
    init: Model | None = None
    score: Callable[[Model], float] | None = None  # on the dev set
    callback: Callback | None = None
    enough: float = 0  # stop at any stage that estimates its relative gap below this
    started: float = field(default_factory=time.perf_counter)
    place: tuple[int, int] = (0, 1)  # the layer, and how many there are
    history: list[Step] = field(default_factory=list)
    stop_reason: str = "interrupted"
    best: Progress | None = None
    best_step: Step | None = None

    def train(self, weights: Floats | None = None) -> None:
        settings = self.problem.settings
        if weights is None:
            weights = (
                initial_weights(self.problem, self.init) if self.init else self.problem.zeros()
            )
        trainer = TRAINERS[settings.algorithm]
        if self.init and trainer is train_lbfgs:
            trainer = resume_lbfgs
        self.follow(trainer(self.problem, self.penalty, weights, settings.goal))

    def follow(self, trainer: Iterator[Progress]) -> None:
        settings = self.problem.settings
        patience = settings.patience or (50 if settings.algorithm == "iis" else 10)
        for passes, progress in enumerate(trainer, 1):
            if not math.isfinite(progress.objective):
                raise self.diverged(f"the objective is {progress.objective} after {passes} passes")
            score = self.score(self.model(progress.weights)) if self.score else None
            step = Step(
                passes,
                progress.stage,
                progress.objective,
                self.seconds(),
                self.done(progress),
                score,
                self.place[0],
            )
            self.history.append(step)
            if score is None:
                self.best, self.best_step = progress, step
            elif self.best_step is None or score >= (self.best_step.dev_score or 0):
                self.best, self.best_step = progress._replace(weights=progress.weights.copy()), step
            assert self.best_step
            reasons = {
                "callback": self.callback and self.callback(step) is True,
                progress.stop_reason or "": progress.stop_reason,
                "close enough": progress.gap < self.enough * progress.objective,
                "early stopping": passes - self.best_step.passes >= patience,
                "pass limit": passes >= settings.pass_limit,
            }
            if reason := next((reason for reason, holds in reasons.items() if holds), None):
                self.stop_reason = reason
                return

    def result(self) -> tuple[Model, Training]:
        assert self.best and self.best_step
        problem, weights, objective = self.problem, self.best.weights, self.best.objective
        if not (self.best.is_exact or self.enough or self.stop_reason == "interrupted"):
            objective = problem.loss(weights) + self.penalty(weights)
            guessing = math.log(problem.labels) * problem.weighted_tokens
            if problem.settings.algorithm == "sgd" and not objective <= 2 * guessing + 1:
                raise self.diverged(f"the objective rose from {guessing:,.0f} to {objective:,.0f}")
        curve = tuple((step.objective, step.dev_score) for step in self.history)
        model = replace(self.model(weights), history=curve)
        return model, Training(
            objective=objective,
            evaluations=len(self.history),
            weights=problem.weight_count,
            seconds=self.seconds(),
            stop_reason=self.stop_reason,
            pairs=problem.pairs,
            best_pass=self.best_step.passes,
            dev_score=self.best_step.dev_score,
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
            raise self.diverged("the weights have grown without bound")
        model = self.problem.export(weights)
        if self.init:
            model = replace(
                with_unmet_attributes(model, self.problem, self.init), forcing=self.init.forcing
            )
        return model

    def done(self, progress: Progress) -> float:
        """The gap shrinks about geometrically, so its logarithm tells how far training has come."""
        settings = self.problem.settings
        gap = min(max(progress.gap / max(progress.objective, 1e-9), 1e-9), 1)
        by_gap = min(math.log(gap) / math.log(min(max(settings.goal, 1e-9), 0.5)), 1) * 0.95
        by_passes = (len(self.history) + 1) / settings.pass_limit
        layer, layers = self.place
        done = (layer + max(by_gap, by_passes)) / layers
        return max(done, self.history[-1].done if self.history else 0)

    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def diverged(self, symptom: str) -> Error:
        online = self.problem.settings.algorithm == "sgd"
        remedy = "lower learning_rate, or set clip" if online else "raise l2"
        return Error(f"training diverged: {symptom}; {remedy}, and scale large feature values down")
