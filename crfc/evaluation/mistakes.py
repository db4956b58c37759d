"""Pairing wrong gold entities with wrong predictions, so that each is in exactly one error."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from crfc.evaluation.span_alignment import Alignment, Side
from crfc.spans import Entity

Kind = Literal["boundary", "type", "missed", "spurious"]
KINDS: tuple[Kind, ...] = ("boundary", "type", "missed", "spurious")
Confusion = dict[tuple[str | None, str | None], int]


class Mistake(NamedTuple):
    """An error. A missed entity has no `predicted`, and a spurious one no `gold`."""

    kind: Kind
    sequence: int
    gold: Entity | None
    predicted: Entity | None


class Wrong(NamedTuple):
    """An entity without a twin, placed as in its `Side`, where it is entry `number`."""

    start: int
    end: int
    type: int
    sequence: int
    number: int


class Pair(NamedTuple):
    """An error before its text is looked up."""

    kind: Kind
    gold: Wrong | None
    predicted: Wrong | None

    @property
    def anchor(self) -> Wrong:
        entity = self.gold or self.predicted
        assert entity
        return entity

    def describe(self, alignment: Alignment) -> Mistake:
        gold = alignment.entity(alignment.gold, self.gold.number) if self.gold else None
        got = (
            alignment.entity(alignment.predicted, self.predicted.number) if self.predicted else None
        )
        return Mistake(self.kind, self.anchor.sequence, gold, got)


Couples = Iterator[tuple[Wrong, Wrong]]


def sharing(key: Callable[[Wrong], Hashable], gold: list[Wrong], predicted: list[Wrong]) -> Couples:
    waiting: dict[Hashable, deque[Wrong]] = defaultdict(deque)
    for entity in gold:
        waiting[key(entity)].append(entity)
    for entity in predicted:
        if candidates := waiting.get(key(entity)):
            yield candidates.popleft(), entity


def overlapping(gold: list[Wrong], predicted: list[Wrong]) -> Couples:
    """Left to right, each entity takes the latest of its type that is still open opposite."""
    waiting: dict[tuple[int, bool], list[Wrong]] = defaultdict(list)
    both = [(entity, True) for entity in gold] + [(entity, False) for entity in predicted]
    for entity, is_gold in sorted(both, key=lambda item: item[0].start):
        opposite = waiting[entity.type, not is_gold]
        while opposite and opposite[-1].end <= entity.start:
            opposite.pop()
        if opposite:
            yield (entity, opposite.pop()) if is_gold else (opposite.pop(), entity)
        else:
            waiting[entity.type, is_gold].append(entity)


# The closest likeness first. Each round sees only what the earlier ones left.
ROUNDS: list[tuple[Kind, Callable[[list[Wrong], list[Wrong]], Couples]]] = [
    ("type", partial(sharing, attrgetter("start", "end"))),
    ("boundary", partial(sharing, attrgetter("type", "start"))),
    ("boundary", partial(sharing, attrgetter("type", "end"))),
    ("boundary", overlapping),
]


def wrong_entities(side: Side) -> list[Wrong]:
    order = side.in_order(~side.correct)
    columns = (side.starts, side.ends, side.found.types, side.found.sequences)
    return list(
        map(Wrong, *(column[order].tolist() for column in columns), order.tolist(), strict=True)
    )


def pair_up(alignment: Alignment) -> list[Pair]:
    """All errors, in the order of the text."""
    gold, predicted = wrong_entities(alignment.gold), wrong_entities(alignment.predicted)
    pairs: list[Pair] = []
    for kind, couple in ROUNDS:
        couples = dict(couple(gold, predicted))
        pairs += (Pair(kind, *both) for both in couples.items())
        taken = set(couples.values())
        gold = [entity for entity in gold if entity not in couples]
        predicted = [entity for entity in predicted if entity not in taken]
    pairs += (Pair("missed", entity, None) for entity in gold)
    pairs += (Pair("spurious", None, entity) for entity in predicted)
    return sorted(pairs, key=lambda pair: pair.anchor[:3])


def confusion_of(alignment: Alignment, pairs: list[Pair]) -> Confusion:
    names, gold = alignment.type_names, alignment.gold
    correct = np.bincount(gold.found.types[gold.correct]).tolist()
    counts: Counter[tuple[str | None, str | None]] = Counter(
        {(name, name): count for name, count in zip(names, correct, strict=False) if count}
    )
    for kind, *both in pairs:
        wanted, got = (names[entity.type] if entity else None for entity in both)
        counts.update([(wanted, None), (None, got)] if kind == "boundary" else [(wanted, got)])
    return dict(counts.most_common())
