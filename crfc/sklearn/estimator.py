"""The scikit-learn estimator."""

import os
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator  # type: ignore[import-untyped]
from sklearn.exceptions import NotFittedError  # type: ignore[import-untyped]

from crfc._arrays import Array
from crfc.errors import DataError
from crfc.pycrfsuite import BaseTrainer, Tagger, Trainer, parameters
from crfc.pycrfsuite.dump import ParsedDump, Weights
from crfc.pycrfsuite.items import Items
from crfc.pycrfsuite.log import Iteration, TrainLogParser
from crfc.pycrfsuite.tagging import Path
from crfc.sklearn.metrics import Labels, flat_accuracy_score
from crfc.sklearn.utils import label_lists
from crfc.training.data.layer_data import TemplateChoice

# The estimator's name for each of the trainer's parameters.
NAMES = {
    name.replace(".", "_"): name for defaults in parameters.DEFAULTS.values() for name in defaults
} | {
    "min_freq": "feature.minfreq",
    "all_possible_states": "feature.possible_states",
    "all_possible_transitions": "feature.possible_transitions",
    "pa_type": "type",
}


class LinePerIterationTrainer(Trainer):
    def on_iteration(self, log: str, info: Iteration) -> None:
        line = "Iter {num:<3} time={time:<5.2f} loss={loss:<8.2f} active={active_features:<5} "
        if info["scores"]:
            line += "precision={avg_precision:.3f}  recall={avg_recall:.3f}  F1={avg_f1:.3f}  "
            line += "Acc(item/seq)={item_accuracy_float:.3f} {instance_accuracy_float:.3f}  "
        print((line + "feature_norm={feature_norm:.2f}").format_map(info))

    def on_optimization_end(self, log: str) -> None:
        if self.logparser.last_iteration["scores"]:  # the last pass in full, for its labels' scores
            _, start, end = self.logparser.events[-2]
            print("".join(self.logparser.log[start:end]), end="")
        print(log, end="")


