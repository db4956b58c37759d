"""The functions that take data: `train`, `evaluate`, `tune` and `check_gradient`."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import ArrayLike

from crfc._options import COUNT, checked
from crfc._parallel import Threads
from crfc.corpus.corpus import Corpus
from crfc.errors import Error
from crfc.evaluation.scores import Evaluation
from crfc.evaluation.testset import TestSet
from crfc.features.term_lists import TermLists
from crfc.formats.reading import Data, as_corpus
from crfc.storage.sources import ModelSource
from crfc.tagger import Tagger, model_of
from crfc.training.assignment import LayerAssignment
from crfc.training.data.dataset import Extraction, sequence_weights
from crfc.training.data.recipe import TemplateChoice
from crfc.training.gradient_check import GradientCheck, check
from crfc.training.layers import Layers, objectives_of
from crfc.training.loop import Callback
from crfc.training.options import parse_options
from crfc.training.settings import Settings
from crfc.training.tuning import DEFAULT_FOLDS, Trial, grid, search


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped training. `tagger` is the best model so far."""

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
    **options: Any,
) -> Tagger:
    """Train a tagger; its `training` attribute records the run.

    Parameters
    ----------
    data, labels
        A Corpus, a path, a pair (sequences, labels), or those two separately. A sequence's labels
        are one per token (None for unknown, a set of possible ones, or a tuple with one for each
        layer), or a list of entities as (start, end, label).
    template
        A CRF++ template file, its text or a preset's name. By default a preset that suits the data.
    dictionaries
        Term lists by name, each a file or a collection of strings.
    dev
        Labelled data to score after each pass. Training stops when the score no longer
        improves, and returns the best model.
    init
        A model to start from.
    weights
        One number per sequence, which multiplies its loss.
    threads
        By default, one per core. The model does not depend on it.
    callback
        Gets each pass's record, and stops the training of that layer by returning True.
    **options
        `algorithm` ("lbfgs", "iis", "sgd", "perceptron", "pa" or "arow"), `l1`, `l2`, `min_count`,
        `layers` ("auto", or 1 for flat), `tolerance`, `seed` and the others in `crfc train --help`.
    """
    started, (settings, trainer) = time.perf_counter(), parse_options(options)
    if dev is None and settings.patience:
        raise Error("patience cannot apply without dev")
    if not (callback is None or callable(callback)):
        raise Error(f"callback must be a function, not {callback!r:.40}")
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
        extraction = Extraction(corpus, template, settings, dictionaries, initial)
        given = sequence_weights(weights, len(corpus))
        assignment = LayerAssignment.choose(extraction, given, pool)
        layers = Layers(
            assignment, trainer, dev_set.f1_so_far if dev_set else None, callback, started=started
        )
        try:
            layers.train(objectives_of(assignment, trainer, given, pool))
        except KeyboardInterrupt:
            if not layers.models:
                raise
            raise Interrupted(Tagger(*layers.result())) from None
    model, training = layers.result()
    if dev_set and model.stacking:  # so far, a layer may have answered only for its own column
        training = replace(training, dev_score=dev_set.f1(model))
    return Tagger(model, training)


def dev_set_of(
    dev: Data | None, corpus: Corpus, settings: Settings, task: str | None = None
) -> TestSet | None:
    """A file has its labels where the training data did."""
    if dev is None:
        return None
    return TestSet(as_corpus(dev, None, corpus.label_fields, settings.bad_spans, task))


def evaluate(
    tagger: Tagger | list[Any],
    data: Data,
    labels: Iterable[Any] | None = None,
    *,
    train: Data | None = None,
) -> Evaluation:
    """Tag labelled data (a Corpus, a path, or sequences and labels) and score the result.

    With the training data as `train`, seen and unseen entities are also scored apart.
    In place of a tagger, give the list of labels that another model chose for each sequence.
    """
    if isinstance(tagger, list):
        if train is not None:
            raise Error("train cannot apply to predictions")
        return TestSet(as_corpus(data, labels)).score(tagger)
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
    **options: Any,
) -> Tuning:
    """Try every pair of the `l1` and `l2` values, and train on `data` with the best.

    Trials are scored on `dev`, or without it by cross-validation over `folds` (5) parts of the
    data. The other arguments are those of `train`.
    """
    (settings, trainer), points = parse_options(options), grid(l1, l2, options)
    if settings.patience:
        raise Error("patience cannot apply to tune")
    if dev is not None and folds is not None:
        raise Error("folds cannot apply with dev")
    with Threads(threads) as pool:
        corpus = as_corpus(data, labels, None, settings.bad_spans)
        dev_set = dev_set_of(dev, corpus, settings)
        extraction = Extraction(corpus, template, settings, dictionaries)
        if dev_set is None:
            folds = checked(
                "folds", DEFAULT_FOLDS if folds is None else folds, (int, 2, len(corpus))
            )
        given = sequence_weights(weights, len(corpus))
        assignment, judge = LayerAssignment.choose(extraction, given, pool), dev_set or folds or 0
        trials, best, model, training = search(
            assignment, trainer, given, points, judge, pool, callback
        )
    return Tuning(Tagger(model, training), best, trials)


def check_gradient(
    data: Data,
    labels: Iterable[Any] | None = None,
    *,
    template: TemplateChoice = None,
    dictionaries: TermLists | None = None,
    weights: ArrayLike | None = None,
    samples: int = 100,
    **options: Any,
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
