"""The search for l1 and l2."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crfc._arrays import Floats
from crfc._parallel import Threads
from crfc.corpus.corpus import Corpus, take
from crfc.errors import Error
from crfc.evaluation.testset import TestSet
from crfc.model import Model
from crfc.training.dataset import Dataset, Extraction
from crfc.training.problem import Penalty, Problem
from crfc.training.progress import Training
from crfc.training.run import Callback, Run, make_problem
from crfc.training.schedule import shuffled
from crfc.training.settings import Settings

DEFAULT_L1 = (0.0, 0.03, 0.3)
DEFAULT_L2 = (0.03, 0.1, 0.3, 1.0, 3.0)
DEFAULT_FOLDS = 5
# Scores settle long before the objective does, so only the winner is trained to the end.
SEARCH_TOLERANCE = 0.02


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
        l1 = (0.0,) if Settings.of(options).algorithm == "iis" else DEFAULT_L1
    values = [
        given if np.ndim(given) else [given] for given in (l1, DEFAULT_L2 if l2 is None else l2)
    ]
    checked = [Settings.of({**options, "l1": a, "l2": b}) for a in values[0] for b in values[1]]
    if not (points := {(each.l1 or 0.0, each.l2 or 0.0) for each in checked}):
        raise Error("l1 and l2 need at least one value each")
    rank = {a: k for k, a in enumerate(sorted({a for a, _ in points}))}
    return sorted(points, key=lambda p: (p[0], p[1] if rank[p[0]] % 2 else -p[1]))


def splits(
    corpus: Corpus, extraction: Extraction, weights: Floats, folds: int, seed: int
) -> Iterator[tuple[Dataset, TestSet]]:
    """A held-out sequence keeps its extracted features, and gets the weight 0."""
    fold_of = shuffled(len(corpus), seed) % folds
    for fold in range(folds):
        held_out = take(corpus, np.flatnonzero(fold_of == fold))
        yield extraction.dataset(weights * (fold_of != fold)), TestSet(held_out)


def walk(
    problem: Problem,
    points: Sequence[tuple[float, float]],
    test: TestSet,
    callback: Callback | None,
) -> Iterator[tuple[Trial, Floats]]:
    """Train roughly at each point, starting from the one before."""
    weights = problem.zeros()
    for l1, l2 in points:
        run = Run(
            problem,
            Penalty(problem, l1, l2),
            callback=callback,
            enough=SEARCH_TOLERANCE,
        )
        run.train(weights)
        assert run.best
        weights = run.best.weights
        score = test.f1(run.model(weights))
        yield Trial(l1, l2, score, len(run.history), run.seconds()), weights


def search(
    corpus: Corpus,
    extraction: Extraction,
    sequence_weights: Floats,
    points: Sequence[tuple[float, float]],
    settings: Settings,
    judge: TestSet | int,
    threads: Threads,
    callback: Callback | None,
) -> tuple[list[Trial], Trial, Model, Training]:
    """All the trials, the best, and its model, trained on all of the data.

    The judge is a dev set, or a number of folds.
    """
    started, trials, start = time.perf_counter(), [], None
    data = extraction.dataset(sequence_weights)
    if isinstance(judge, TestSet):
        problem = make_problem(data, settings, threads)
        for trial, weights in walk(problem, points, judge, callback):
            trials.append(trial)
            if best_of(trials) is trial:
                start = weights.copy()
    else:
        figures = np.zeros((len(points), 3))
        for fold, test in splits(corpus, extraction, sequence_weights, judge, settings.seed):
            path = walk(make_problem(fold, settings, threads), points, test, callback)
            figures += [(trial.score, trial.passes, trial.seconds) for trial, _ in path]
        trials = [
            Trial(*p, *row) for p, row in zip(points, (figures / judge).tolist(), strict=True)
        ]
        problem = make_problem(data, settings, threads)
    best = best_of(trials)
    run = Run(problem, Penalty(problem, best.l1, best.l2), callback=callback, started=started)
    run.train(start)
    model, training = run.result()
    if isinstance(judge, TestSet):
        training = replace(training, dev_score=judge.f1(model))
    return sorted(trials, key=lambda trial: (trial.l1, trial.l2)), best, model, training


def best_of(trials: list[Trial]) -> Trial:
    """Ties go to the firmer penalty, which gives the simpler model."""
    return max(trials, key=lambda trial: (trial.score, trial.l1, trial.l2))
