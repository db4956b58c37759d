"""The functions that take data: `train`, `evaluate`, `tune` and `check_gradient`."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from numpy.typing import ArrayLike

from crfc._options import COUNT, checked
from crfc._parallel import Threads
from crfc.corpus.corpus import Corpus
from crfc.errors import Error
from crfc.evaluation.scores import Evaluation
from crfc.evaluation.scoring import score
from crfc.evaluation.testset import TestSet
from crfc.features.term_lists import TermLists
from crfc.formats.reading import Data, as_corpus
from crfc.storage.sources import ModelSource
from crfc.tagger import Tagger, model_of
from crfc.training.assignment import LayerAssignment
from crfc.training.data.dataset import Extraction, sequence_weights
from crfc.training.data.layer_data import TemplateChoice
from crfc.training.gradient_check import GradientCheck, check
from crfc.training.layers import Layers, objectives_of
from crfc.training.loop import Callback
from crfc.training.options import TrainOptions, TuneOptions, parse_options
from crfc.training.progress import Step
from crfc.training.settings import Settings
from crfc.training.thorough import ThoroughTraining, check_thorough
from crfc.training.tuning import DEFAULT_FOLDS, Search, Trial, grid


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped training or tuning. `tagger` is the best model so far."""

    def __init__(self, tagger: Tagger) -> None:
        super().__init__(tagger)
        self.tagger = tagger


def train(
    data: Data,
    labels: Iterable[Any] | None = None,
    *,
    template: TemplateChoice = None,
    dictionaries: TermLists | None = None,
    dev: Data | None = None,
    init: Tagger | ModelSource | None = None,
    weights: ArrayLike | None = None,
    threads: int | None = None,
    callback: Callback | None = None,
    **options: Unpack[TrainOptions],
) -> Tagger:
    """Train a tagger; its `training` attribute records the run.

    Parameters
    ----------
    data, labels
        A Corpus, a path, a pair (sequences, labels), or those two separately. A sequence's labels
        are one per token (None for unknown, a set of possible ones, or a tuple with one for each
        layer), or a list of entities as (start, end, label).
    template
        A CRF++ template file or its text. By default, that of a `preset` which suits the data.
    dictionaries
        Term lists by name, each a file or a collection of strings.
    dev
        Labelled data to score after each pass. Training stops when the score no longer
        improves, and returns the best model.
    init
        A model to start from. The data may be new alone, or the old with the new.
    weights
        One number per sequence, which multiplies its loss.
    threads
        By default, one per available core, within OMP_NUM_THREADS and the container's CPU quota.
        The model does not depend on it.
    callback
        Gets each pass's record, and stops the training of that layer by returning True.
    **options
        `preset`, `effort`, `algorithm`, `l1`, `l2`, `min_count`, `layers` ("auto", or 1 for flat)
        and the others of `crfc.TrainOptions`, which `crfc train --help` describes.
    """
    started, (settings, trainer) = time.perf_counter(), parse_options(options)
    if dev is None and settings.patience:
        raise Error("patience cannot apply without dev")
    check_callback(callback)
    if init is not None and not isinstance(init, Tagger):
        try:
            init = Tagger.load(init)
        except TypeError as error:
            raise Error(f"init must be a Tagger, or else {error}") from None
    initial = None if init is None else model_of(init)
    with Threads(threads) as pool:
        fields, task = (initial.label_fields, initial.task) if initial else (None, None)
        corpus = as_corpus(data, labels, fields, settings.bad_spans, task)
        dev_set = dev_set_of(dev, corpus, settings, task)
        report = reporter(callback, started)
        extraction = Extraction(corpus, template, settings, dictionaries, initial, report)
        given = sequence_weights(weights, len(corpus))
        assignment = LayerAssignment.choose(extraction, given, pool)
        if settings.effort == "thorough":
            check_thorough(assignment)
            thorough = ThoroughTraining(assignment, trainer, given, pool, callback, started)
            return tagger_of(thorough, dev_set and dev_set.corpus)
        layers = Layers(
            assignment, trainer, dev_set.f1_so_far if dev_set else None, callback, started=started
        )
        try:
            layers.train(objectives_of(assignment, trainer, given, pool))
            model, training = layers.result()
            if dev_set and model.stacking:  # so far, a layer answered only for its own column
                training = replace(training, dev_score=dev_set.f1(model))
        except KeyboardInterrupt:
            if not layers.models:
                raise
            raise Interrupted(Tagger(*layers.result())) from None
    return Tagger(model, training)


def tagger_of(run: Search | ThoroughTraining, validation: Any) -> Tagger:
    try:
        return Tagger(*run.run(validation))
    except KeyboardInterrupt:
        if not (found := run.so_far()):
            raise
        raise Interrupted(Tagger(*found)) from None


def check_callback(callback: object) -> None:
    if not (callback is None or callable(callback)):
        raise Error(f"callback must be a function, not {callback!r:.40}")


