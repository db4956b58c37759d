"""The figures of an evaluation, as plain data that add up over the blocks of a file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from crfc._arrays import Array, Flags
from crfc.evaluation.counts import Intervals, Score, bootstrap
from crfc.evaluation.mistakes import KINDS, Confusion, Kind
from crfc.evaluation.reliability import calibration_error

GROUPS = ("seen", "unseen", "outermost", "inner", "without_overlap")


@dataclass(frozen=True)
class Summary:
    has_entities: bool
    tokens: int
    right: list[int]  # tokens: overall, then in each of several label columns
    per_type: dict[str, Score]
    all_groups: dict[str, Score]  # also those that say nothing here, but may for the whole file
    error_counts: dict[Kind, int]
    confusion: Confusion
    overlap: int | None  # sequences that are also in the training data
    by_sequence: Array  # a row of (correct, predicted, gold) for each
    opens_document: Flags  # for each sequence
    reliability: Array  # see `reliability_of`

    @classmethod
    def joined(cls, parts: Sequence[Summary]) -> Self:
        confusion: Counter[tuple[str | None, str | None]] = Counter()
        for part in parts:
            confusion.update(part.confusion)
        return cls(
            any(part.has_entities for part in parts),
            sum(part.tokens for part in parts),
            np.sum([part.right for part in parts], axis=0).tolist(),
            dict(sorted(added(part.per_type for part in parts).items())),
            added(part.all_groups for part in parts),
            {kind: sum(part.error_counts[kind] for part in parts) for kind in KINDS},
            dict(confusion.most_common()),
            None if parts[0].overlap is None else sum(part.overlap or 0 for part in parts),
            np.concatenate([part.by_sequence for part in parts]),
            np.concatenate([part.opens_document for part in parts]),
            np.sum([part.reliability for part in parts], axis=0),
        )

    @property
    def total(self) -> Score:
        return sum(self.per_type.values(), Score(0, 0, 0))

    @property
    def accuracies(self) -> list[float]:
        return [count / max(self.tokens, 1) for count in self.right]

    @property
    def groups(self) -> dict[str, Score]:
        return telling_groups(self.all_groups, self.overlap)

    @property
    def unit(self) -> str:
        """What the intervals resample."""
        documents = 1 + np.count_nonzero(self.opens_document[1:])
        return "documents" if 1 < documents < len(self.by_sequence) else "sequences"

    @cached_property
    def intervals(self) -> Intervals | None:
        """Resampling one sequence would claim a certainty that is not there."""
        if len(self.by_sequence) < 2:
            return None
        return bootstrap(by_document(self.by_sequence, self.opens_document), 0.95, 1000, 0)

    @property
    def overlap_warning(self) -> str:
        if not self.overlap:
            return ""
        count = len(self.by_sequence)
        return (
            f"overlap: {self.overlap:,} of {count:,} test sequences ({self.overlap / count:.1%}) "
            "are also in the training data, so the scores may be too high"
        )

    def to_dict(self) -> dict[str, Any]:
        accuracy, *by_column = self.accuracies
        return {
            "accuracy": accuracy,
            **self.total.to_dict(),
            "column_accuracies": by_column,
            "tokens": self.tokens,
            "f1_interval": list(self.intervals.f1) if self.intervals else None,
            "error_counts": dict(self.error_counts),
            **dict.fromkeys(GROUPS),
            **{name: score.to_dict() for name, score in self.groups.items()},
            "overlap": self.overlap,
            "calibration_error": calibration_error(self.reliability),
            "per_type": {name: score.to_dict() for name, score in self.per_type.items()},
        }

    def __str__(self) -> str:
        total, (accuracy, *by_column) = self.total, self.accuracies
        rows = [] if "" in self.per_type else list(self.per_type.items())
        for name, score in {"all": total, **self.groups}.items():
            rows.append((f"({name.replace('_', ' ')})", score))
        # Names go last, where their width on screen cannot upset the columns.
        lines = [
            f"precision  recall      F1     gold  predicted  "
            f"{'type' if self.has_entities else 'label'}",
            *(
                f"{100 * score.precision:9.2f}{100 * score.recall:8.2f}{100 * score.f1:8.2f}"
                f"{score.gold:9}{score.predicted:11}  {printable(name)}"
                for name, score in rows
            ),
            "",
        ]
        if self.intervals:
            low, high = self.intervals.f1
            lines.append(
                f"F1 {100 * total.f1:.2f}, 95% interval {100 * low:.2f} to {100 * high:.2f}"
                + " over documents" * (self.unit == "documents")
            )
        if self.has_entities:
            counts = (f"{count:,} {kind}" for kind, count in self.error_counts.items())
            lines.append(f"errors: {', '.join(counts)}")
        lines.append(f"accuracy {100 * accuracy:.2f}% of {self.tokens:,} tokens")
        if shares := [f"{share:.2%}" for share in by_column]:
            lines.append(f"accuracy in each label column: {', '.join(shares)}")
        return "\n".join(lines + [self.overlap_warning] * bool(self.overlap))


def printable(name: str) -> str:
    return name if name.isprintable() else repr(name)[1:-1]


def added(parts: Iterable[Mapping[str, Score]]) -> dict[str, Score]:
    totals: dict[str, Score] = defaultdict(lambda: Score(0, 0, 0))
    for part in parts:
        for name, score in part.items():
            totals[name] += score
    return dict(totals)


def telling_groups(groups: dict[str, Score], overlap: int | None) -> dict[str, Score]:
    """Without those that only repeat the overall score."""
    idle = ["without_overlap"] * (not overlap)
    idle += ["outermost", "inner"] * (groups["inner"] == Score(0, 0, 0))
    return {name: score for name, score in groups.items() if name not in idle}


def by_document(by_sequence: Array, opens_document: Flags) -> Array:
    """The rows to resample. A single document shows no spread, so its sequences stand in."""
    starts = np.append(0, 1 + np.flatnonzero(opens_document[1:]))
    return np.add.reduceat(by_sequence, starts, dtype=np.int64) if len(starts) > 1 else by_sequence