@dataclass(repr=False, eq=False)
class CRF(BaseEstimator):  # type: ignore[misc]
    """A linear-chain CRF with sklearn-crfsuite's parameters. None stands for CRFsuite's default.

    Parameters
    ----------
    algorithm
        "lbfgs", "l2sgd", "ap", "pa" or "arow". `crfc.pycrfsuite.Trainer.help` explains their
        parameters, and one that the algorithm lacks is an error.
    model_filename
        Where `fit` saves the model, and where an estimator that was not fitted finds one.
    keep_tempfiles
        Has no effect, since there are none.
    trainer_cls
        A subclass of `crfc.pycrfsuite.Trainer`.
    template
        A CRF++ template file, its text or a preset's name. A sequence is then a list of tokens
        or of rows of strings, not of feature dicts.
    """

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    linesearch: str | None = None
    max_linesearch: int | None = None
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    verbose: bool = False
    model_filename: Path | None = None
    keep_tempfiles: bool = False
    trainer_cls: type[BaseTrainer] | None = None
    template: TemplateChoice = None

    def __post_init__(self) -> None:
        self._tagger: Tagger | None = None
        self._log: TrainLogParser | None = None
        self._dump: ParsedDump | None = None

    def fit(
        self,
        X: Iterable[Items],
        y: Labels,
        X_dev: Iterable[Items] | None = None,
        y_dev: Labels | None = None,
    ) -> Self:
        """Train. The dev set is only reported on, in `training_log_`."""
        if (X_dev is None) != (y_dev is None):
            raise DataError("give both X_dev and y_dev, or neither")
        given = {theirs: getattr(self, ours, None) for ours, theirs in NAMES.items()}
        trainer = (self.trainer_cls or LinePerIterationTrainer)(
            algorithm=self.algorithm,
            params={name: value for name, value in given.items() if value is not None},
            verbose=self.verbose,
        )
        if not isinstance(trainer, BaseTrainer):
            raise TypeError("trainer_cls must be a subclass of crfc.pycrfsuite.Trainer")
        if self.template is not None:
            trainer.template = self.template
        for xseq, yseq in zip(X, label_lists(y, "y"), strict=True):
            trainer.append(xseq, yseq)
        if X_dev is not None and y_dev is not None:
            for xseq, yseq in zip(X_dev, label_lists(y_dev, "y_dev"), strict=True):
                trainer.append(xseq, yseq, 1)
        trainer.train(self.model_filename or "", holdout=-1 if X_dev is None else 1)
        assert trainer.native
        self._tagger, self._log, self._dump = Tagger(), trainer.logparser, None
        self._tagger._use(trainer.native)
        return self

    def predict(self, X: Iterable[Items]) -> Array:
        """An array of label lists, which is two-dimensional if they are equally long."""
        native = self._fitted().native
        assert native
        return by_sequence(X, native.tag_batch)

    def predict_single(self, xseq: Items) -> list[str]:
        return self._fitted().tag(xseq)

    def predict_marginals(self, X: Iterable[Items]) -> Array:
        return by_sequence(X, lambda sequences: list(map(self._fitted().marginals, sequences)))

    def predict_marginals_single(self, xseq: Items) -> list[dict[str, float]]:
        """Each token's probabilities by label."""
        return self._fitted().marginals(xseq)

    def score(self, X: Iterable[Items], y: Labels) -> float:
        """The share of tokens that get the right label."""
        return flat_accuracy_score(y, self.predict(X))

    # Like sklearn-crfsuite's, these are None until there is a model.

    @property
    def tagger_(self) -> Tagger | None:
        if self._tagger is None and self.model_filename:
            self._tagger = Tagger().open(self.model_filename).__enter__()
        return self._tagger

    @property
    def classes_(self) -> list[str] | None:
        return self.tagger_.labels() if self.tagger_ else None

    @property
    def size_(self) -> int | None:
        """Of the model's file, in bytes."""
        return int(self._info.header["size"]) if self._info else None

    @property
    def num_attributes_(self) -> int | None:
        return len(self._info.attributes) if self._info else None

    @property
    def attributes_(self) -> Sequence[str] | None:
        return list(self._info.attributes) if self._info else None

    @property
    def state_features_(self) -> Weights | None:
        """The weights by (attribute, label)."""
        return self._info.state_features if self._info else None

    @property
    def transition_features_(self) -> Weights | None:
        """The weights by (label, next label)."""
        return self._info.transitions if self._info else None

    @property
    def training_log_(self) -> TrainLogParser | None:
        return self._log

    @property
    def modelfile(self) -> SimpleNamespace:
        return SimpleNamespace(name=self.model_filename)

    def __sklearn_is_fitted__(self) -> bool:
        return self._tagger is not None or bool(
            self.model_filename and os.path.exists(self.model_filename)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_dump": None}

    @property
    def _info(self) -> ParsedDump | None:
        if self._dump is None and self.tagger_:
            self._dump = self.tagger_.info()
        return self._dump

    def _fitted(self) -> Tagger:
        if tagger := self._tagger or self.tagger_:
            return tagger
        raise NotFittedError("this CRF has no model yet; call fit, or give model_filename")


def by_sequence(X: Iterable[Items], predict: Callable[[list[Items]], Sequence[Sized]]) -> Array:
    """Refuses a flat list of tokens, each of which a template would take for a whole text."""
    sequences: list[Items] = [X] if isinstance(X, str) else list(X)
    results = predict(sequences)
    pairs = zip(sequences, results, strict=True)
    is_flat = len(results) > 1 and all(isinstance(x, str) and len(y) <= 1 for x, y in pairs)
    if is_flat or isinstance(X, str):
        raise DataError("X must hold a list of tokens for each sequence; for one sequence pass [X]")
    return np.array(results, object)
