"""The record of a training run, with the fields and the wording of python-crfsuite's."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from crfc._arrays import Ids, Offsets
from crfc.evaluation.counts import Score

Iteration = dict[str, Any]


class LabelScore(NamedTuple):
    """Counts of tokens: right, predicted and gold. Without gold ones there are no scores."""

    match: int
    model: int
    ref: int
    precision: float | None
    recall: float | None
    f1: float | None


class TrainLogParser:
    """Nothing needs parsing: the trainer fills this in as it writes the log."""

    def __init__(self) -> None:
        self.featgen_percent = 100
        self.featgen_num_features: int | None = None
        self.featgen_seconds: float | None = None
        self.training_seconds: float | None = None
        self.storing_seconds: float | None = None
        self.iterations: list[Iteration] = []
        self.log: list[str] = []  # the lines
        self.events: list[tuple[str, int, int]] = []  # each with its stretch of lines

    @property
    def last_iteration(self) -> Iteration | None:
        return self.iterations[-1] if self.iterations else None

    @property
    def last_log(self) -> str:
        _, start, end = self.events[-1]
        return "".join(self.log[start:end])

    def feed(self, line: str) -> str | None:
        """Returns the event that this line completes, if any."""
        self.log.append(line)
        event, _, end = self.events[-1] if self.events else (None, 0, 0)
        return event if len(self.log) == end else None


def holdout_scores(labels: Sequence[str], gold: Ids, found: Ids, offsets: Offsets) -> Iteration:
    """As in CRFsuite, a label that the holdout lacks counts as zero in the averages."""
    right = gold == found
    counts = (
        np.bincount(ids, minlength=len(labels)).tolist() for ids in (gold[right], found, gold)
    )
    scores = dict(zip(labels, map(Score, *counts, strict=True), strict=True))
    result: Iteration = {"scores": {}}
    for label, score in scores.items():
        shares = (score.precision, score.recall, score.f1) if score.gold else (None,) * 3
        result["scores"][label] = LabelScore(score.correct, score.predicted, score.gold, *shares)
    for name in ("precision", "recall", "f1"):
        result[f"avg_{name}"] = sum(getattr(score, name) for score in scores.values()) / len(labels)
    whole = np.diff(np.append(0, np.cumsum(~right))[offsets]) == 0
    for name, flags in (("item", right), ("instance", whole)):
        result[f"{name}_accuracy"] = share = Fraction(int(flags.sum()), len(flags))
        result[f"{name}_accuracy_float"] = float(share)
    return result


def describe(iteration: Iteration, items: int, instances: int) -> str:
    """`items` and `instances` are the holdout's numbers of tokens and sequences."""
    text = (
        "***** Iteration #{num} *****\nLoss: {loss:f}\nFeature norm: {feature_norm:f}\n"
        "Active features: {active_features}\nSeconds required for this iteration: {time:.3f}\n"
    ).format_map(iteration)
    if iteration["scores"]:
        text += "Performance by label (#match, #model, #ref) (precision, recall, F1):\n"
        for label, score in iteration["scores"].items():
            shares = ", ".join("******" if x is None else f"{x:.4f}" for x in score[3:])
            text += f"    {label}: {score[:3]} ({shares})\n"
        averages = (f"{iteration[f'avg_{name}']:f}" for name in ("precision", "recall", "f1"))
        text += f"Macro-average precision, recall, F1: ({', '.join(averages)})\n"
        for name, total in (("item", items), ("instance", instances)):
            share = iteration[f"{name}_accuracy"]
            text += f"{name.title()} accuracy: {share * total} / {total} ({float(share):.4f})\n"
    return text + "\n"
