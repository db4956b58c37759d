"""Linear-chain conditional random fields: `read` data, `train` a `Tagger`, and `evaluate` it."""

import _crfc

__version__ = "0.1.0"

if _crfc.INTERFACE != 1:
    raise ImportError(
        f"the compiled modules in {_crfc.__path__[0]} come from another version of crfc; "
        "reinstall it"
    )

from crfc.corpus.corpus import Corpus
from crfc.errors import DataError, Error, ModelError, TemplateError
from crfc.features.vectors import WithVectors
from crfc.spans import Entity
from crfc.tagger import Tagger

# A process that only tags never loads these.
lazy from crfc.api import Interrupted, check_gradient, evaluate, train, tune
lazy from crfc.formats.reading import read

__all__ = [
    "Corpus",
    "DataError",
    "Entity",
    "Error",
    "Interrupted",
    "ModelError",
    "Tagger",
    "TemplateError",
    "WithVectors",
    "check_gradient",
    "evaluate",
    "read",
    "train",
    "tune",
]
