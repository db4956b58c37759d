"""What the trainers report after each pass, and what a finished run records."""

from dataclasses import dataclass, field
from typing import NamedTuple

from crfc._arrays import Floats


class Progress(NamedTuple):
    """A trainer is a generator of these, one for each pass over the data."""

    stage: str
    weights: Floats  # valid until the generator is resumed
    objective: float
    stop_reason: str | None = None


@dataclass(frozen=True)
class Step:
    """One pass over the training data."""

    passes: int
    stage: str
    objective: float
    seconds: float  # since training began


@dataclass(frozen=True)
class Training:
    """The record of a training run."""

    objective: float
    evaluations: int  # passes over the data
    weights: int  # that the model defines
    seconds: float
    stop_reason: str
    history: list[Step] = field(repr=False)
