"""Shares out overlapping entities among layers."""

from itertools import combinations, permutations

import numpy as np

from crfc._arrays import Flags, ranges
from crfc.model.model import MAX_LAYERS
from crfc.spans import Spans, innermost, outermost

FIRST_CHOICE = {"outer": outermost, "inner": innermost}
# Unless the user asks for it, a third or later layer must hold this share of the entities.
LEAST_SHARE = 0.005


def assign_layers(entities: Spans, first: str, most: int | None) -> list[Spans]:
    """The entities of each layer. Each takes all that it can of what the earlier ones left."""
    layers: list[Spans] = []
    total, rest = len(entities.starts), entities
    while not layers or (len(rest.starts) and len(layers) < (most or MAX_LAYERS)):
        taken = FIRST_CHOICE[first](rest)
        if most is None and len(layers) >= 2 and taken.sum() < LEAST_SHARE * total:
            break
        layers.append(rest.take(taken))
        rest = rest.take(~taken)
    return layers


def overlaps_of(layers: list[Spans], names: tuple[str, ...]) -> set[tuple[str, str, str]]:
    """The ways in which the types overlap, such as ("symptom", "contains", "body part")."""
    found = set()
    ordered = [spans.take(np.argsort(spans.starts)) for spans in layers]
    for earlier, later in combinations(ordered, 2):
        low = np.searchsorted(earlier.ends, later.starts, "right")
        counts = np.searchsorted(earlier.starts, later.ends) - low
        pairs = earlier.take(ranges(low, counts)), later.take(np.arange(len(low)).repeat(counts))
        for one, other in permutations(pairs):
            over, under = covers(one, other), covers(other, one)
            cases = {
                "contains": over & ~under,
                "coincides": over & under,
                "crosses": ~(over | under),
            }
            for overlap, holds in cases.items():
                types = {*zip(one.types[holds].tolist(), other.types[holds].tolist(), strict=True)}
                found |= {(names[a], overlap, names[b]) for a, b in types}
    return found


def covers(one: Spans, other: Spans) -> Flags:
    result: Flags = (one.starts <= other.starts) & (other.ends <= one.ends)
    return result
