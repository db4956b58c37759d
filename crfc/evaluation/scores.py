"""The result of an evaluation: scores as conlleval counts them, and their analysis on demand."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from crfc._arrays import Array, Flags
from crfc.evaluation.counts import Intervals, Score, bootstrap
from crfc.evaluation.mistakes import KINDS, Confusion, Kind, Mistake, Pair, confusion_of, pair_up
from crfc.evaluation.span_alignment import Alignment, Lazy, LocatedSpans
lazy from crfc.evaluation.report.page import page


@dataclass(frozen=True, repr=False)
class Evaluation(Score):
    """Micro-averaged scores, as fractions. `str()` gives a table and `html()` a report.

    If the labels do not mark entities, each token counts as one, so F1 equals accuracy.
    """

    accuracy: float
    column_accuracies: list[float]  # if there are several label columns
    tokens: int
    has_entities: bool
    per_type: dict[str, Score]
    _alignment: Alignment = field(compare=False)
    _known: Lazy[set[str]] | None = field(compare=False)
    _history: tuple[tuple[float, float | None], ...] = field(compare=False)

    @classmethod
    def of(
        cls,
        gold: LocatedSpans,
        predicted: LocatedSpans,
        type_names: Sequence[str],
        *,
        accuracy: float,
        tokens: int,
        has_entities: bool,
        sequences: Callable[[], list[str | list[str]]],
        joiner: str,
        known: Callable[[], set[str]] | None = None,
        history: Sequence[tuple[float, float | None]] = (),
        by_column: Sequence[float] = (),
    ) -> Self:
        """Count now and analyse later, because early stopping calls this on every pass.

        `sequences` gives each as raw text or as tokens, which `joiner` joins. `known` gives the
        entity texts of the training data. `history` is the objective and dev score of each pass.
        """
        alignment = Alignment.of(gold, predicted, tuple(type_names), sequences, joiner)
        counts = tally(alignment, gold.types, predicted.types, len(type_names))
        rows = zip(type_names, counts.tolist(), strict=True)
        correct, found, expected = counts.sum(axis=0).tolist()
        return cls(
            correct,
            found,
            expected,
            accuracy,
            list(by_column),
            tokens,
            has_entities,
            {name: Score(*row) for name, row in rows if any(row)},
            alignment,
            Lazy(known) if known else None,
            tuple(history),
        )

    @cached_property
    def errors(self) -> list[Mistake]:
        """In the order of the text. Each wrong entity, gold or predicted, is in exactly one."""
        return [pair.describe(self._alignment) for pair in self._pairs]

    @cached_property
    def error_counts(self) -> dict[Kind, int]:
        counts = Counter(pair.kind for pair in self._pairs)
        return {kind: counts[kind] for kind in KINDS}

    @cached_property
    def confusion(self) -> Confusion:
        """Counts of (gold type, predicted type) on one span. None: that side lacks the span."""
        return confusion_of(self._alignment, self._pairs)

    @property
    def seen(self) -> Score | None:
        """Of entities whose text is an entity in the training data. None without that data."""
        return self._groups.get("seen")

    @property
    def unseen(self) -> Score | None:
        return self._groups.get("unseen")

    @property
    def outermost(self) -> Score | None:
        """Of entities that lie within no longer one. None if nothing is nested."""
        return self._groups.get("outermost")

    @property
    def inner(self) -> Score | None:
        return self._groups.get("inner")

    def interval(self, level: float = 0.95, samples: int = 1000, seed: int = 0) -> Intervals:
        """Bootstrap intervals of precision, recall and F1, from resampling whole sequences."""
        alignment = self._alignment
        gold, predicted = alignment.gold.found.sequences, alignment.predicted.found.sequences
        counts = tally(alignment, gold, predicted, len(alignment.sequences()))
        return bootstrap(counts, level, samples, seed)

    def html(self) -> str:
        """A self-contained page with the scores, confusions, training curve and errors."""
        return page(
            self,
            self._intervals,
            self._groups,
            self._history,
            self._alignment,
            self._pairs,
        )

    def to_dict(self) -> dict[str, Any]:
        groups = dict.fromkeys(("seen", "unseen", "outermost", "inner")) | {
            name: score.to_dict() for name, score in self._groups.items()
        }
        return {
            "accuracy": self.accuracy,
            **super().to_dict(),
            "column_accuracies": self.column_accuracies,
            "tokens": self.tokens,
            "f1_interval": list(self._intervals.f1) if self._intervals else None,
            "error_counts": dict(self.error_counts),
            **groups,
            "per_type": {name: score.to_dict() for name, score in self.per_type.items()},
        }

    def __repr__(self) -> str:
        names = ("accuracy", "precision", "recall", "f1")
        return f"Evaluation({', '.join(f'{name}={getattr(self, name):.4f}' for name in names)})"

    def __str__(self) -> str:
        rows = [] if "" in self.per_type else list(self.per_type.items())
        rows += [(f"({name})", score) for name, score in {"all": self, **self._groups}.items()]
        # Names go last, where their width on screen cannot upset the columns.
        lines = [
            f"precision  recall      F1     gold  predicted  "
            f"{'type' if self.has_entities else 'label'}",
            *(
                f"{100 * score.precision:9.2f}{100 * score.recall:8.2f}{100 * score.f1:8.2f}"
                f"{score.gold:9}{score.predicted:11}  {name}"
                for name, score in rows
            ),
            "",
        ]
        if self._intervals:
            low, high = self._intervals.f1
            lines.append(
                f"F1 {100 * self.f1:.2f}, 95% interval {100 * low:.2f} to {100 * high:.2f}"
            )
        if self.has_entities:
            counts = (f"{count:,} {kind}" for kind, count in self.error_counts.items())
            lines.append(f"errors: {', '.join(counts)}")
        lines.append(f"accuracy {100 * self.accuracy:.2f}% of {self.tokens:,} tokens")
        if shares := [f"{share:.2%}" for share in self.column_accuracies]:
            lines.append(f"accuracy in each label column: {', '.join(shares)}")
        return "\n".join(lines)

    @cached_property
    def _pairs(self) -> list[Pair]:
        return pair_up(self._alignment)

    @cached_property
    def _intervals(self) -> Intervals | None:
        """Resampling one sequence would claim a certainty that is not there."""
        return self.interval() if len(self._alignment.sequences()) > 1 else None

    @cached_property
    def _groups(self) -> dict[str, Score]:
        alignment, groups = self._alignment, {}
        if self._known:
            sides = (alignment.gold, alignment.predicted)
            gold, predicted = (alignment.has_text_in(side, self._known()) for side in sides)
            groups["seen"], groups["unseen"] = split(alignment, ~gold, ~predicted)
        gold, predicted = alignment.inner()
        if gold.any() or predicted.any():
            groups["outermost"], groups["inner"] = split(alignment, gold, predicted)
        return groups


def tally(alignment: Alignment, gold: Array, predicted: Array, groups: int) -> Array:
    """A row of (correct, predicted, gold) for each group, given the group of each entity."""
    columns = (gold[alignment.gold.correct], predicted, gold)
    return np.column_stack([np.bincount(column, minlength=groups) for column in columns])


def split(alignment: Alignment, gold: Flags, predicted: Flags) -> list[Score]:
    """The score of the entities that are not flagged, and of those that are."""
    return [Score(*row) for row in tally(alignment, gold, predicted, 2).tolist()]
