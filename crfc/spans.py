"""Entities, as users get them and as arrays."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from _crfc.buffer import Buffer
from _crfc.entities.spans import SPAN, paint
from crfc._arrays import Array, Flags, Ids, Offsets

WORD = "word"  # the label of a word, as an entity


class Entity(NamedTuple):
    """A labelled span: code points in raw text, otherwise token indices. The end is exclusive."""

    start: int
    end: int
    label: str
    text: str = ""
    probability: float = 1.0  # of exactly this span with this label


class Spans(NamedTuple):
    """Entities as parallel arrays. Tokens are counted through all sequences; ends are exclusive."""

    starts: Offsets
    ends: Offsets
    types: Ids

    @classmethod
    def joined(cls, parts: Iterable[Spans]) -> Spans:
        none = np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int32)
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    @classmethod
    def united(cls, parts: Iterable[tuple[Spans, Sequence[str]]]) -> tuple[Spans, tuple[str, ...]]:
        """From spans with their own type names: all of them, once each, and all the names."""
        listed = list(parts)
        names = tuple(sorted({name for _, own in listed for name in own}))
        spans = cls.joined(
            spans._replace(types=renumbering(own, names)[spans.types]) for spans, own in listed
        )
        return spans.take(spans.distinct()) if len(listed) > 1 else spans, names

    def distinct(self) -> Offsets:
        """The index of the first of each set of equal spans, by start, end and type."""
        order = np.lexsort(self[::-1])
        first: Offsets = order[np.diff(self.take(order), prepend=-1).any(axis=0)]
        return first

    def take(self, chosen: Array) -> Spans:
        return Spans(self.starts[chosen], self.ends[chosen], self.types[chosen])

    def records(self) -> Buffer:
        """For the kernels: in order, and with a probability of 1."""
        records = np.ones(len(self.starts), SPAN)
        records["start"], records["end"], records["type"] = self.take(np.argsort(self.starts))
        return Buffer.of(records)

    def paint(self, offsets: Offsets, span_labels: Ids, outside: int) -> Ids:
        """A label for each token, from a table like `span_labels`. None may overlap."""
        path = paint(self.records(), Buffer.of(offsets), span_labels, outside)
        return np.frombuffer(path, np.int32)


def renumbering(old: Sequence[str], new: Sequence[str]) -> Ids:
    numbers = {name: number for number, name in enumerate(new)}
    return np.array([numbers[name] for name in old], np.int32)


def outermost(spans: Spans) -> Flags:
    """Which spans one layer holds: from the left, the longest that overlaps none before it."""
    return first_come(spans, (spans.types, -spans.ends, spans.starts))


def innermost(spans: Spans) -> Flags:
    """Likewise, but the one that ends first, and of those the shortest."""
    return first_come(spans, (spans.types, -spans.starts, spans.ends))


def first_come(spans: Spans, sort_keys: tuple[Array, ...]) -> Flags:
    if (spans.starts[1:] >= spans.ends[:-1]).all():
        return np.ones(len(spans.starts), bool)
    kept, end = np.zeros(len(spans.starts), bool), 0
    order: Array = np.lexsort(sort_keys)
    for k, start, stop in zip(
        *(a.tolist() for a in (order, spans.starts[order], spans.ends[order])), strict=True
    ):
        if start >= end:
            kept[k], end = True, stop
    return kept
