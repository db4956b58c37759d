"""`crfc.train` and `crfc.evaluate`."""

import os
import time
from collections.abc import Callable, Iterable
from typing import Any

from crfc._parallel import Threads
from crfc.corpus.reading import Data, as_corpus
from crfc.errors import DataError
from crfc.evaluation.scores import Evaluation, compare
from crfc.features.template import Template
from crfc.tagger import Tagger
from crfc.training.dataset import Dataset
from crfc.training.lbfgs import BYTES_PER_WEIGHT, train_lbfgs
from crfc.training.problem import Problem
from crfc.training.progress import Step, Training
from crfc.training.settings import Settings


def train(
    data: Data,
    labels: Iterable[Any] | None = None,
    *,
    template: str | os.PathLike[str] | None = None,
    kind: str | None = None,
    algorithm: str = "lbfgs",
    l1: float = 0.0,
    l2: float = 1.0,
    min_count: int = 1,
    tolerance: float = 1e-3,
    max_passes: int = 5000,
    seed: int = 0,
    threads: int | None = None,
    callback: Callable[[Step], object] | None = None,
) -> Tagger:
    started = time.perf_counter()
    settings = Settings(algorithm, l1, l2, min_count, tolerance, max_passes, seed)
    with Threads(threads) as pool:
        dataset = Dataset.extract(as_corpus(data, labels), None if template is None else Template.load(template), kind)
        problem = Problem(dataset, pool, min_count=min_count, bytes_per_weight=BYTES_PER_WEIGHT, seed=seed)
        history = []
        for progress in train_lbfgs(problem, problem.zeros(), l1, l2, tolerance):
            history.append(Step(len(history) + 1, progress.stage, progress.objective, time.perf_counter() - started))
            if callback:
                callback(history[-1])
            if progress.stop_reason or len(history) == settings.max_passes:
                break
        model = problem.export(progress.weights)
    return Tagger(model, Training(progress.objective, len(history), problem.weight_count, time.perf_counter() - started, progress.stop_reason or "pass limit", history))


def evaluate(tagger: Tagger, data: Data, labels: Iterable[Any] | None = None) -> Evaluation:
    """Tag labelled data (a Corpus, a path, or sequences and labels) and score the result."""
    corpus, inference = as_corpus(data, labels), tagger._inference
    gold = corpus.labelling()
    if not len(gold.ids):
        raise DataError(f"{corpus.source} has no labelled tokens to score")
    predicted, offsets = inference.paths(corpus.inputs)
    gold.check_lengths(offsets)
    return compare(gold, inference.labels, predicted)
