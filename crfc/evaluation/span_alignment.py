"""Gold and predicted entities side by side: which are correct, and what they say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from crfc._arrays import Array, Flags, Floats, Ids, Offsets, offsets_of
from crfc.corpus.sequence_texts import SequenceTexts
from crfc.spans import Entity, renumbering


class LocatedSpans(NamedTuple):
    """Entities as parallel arrays, in any order. They may nest or cross, but not repeat.

    Starts and ends count within the sequence, as those of an `Entity` do.
    """

    sequences: Offsets
    starts: Offsets
    ends: Offsets
    types: Ids
    probabilities: Floats | None = None

    @classmethod
    def joined(cls, parts: Sequence[LocatedSpans], firsts: Sequence[int]) -> Self:
        """Of consecutive blocks, each with the number of its first sequence."""
        sequences = [part.sequences + first for part, first in zip(parts, firsts, strict=True)]
        starts = np.concatenate([part.starts for part in parts])
        ends = np.concatenate([part.ends for part in parts])
        types = np.concatenate([part.types for part in parts])
        known = [part.probabilities for part in parts if part.probabilities is not None]
        probabilities = np.concatenate(known) if len(known) == len(parts) else None
        return cls(np.concatenate(sequences), starts, ends, types, probabilities)

    def take(self, chosen: Array) -> LocatedSpans:
        probabilities = None if self.probabilities is None else self.probabilities[chosen]
        places = self.sequences[chosen], self.starts[chosen], self.ends[chosen]
        return LocatedSpans(*places, self.types[chosen], probabilities)

    def renamed(self, old: Sequence[str], new: Sequence[str]) -> Self:
        """With their types numbered by other names."""
        return self._replace(types=renumbering(old, new)[self.types])

    def probabilities_of(self, others: LocatedSpans) -> Floats:
        """Those that the others have here, and 0 for any that is not here."""
        assert self.probabilities is not None
        return np.append(self.probabilities, np.float32(0))[sides_of(others, self)[0].twins]


@dataclass(frozen=True)
class Side:
    """The gold or the predicted entities.

    `starts` and `ends` lay all sequences end to end, the same way on both sides, so that
    entities can be compared without regard to their sequence.
    """

    found: LocatedSpans
    starts: Offsets
    ends: Offsets
    twins: Offsets  # the same entity on the other side, or -1

    @property
    def correct(self) -> Flags:
        return self.twins >= 0

    def in_order(self, chosen: Flags) -> Offsets:
        """The chosen entities by start, the longest first, then by type."""
        some = np.flatnonzero(chosen)
        return some[np.lexsort((self.found.types[some], -self.ends[some], self.starts[some]))]


@dataclass(frozen=True)
class Alignment:
    gold: Side
    predicted: Side
    type_names: tuple[str, ...]
    texts: SequenceTexts

    @classmethod
    def of(
        cls,
        gold: LocatedSpans,
        predicted: LocatedSpans,
        type_names: tuple[str, ...],
        texts: SequenceTexts,
    ) -> Self:
        return cls(*sides_of(gold, predicted), type_names, texts)

    def entity(self, side: Side, index: int) -> Entity:
        sequences, starts, ends, types, probabilities = side.found
        start, end = int(starts[index]), int(ends[index])
        text = self.texts.text(int(sequences[index]), start, end)
        probability = 1.0 if probabilities is None else float(probabilities[index])
        return Entity(start, end, self.type_names[types[index]], text, probability)

    def inner(self) -> tuple[Flags, Flags]:
        """Which gold and which predicted entities are inner.

        A correct prediction follows its gold twin, so that recall is exact even when the entity
        around it was missed.
        """
        gold, predicted = enclosed(self.gold), enclosed(self.predicted)
        correct = self.predicted.correct
        predicted[correct] = gold[self.predicted.twins[correct]]
        return gold, predicted


def sides_of(gold: LocatedSpans, predicted: LocatedSpans) -> tuple[Side, Side]:
    numbers, starts, ends, types = np.hstack([gold[:4], predicted[:4]])
    extents = np.zeros(numbers.max(initial=0) + 1, np.int64)
    np.maximum.at(extents, numbers, ends)
    shifts = offsets_of(extents)[numbers]
    starts, ends = starts + shifts, ends + shifts

    # The sort is stable, so a gold entity comes directly before its twin.
    tails = ends * (types.max(initial=0) + 1) + types
    order = np.lexsort((tails, starts))
    same = (np.diff(starts[order]) == 0) & (np.diff(tails[order]) == 0)
    in_gold, in_predicted = order[:-1][same], order[1:][same]
    split = len(gold.starts)
    twins = np.full(len(starts), -1, np.int64)
    twins[in_gold], twins[in_predicted] = in_predicted - split, in_gold
    return (
        Side(gold, starts[:split], ends[:split], twins[:split]),
        Side(predicted, starts[split:], ends[split:], twins[split:]),
    )


def enclosed(side: Side) -> Flags:
    """Whether each entity lies within a longer one."""
    order = side.in_order(np.ones(len(side.starts), bool))
    starts, ends = side.starts[order], side.ends[order]
    # Entities that share a span do not enclose each other: all take the answer of the first.
    is_first = (np.diff(starts, prepend=-1) != 0) | (np.diff(ends, prepend=-1) != 0)
    reach_before = np.maximum.accumulate(np.concatenate([[-1], ends]))[:-1]
    result = np.empty(len(order), bool)
    result[order] = (reach_before >= ends)[is_first][np.cumsum(is_first) - 1]
    return result
