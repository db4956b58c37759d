"""What the trainers report after each pass, and what a finished run records."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from crfc._arrays import Floats


class Progress(NamedTuple):
    """A trainer is a generator of these, one for each pass over the data."""

    stage: str
    weights: Floats  # valid until the generator is resumed
    objective: float
    gap: float = math.inf  # the estimated distance to the optimum
    stop_reason: str | None = None
    is_exact: bool = True  # False for a sum of losses taken while the weights were moving


@dataclass(frozen=True)
class Step:
    """One pass over the training data. Pass 0 has only a stage in reading the other inputs."""

    passes: int
    stage: str
    objective: float
    seconds: float  # since training began
    done: float  # a guess at how far training has come, from 0 to 1
    dev_score: float | None  # F1, which is accuracy if the labels are not entities
    layer: int  # each counts its passes from 1


@dataclass(frozen=True)
class Training:
    """The record of a training run. Objectives, passes and weights are summed over the layers."""

    objective: float
    evaluations: int  # passes over the data
    weights: int  # that the model defines
    seconds: float
    stop_reason: str
    pairs: str  # "all" or "seen"
    best_pass: int  # the one that the model's last layer comes from
    dev_score: float | None
    collision_rate: float | None  # with buckets: the share of attributes that share theirs
    repaired_labels: int  # gold labels changed to fit the tag scheme
    preset: str | None
    l1: float
    l2: float
    notes: list[str]  # about the data: dictionaries, and entities that were changed or left out
    history: list[Step] = field(repr=False)
    layers: int = 1
