"""The search for l1 and l2."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crfc._arrays import Floats
from crfc._parallel import Threads
from crfc.corpus.corpus import take
from crfc.corpus.splits import shuffled
from crfc.errors import Error
from crfc.evaluation.testset import TestSet
from crfc.model.model import Model
from crfc.training.assignment import LayerAssignment
from crfc.training.layers import Layers, objectives_of
from crfc.training.loop import Callback
from crfc.training.objective.objective import Objective
from crfc.training.options import parse_options
from crfc.training.progress import Training
from crfc.training.trainers.base import Trainer

DEFAULT_L1 = (0.0, 0.03, 0.3)
DEFAULT_L2 = (0.03, 0.1, 0.3, 1.0, 3.0)
DEFAULT_FOLDS = 5
# Scores settle long before the objective does, so only the winner is trained to the end.
SEARCH_TOLERANCE = 0.05


@dataclass(frozen=True)
class Trial:
    """One pair of penalties. The figures are means over the folds."""

    l1: float
    l2: float
    score: float  # F1, which is accuracy if the labels are not entities
    passes: float
    seconds: float


def grid(l1: Any, l2: Any, options: dict[str, Any]) -> list[tuple[float, float]]:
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


def regularisation_path(
    assignment: LayerAssignment,
    trainer: Trainer,
    objectives: list[Objective],
    points: Sequence[tuple[float, float]],
    test: TestSet,
    callback: Callback | None,
) -> Iterator[tuple[Trial, list[Floats]]]:
    """Train roughly at each point, starting from the one before."""
    weights: list[Floats] = []
    for l1, l2 in points:
        layers = Layers(assignment, trainer, callback=callback, search_tolerance=SEARCH_TOLERANCE)
        layers.train(objectives, (l1, l2), weights)
        weights, (model, record) = layers.weights, layers.result()
        yield Trial(l1, l2, test.f1(model), record.evaluations, record.seconds), weights


def search(
    assignment: LayerAssignment,
    trainer: Trainer,
    sequence_weights: Floats,
    points: Sequence[tuple[float, float]],
    judge: TestSet | int,
    threads: Threads,
    callback: Callback | None,
) -> tuple[list[Trial], Trial, Model, Training]:
    """All the trials, the best, and its model, trained on all of the data.

    The judge is a dev set, or a number of folds.
    """
    corpus, settings = assignment.extraction.corpus, assignment.extraction.settings
    started, trials, starts = time.perf_counter(), [], []
    if isinstance(judge, TestSet):
        objectives = list(objectives_of(assignment, trainer, sequence_weights, threads))
        for trial, weights in regularisation_path(
            assignment, trainer, objectives, points, judge, callback
        ):
            trials.append(trial)
            if best_of(trials) is trial:
                starts = [each.copy() for each in weights]
    else:
        figures, fold_of = np.zeros((len(points), 3)), shuffled(len(corpus), settings.seed) % judge
        for fold in range(judge):
            # A held-out sequence keeps its extracted features, and gets the weight 0.
            objectives = list(
                objectives_of(assignment, trainer, sequence_weights * (fold_of != fold), threads)
            )
            test = TestSet(take(corpus, np.flatnonzero(fold_of == fold)))
            path = regularisation_path(assignment, trainer, objectives, points, test, callback)
            figures += [(trial.score, trial.passes, trial.seconds) for trial, _ in path]
        trials = [
            Trial(*p, *row) for p, row in zip(points, (figures / judge).tolist(), strict=True)
        ]
        objectives = list(objectives_of(assignment, trainer, sequence_weights, threads))
    best, layers = best_of(trials), Layers(assignment, trainer, callback=callback, started=started)
    layers.train(objectives, (best.l1, best.l2), starts)
    model, training = layers.result()
    if isinstance(judge, TestSet):
        training = replace(training, dev_score=judge.f1(model))
    return sorted(trials, key=lambda trial: (trial.l1, trial.l2)), best, model, training


def best_of(trials: list[Trial]) -> Trial:
    """Ties go to the firmer penalty, which gives the simpler model."""
    return max(trials, key=lambda trial: (trial.score, trial.l1, trial.l2))
