"""The result of an evaluation: scores as conlleval counts them, and their analysis on demand."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from crfc._arrays import Array, Flags
from crfc.corpus.sequence_texts import SequenceTexts
from crfc.evaluation.comparison import Comparison
from crfc.evaluation.counts import Intervals, Score, bootstrap
from crfc.evaluation.mistakes import KINDS, Confusion, Kind, Mistake, Pair, confusion_of, pair_up
from crfc.evaluation.reliability import calibration_error, reliability_of
from crfc.evaluation.span_alignment import Alignment
from crfc.evaluation.summary import Summary, by_document, telling_groups
lazy from crfc.evaluation.report.excerpts import ErrorSample
lazy from crfc.evaluation.report.page import page

type History = Sequence[tuple[float, float | None]]  # the objective and dev score of each pass


class Familiarity(NamedTuple):
    """Which gold entities, predicted entities and sequences are also in the training data."""

    gold: Flags
    predicted: Flags
    sequences: Flags


@dataclass(frozen=True, repr=False)
class Evaluation(Score):
    """Micro-averaged scores, as fractions. `str()` gives a table and `html()` a report.

    If the labels do not mark entities, each token counts as one, so F1 equals accuracy.
    """

    tokens: int
    has_entities: bool
    per_type: dict[str, Score]
    _right: list[int]
    _alignment: Alignment = field(compare=False)
    _opens_document: Flags = field(compare=False)
    _familiar: Familiarity | None = field(compare=False)
    _history: History = field(compare=False)

    @classmethod
    def of(
        cls,
        compared: Comparison,
        texts: SequenceTexts,
        opens_document: Flags | None = None,
        familiar: Familiarity | None = None,
        history: History = (),
    ) -> Self:
        """Count now and analyse later, because early stopping calls this on every pass."""
        gold, predicted, names, tokens, right, marks_entities = compared
        alignment = Alignment.of(gold, predicted, tuple(names), texts)
        counts = tally(alignment, gold.types, predicted.types, len(names))
        rows = zip(names, counts.tolist(), strict=True)
        correct, found, expected = counts.sum(axis=0).tolist()
        return cls(
            correct,
            found,
            expected,
            tokens,
            marks_entities,
            {name: Score(*row) for name, row in rows if any(row)},
            right,
            alignment,
            np.ones(len(texts), bool) if opens_document is None else opens_document,
            familiar,
            tuple(history),
        )

    @property
    def accuracy(self) -> float:
        return self._right[0] / max(self.tokens, 1)

    @property
    def column_accuracies(self) -> list[float]:
        """If there are several label columns."""
        return [count / max(self.tokens, 1) for count in self._right[1:]]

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
        return self._group("seen")

    @property
    def unseen(self) -> Score | None:
        return self._group("unseen")

    @property
    def overlap(self) -> int | None:
        """How many sequences are also in the training data. None without that data."""
        return int(self._familiar.sequences.sum()) if self._familiar else None

    @property
    def without_overlap(self) -> Score | None:
        """Of the other sequences. None if there is no overlap."""
        return self._group("without_overlap")

    @property
    def outermost(self) -> Score | None:
        """Of entities that lie within no longer one. None if nothing is nested."""
        return self._group("outermost")

    @property
    def inner(self) -> Score | None:
        return self._group("inner")

    @property
    def calibration_error(self) -> float | None:
        """The expected calibration error of the entities' probabilities, in 10 bins."""
        return calibration_error(self._reliability())

    def interval(self, level: float = 0.95, samples: int = 1000, seed: int = 0) -> Intervals:
        """Bootstrap intervals of precision, recall and F1, from resampling whole documents."""
        counts = by_document(self._by_sequence(), self._opens_document)
        return bootstrap(counts, level, samples, seed)

    def html(self) -> str:
        """A self-contained page with the scores, confusions, training curve and errors."""
        sample = ErrorSample()
        add_errors(sample, self)
        return page(self._summary, sample, self._history)

    def to_dict(self) -> dict[str, Any]:
        return self._summary.to_dict()

    def __repr__(self) -> str:
        names = ("accuracy", "precision", "recall", "f1")
        return f"Evaluation({', '.join(f'{name}={getattr(self, name):.4f}' for name in names)})"

    def __str__(self) -> str:
        return str(self._summary)

    @cached_property
    def _summary(self) -> Summary:
        return Summary(
            self.has_entities,
            self.tokens,
            self._right,
            self.per_type,
            self._groups,
            self.error_counts,
            self.confusion,
            self.overlap,
            self._by_sequence().astype(np.int32),
            self._opens_document,
            self._reliability(),
        )

    def _reliability(self) -> Array:
        predicted = self._alignment.predicted
        return reliability_of(predicted.found.probabilities, predicted.correct)

    @cached_property
    def _pairs(self) -> list[Pair]:
        return pair_up(self._alignment)

    @cached_property
    def _groups(self) -> dict[str, Score]:
        alignment, groups = self._alignment, {}
        if familiar := self._familiar:
            groups["unseen"], seen = split(alignment, familiar.gold, familiar.predicted)
            groups = {"seen": seen, **groups}
            others = self._by_sequence()[~familiar.sequences]
            groups["without_overlap"] = Score(*others.sum(axis=0).tolist())
        groups["outermost"], groups["inner"] = split(alignment, *alignment.inner())
        return groups

    def _group(self, name: str) -> Score | None:
        return telling_groups(self._groups, self.overlap).get(name)

    def _by_sequence(self) -> Array:
        alignment = self._alignment
        gold, predicted = alignment.gold.found.sequences, alignment.predicted.found.sequences
        return tally(alignment, gold, predicted, len(alignment.texts))


def summary_of(evaluation: Evaluation) -> Summary:
    return evaluation._summary


def add_errors(sample: ErrorSample, evaluation: Evaluation) -> None:
    sample.add(evaluation._alignment, evaluation._pairs, evaluation.has_entities)


def tally(alignment: Alignment, gold: Array, predicted: Array, groups: int) -> Array:
    """A row of (correct, predicted, gold) for each group, given the group of each entity."""
    columns = (gold[alignment.gold.correct], predicted, gold)
    return np.column_stack([np.bincount(column, minlength=groups) for column in columns])


def split(alignment: Alignment, gold: Flags, predicted: Flags) -> list[Score]:
    """The score of the entities that are not flagged, and of those that are."""
    return [Score(*row) for row in tally(alignment, gold, predicted, 2).tolist()]
