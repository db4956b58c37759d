"""Precision, recall and F1 from counts of entities, and their bootstrap intervals."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crfc._arrays import Array

DRAWS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Score:
    """Counts of entities. One is correct if its start, its end and its type all are."""

    correct: int
    predicted: int
    gold: int

    @property
    def precision(self) -> float:
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.predicted + self.gold, 1)

    def __add__(self, other: Score) -> Score:
        return Score(
            self.correct + other.correct, self.predicted + other.predicted, self.gold + other.gold
        )

    def to_dict(self) -> dict[str, Any]:
        names = ("precision", "recall", "f1", "correct", "predicted", "gold")
        return {name: getattr(self, name) for name in names}


class Intervals(NamedTuple):
    """The low and the high end of each score."""

    precision: tuple[float, float]
    recall: tuple[float, float]
    f1: tuple[float, float]


def bootstrap(counts: Array, level: float, samples: int, seed: int) -> Intervals:
    """Percentile intervals, from a row of (correct, predicted, gold) for each document."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    if samples < 1:
        raise ValueError(f"samples must be at least 1, not {samples!r}")
    if not len(counts):
        return Intervals((0.0, 0.0), (0.0, 0.0), (0.0, 0.0))
    # Documents with equal counts are interchangeable. Drawing how many of each sort there are
    # gives the same distribution as drawing documents, at a cost that hardly grows with the data.
    sorts, sizes = np.unique(counts, axis=0, return_counts=True)
    random, step = np.random.default_rng(seed), max(DRAWS_AT_ONCE // len(sorts), 1)
    scores: list[Score] = []
    for done in range(0, samples, step):
        draws = random.multinomial(len(counts), sizes / len(counts), min(step, samples - done))
        scores += (Score(*totals) for totals in (draws @ sorts).tolist())
    values = [(score.precision, score.recall, score.f1) for score in scores]
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0).tolist()
    return Intervals(*zip(low, high, strict=True))
