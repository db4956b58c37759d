"""python-crfsuite's trainers."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence, Set
from operator import index
from typing import Any

import numpy as np

from _crfc import InputError
from _crfc.features.flatten import Flattened
from _crfc.table import Vocabulary
from crfc._atomic import check_writable
from crfc._parallel import Threads
from crfc.errors import DataError, located
from crfc.pycrfsuite import parameters
from crfc.pycrfsuite.fitting import Fitting
from crfc.pycrfsuite.items import BadItems, Items, as_labels
from crfc.pycrfsuite.log import Iteration, TrainLogParser, describe
from crfc.pycrfsuite.parameters import BadParameter, Parameters
from crfc.pycrfsuite.tagging import Path
from crfc.tagger import Tagger
from crfc.training.data.layer_data import TemplateChoice


class CRFSuiteError(DataError):
    """There was nothing to train on."""


class BaseTrainer:
    """Collects sequences, and trains on them. `message` gets each line of the log.

    Beyond python-crfsuite's: `native` is the trained `crfc.Tagger`, `threads` may be raised, and
    with a `template`, set before the first `append`, sequences are tokens or rows of strings.
    """

    native: Tagger | None = None
    threads: int | None = 1
    template: TemplateChoice = None
    logparser: Any = None  # a TrainLogParser, once training has begun
    verbose = False

    def __new__(cls, *_: Any, **__: Any) -> Any:
        self = super().__new__(cls)  # python-crfsuite lets a subclass skip __init__
        BaseTrainer.select(self, "lbfgs")
        BaseTrainer.clear(self)
        return self

    def __init__(
        self,
        algorithm: str | None = None,
        params: Mapping[str, Any] | None = None,
        verbose: bool = True,
    ) -> None:
        if algorithm is not None:
            self.select(algorithm)
        if params is not None:
            self.set_params(params)
        self.verbose = verbose

    def select(self, algorithm: str, type: str = "crf1d") -> None:
        """Choose lbfgs, l2sgd, ap, pa or arow, with its default parameters."""
        name = parameters.LONG_NAMES.get(algorithm.lower(), algorithm.lower())
        if name not in parameters.DEFAULTS or type != "crf1d":
            raise BadParameter(
                f"the algorithm must be one of {', '.join(parameters.DEFAULTS)} and the type "
                f"crf1d, not {algorithm!r} and {type!r}"
            )
        self._algorithm, self._defaults = name, parameters.FEATURES | parameters.DEFAULTS[name]
        self._parameters = dict(self._defaults)

    def params(self) -> list[str]:
        """The names of the algorithm's parameters."""
        return list(self._parameters)

    def get(self, name: str) -> Any:
        return self._parameters[self._known(name)]

    def set(self, name: str, value: Any) -> None:
        self._parameters[name] = parameters.converted(
            name, value, self._defaults[self._known(name)]
        )

    def get_params(self) -> Parameters:
        return dict(self._parameters)

    def set_params(self, params: Mapping[str, Any]) -> None:
        for name, value in params.items():
            self.set(name, value)

    def help(self, name: str) -> str:
        return parameters.HELP.get(self._known(name), parameters.NO_EFFECT)

    def append(self, xseq: Items, yseq: Iterable[str], group: int = 0) -> None:
        """Add a copy of a sequence and its labels. `train` can hold one group out."""
        if isinstance(xseq, Mapping | Set) and self.template is not None:
            raise BadItems(f"expected a list of tokens, found {type(xseq).__name__}")
        try:
            items = Flattened(xseq, self._vocabulary) if self.template is None else list(xseq)
        except InputError as error:
            raise BadItems(str(located(error, len(self._examples)))) from None
        self._examples.append((items, as_labels(yseq, len(items)), index(group)))

    def clear(self) -> None:
        """Forget the sequences."""
        self._vocabulary = Vocabulary()
        self._examples: list[tuple[Items, Sequence[str], int]] = []

    def message(self, message: str) -> None:
        if self.verbose:
            print(message, end="")

    def train(self, model: Path, holdout: int = -1) -> None:
        """Train, and save to the path `model` unless it is empty.

        The group `holdout` is not trained on, but scored after each pass.
        """
        if path := os.fsdecode(model):
            check_writable(path)
        more = {"kind": "features"} if self.template is None else {"mine": False}
        settings, trainer = parameters.settings_for(self._algorithm, self._parameters, **more)
        is_held = np.array([group == holdout >= 0 for _, _, group in self._examples], bool)
        sequences = [items for items, _, _ in self._examples]
        answers = [labels for _, labels, _ in self._examples]
        if not any(labels and not held for labels, held in zip(answers, is_held, strict=True)):
            raise CRFSuiteError("there is nothing to train on; append some sequences first")

        log = self.logparser = TrainLogParser()
        listed = [f"{name}: {value}\n" for name, value in self._parameters.items()]
        started = time.perf_counter()
        self._report("start", "Feature generation\n")
        with Threads(self.threads) as threads:
            fitting = Fitting(
                sequences, answers, is_held, self.template, settings, trainer, threads
            )
            count = log.featgen_num_features = fitting.objective.weight_count
            seconds = log.featgen_seconds = time.perf_counter() - started
            self._report("featgen_progress", "".join(listed[:3]))
            self._report(
                "featgen_end", f"Number of features: {count}\nSeconds required: {seconds:.3f}\n"
            )
            self._report("prepared", f"\nAlgorithm: {self._algorithm}\n{''.join(listed[3:])}\n")

            def report(iteration: Iteration) -> None:
                log.iterations.append(iteration)
                sizes = len(fitting.held_gold), len(fitting.held)
                self._report("iteration", describe(iteration, *sizes))

            self.native = fitting.train(report)

        training = self.native.training
        assert training
        log.iterations[-1]["loss"] = training.objective  # some passes give only an estimate
        log.training_seconds, started = training.seconds, time.perf_counter()
        self._report(
            "optimization_end",
            f"Stopped: {training.stop_reason}\n"
            f"Total seconds required for training: {training.seconds:.3f}\n\n",
        )
        if path:
            self.native.save(path)
            log.storing_seconds = seconds = time.perf_counter() - started
            self._report("end", f"Storing the model\nSeconds required: {seconds:.3f}\n\n")

    def _report(self, event: str, text: str) -> None:
        lines, start = text.splitlines(keepends=True), len(self.logparser.log)
        self.logparser.events.append((event, start, start + len(lines)))
        for line in lines:
            self.message(line)

    def _known(self, name: str) -> str:
        if name not in self._parameters:
            raise BadParameter(
                f"{self._algorithm} has no parameter {name!r}; it has {', '.join(self.params())}"
            )
        return name


class Trainer(BaseTrainer):
    """When verbose, it passes each stretch of the log to one of the `on_` hooks, which print."""

    def message(self, message: str) -> None:
        log = self.logparser
        if (event := log.feed(message)) and self.verbose:
            more = {"featgen_progress": [log.featgen_percent], "iteration": [log.last_iteration]}
            getattr(self, f"on_{event}")(log.last_log, *more.get(event, []))

    def on_start(self, log: str) -> None:
        print(log, end="")

    def on_featgen_progress(self, log: str, percent: int) -> None:
        print(log, end="")

    def on_iteration(self, log: str, info: Iteration) -> None:
        print(log, end="")

    on_featgen_end = on_prepared = on_prepare_error = on_optimization_end = on_end = on_start
