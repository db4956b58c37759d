"""Linear-chain conditional random fields: `read` data, `train` a `Tagger`, and `evaluate` it."""

import _crfc

__version__ = "0.1.0"

if _crfc.INTERFACE != 1:
    raise ImportError(
        f"the compiled modules in {_crfc.__path__[0]} come from another version of crfc; "
        "reinstall it"
    )

from crfc.errors import DataError, Error, ModelError, TemplateError
lazy from crfc.api import Interrupted, Tuning, check_gradient, evaluate, train, tune
lazy from crfc.compaction import Compaction

# Each loads on first use, as does NumPy. A process that only tags never loads the training code.
lazy from crfc.corpus.corpus import Corpus, Document
lazy from crfc.evaluation.counts import Intervals, Score
lazy from crfc.evaluation.mistakes import Mistake
lazy from crfc.evaluation.scores import Evaluation
lazy from crfc.features.vectors import WithVectors
lazy from crfc.formats.reading import read
lazy from crfc.inference.explanation import Decision, Reason, SpanDecision
lazy from crfc.spans import Entity
lazy from crfc.tagger import Tagger
lazy from crfc.training.gradient_check import GradientCheck
lazy from crfc.training.options import TrainOptions, TuneOptions
lazy from crfc.training.progress import Step, Training
lazy from crfc.training.tuning import Trial

__all__ = [
    "Compaction",
    "Corpus",
    "DataError",
    "Decision",
    "Document",
    "Entity",
    "Error",
    "Evaluation",
    "GradientCheck",
    "Interrupted",
    "Intervals",
    "Mistake",
    "ModelError",
    "Reason",
    "Score",
    "SpanDecision",
    "Step",
    "Tagger",
    "TemplateError",
    "TrainOptions",
    "Training",
    "Trial",
    "TuneOptions",
    "Tuning",
    "WithVectors",
    "check_gradient",
    "evaluate",
    "read",
    "train",
    "tune",
]