def reporter(callback: Callback | None, started: float) -> Callable[[str], object]:
    """Passes on the stages that come before the first pass."""
    return lambda stage: (
        callback and callback(Step(0, stage, math.nan, time.perf_counter() - started, 0, None, 0))
    )


def dev_set_of(
    dev: Data | None, corpus: Corpus, settings: Settings, task: str | None = None
) -> TestSet | None:
    """A file has its labels where the training data did."""
    if dev is None:
        return None
    return TestSet(as_corpus(dev, None, corpus.label_fields, settings.bad_spans, task))


def evaluate(
    tagger: Tagger | Data,
    data: Data,
    labels: Iterable[Any] | None = None,
    *,
    train: Data | None = None,
) -> Evaluation:
    """Tag labelled data (a Corpus, a path, or sequences and labels) and score the result.

    With the training data as `train`, seen and unseen entities are also scored apart.
    In place of a tagger, give another model's predictions: a list with the labels or entities of
    each sequence, or labelled data, whose sequences are paired with these by id or by position.
    """
    if not isinstance(tagger, Tagger):
        gold, known = as_corpus(data, labels), None if train is None else as_corpus(train)
        if isinstance(tagger, list) and not (tagger and isinstance(tagger[0], Mapping)):
            return TestSet(gold).score(tagger, known)
        return score(gold, as_corpus(tagger), known)
    model = model_of(tagger)
    known = None if train is None else as_corpus(train, None, model.label_fields, task=model.task)
    corpus = as_corpus(data, labels, model.label_fields, task=model.task)
    return TestSet(corpus).evaluate(model, known)


@dataclass(frozen=True)
class Tuning:
    """The result of `tune`. `str()` gives the table."""

    tagger: Tagger
    best: Trial
    trials: list[Trial]

    def __str__(self) -> str:
        rows = [
            f"{trial.l1:8.3g}{trial.l2:8.3g}{100 * trial.score:8.2f}{trial.passes:8.0f}"
            f"{trial.seconds:9.2f}{'  best' * (trial == self.best)}"
            for trial in self.trials
        ]
        return "\n".join(["      l1      l2   score  passes  seconds", *rows])


def tune(
    data: Data,
    labels: Iterable[Any] | None = None,
    *,
    template: TemplateChoice = None,
    dictionaries: TermLists | None = None,
    dev: Data | None = None,
    folds: int | None = None,
    l1: float | Sequence[float] | None = None,
    l2: float | Sequence[float] | None = None,
    weights: ArrayLike | None = None,
    threads: int | None = None,
    callback: Callback | None = None,
    **options: Unpack[TuneOptions],
) -> Tuning:
    """Try every pair of the `l1` and `l2` values, and train on `data` with the best.

    Trials are scored on `dev`, or without it by cross-validation over `folds` (5) parts of the
    data, which keep documents whole. The other arguments are those of `train`.
    """
    (settings, trainer), points = parse_options(options), grid(l1, l2, options)
    if settings.patience:
        raise Error("patience cannot apply to tune")
    if settings.effort == "thorough":
        raise Error(
            "thorough effort cannot apply to tune; train chooses the penalties at that effort"
        )
    if dev is not None and folds is not None:
        raise Error("folds cannot apply with dev")
    check_callback(callback)
    with Threads(threads) as pool:
        corpus = as_corpus(data, labels, None, settings.bad_spans)
        validation = dev_set_of(dev, corpus, settings) or corpus.folds(
            DEFAULT_FOLDS if folds is None else folds, seed=settings.seed
        )
        report = reporter(callback, time.perf_counter())
        extraction = Extraction(corpus, template, settings, dictionaries, report=report)
        given = sequence_weights(weights, len(corpus))
        assignment = LayerAssignment.choose(extraction, given, pool)
        search = Search(assignment, trainer, given, points, pool, callback)
        tagger = tagger_of(search, validation)
    return Tuning(tagger, search.best, sorted(search.trials, key=lambda each: (each.l1, each.l2)))


def check_gradient(
    data: Data,
    labels: Iterable[Any] | None = None,
    *,
    template: TemplateChoice = None,
    dictionaries: TermLists | None = None,
    weights: ArrayLike | None = None,
    samples: int = 100,
    **options: Unpack[TrainOptions],
) -> GradientCheck:
    """Compare the loss's gradient with finite differences, for `samples` random weights.

    The result is true if they agree. The other arguments are those of `train`. On large data,
    random sequences of about 2,000 tokens in all are used.
    """
    settings, _ = parse_options(options)
    corpus = as_corpus(data, labels, None, settings.bad_spans)
    dataset = Extraction(corpus, template, settings, dictionaries).dataset(
        sequence_weights(weights, len(corpus))
    )
    return check(dataset, settings, checked("samples", samples, COUNT))
