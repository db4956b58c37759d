"""Chooses the weights of a smaller model. Keys stay whole, so no attributes come to collide."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from _crfc.table import SLOT
from crfc._arrays import Flags, Floats, Offsets
from crfc._options import checked
from crfc.errors import Error
from crfc.features.columns import ColumnFeatures
from crfc.model.attributes import KnownAttributes
from crfc.model.model import Model
from crfc.model.quantised import QuantisedRows, cell_type
from crfc.model.weights import MAX_WEIGHT, Rows
from crfc.storage.writing import size_of

FILL = 0.8  # of the attribute table, unless it is packed; at 0.9, tagging takes a tenth longer
# The most frequent attributes keep whole, exact rows, which are quickest to add.
EXACT_SHARE = 0.15  # of the file
# Mined terms may displace weights up to this share of the file. It was chosen on a held-out fifth
# of CoNLL-2000's training set, and on cMedQANER's dev set.
MINED_SHARE = 0.4
SECOND_PASS_SHARE = 0.15
# A feature that is a large number has a small weight that matters, and is among the most frequent.
EXACT_FEATURES = 32


class Listed(NamedTuple):
    """Some weights of one layer, in the order of their attributes."""

    attributes: Offsets
    places: Offsets
    weights: Floats

    @classmethod
    def of(cls, rows: Rows, smallest: float, most: int | None = None) -> Self:
        """Those that are not zero or below `smallest`; of more than `most`, about the largest."""
        layout, sizes = rows.layout, np.abs(rows.weights)
        if most is not None and most < len(sizes):
            smallest = max(smallest, np.partition(sizes, -most)[-most])
        places = np.flatnonzero((sizes >= smallest) & (sizes > 0))
        attributes = places // layout.width
        listed = attributes >= layout.dense
        at = places[listed] - layout.dense * layout.width
        attributes[listed] = layout.dense + np.searchsorted(layout.offsets, at, "right") - 1
        return cls(attributes, places, rows.weights[places])

    def where(self, chosen: Flags) -> Self:
        return type(self)(self.attributes[chosen], self.places[chosen], self.weights[chosen])


class Pruner:
    """Prunes the state or the edge attributes, and every layer's rows for them.

    The first `exact` attributes keep their rows. Of the others' weights, only `listed` remain.
    """

    def __init__(self, model: Model, name: str, prune: float, most: int | None) -> None:
        self.known: KnownAttributes = getattr(model, name)
        self.rows, self.exact = [getattr(layer, name) for layer in model.layers], 0
        self.listed = [Listed.of(rows, prune, most) for rows in self.rows]
        self.cell_bytes = [cell_type(rows.layout.width).itemsize for rows in self.rows]
        self.row_bytes = 4 * sum(rows.layout.width for rows in self.rows)
        # What an attribute takes without its weights: a slot, offsets and a name; or, if packed,
        # a byte for each offset, and its name or else its key.
        table, names = self.known.table, self.known.names
        needs_key = not names or table.buckets
        key, offset = (8 * bool(needs_key), 1) if model.is_packed else (SLOT.itemsize / FILL, 4)
        self.entry_bytes = np.full(table.size, float(key + offset * len(self.rows)))
        if names:
            self.entry_bytes += offset + np.diff(names.bounds)

    def keep_exact(self, count: int) -> None:
        self.exact = min(count, self.known.table.size)
        self.listed = [each.where(each.attributes >= self.exact) for each in self.listed]

    def worth(self, price: float) -> list[Listed]:
        """The weights that pay `price` for each byte, and together pay for their attribute too.

        A weight is worth its square, the penalty that training was willing to bear for it, and
        less the later its attribute comes: they are roughly in order of frequency. The square root
        changed the marginals least on a held-out fifth of CoNLL-2000's training set.
        """
        profit, paying = -price * self.entry_bytes, []
        for each, size in zip(self.listed, self.cell_bytes, strict=True):
            gain = np.square(each.weights) / np.sqrt(1.0 + each.attributes) - price * size
            profit += np.bincount(each.attributes, gain.clip(0), len(profit))
            paying.append(gain > 0)
        return [
            each.where(pays & (profit[each.attributes] > 0))
            for each, pays in zip(self.listed, paying, strict=True)
        ]

    def kept(self, listed: Iterable[Listed]) -> Flags:
        kept = np.arange(self.known.table.size) < self.exact
        for each in listed:
            kept[each.attributes] = True
        return kept

    def size(self, listed: list[Listed]) -> float:
        """In bytes, if quantised."""
        cells = np.dot([len(each.weights) for each in listed], self.cell_bytes)
        return float(
            self.entry_bytes[self.kept(listed)].sum() + cells + self.exact * self.row_bytes
        )

    def built(self, listed: list[Listed], quantise: bool) -> tuple[KnownAttributes, list[Rows]]:
        ids = np.flatnonzero(self.kept(listed))
        return KnownAttributes.among([self.known], ids, FILL), [
            self.rebuilt(rows, each, ids, quantise)
            for rows, each in zip(self.rows, listed, strict=True)
        ]

    def rebuilt(self, old: Rows, listed: Listed, ids: Offsets, quantise: bool) -> Rows:
        width, dense = old.layout.width, self.exact
        offsets = np.append(np.searchsorted(listed.attributes, ids), len(listed.attributes))
        if not quantise:  # more rows are whole, as far as that saves room
            saved = 8 * (offsets + np.arange(len(offsets))) - 4 * width * np.arange(len(offsets))
            dense += int(saved[dense:].argmax())
        pruned, exact = Rows.zeros(old.layout), old.layout.row_sizes()[: self.exact].sum()
        pruned.weights[:exact], pruned.weights[listed.places] = old.weights[:exact], listed.weights
        rows = pruned.take(ids, dense)
        return QuantisedRows.of(rows) if quantise and dense < len(ids) else rows


def compact(model: Model, prune: float, quantise: bool, max_bytes: int | None) -> Model:
    """`Tagger.save` describes the arguments."""
    prune = checked("prune", prune, (float, 0, MAX_WEIGHT))
    if max_bytes is not None:
        max_bytes = checked("max_bytes", max_bytes, (int, 1, math.inf))
    if not (prune or quantise) and (max_bytes is None or size_of(model) <= max_bytes):
        return model
    model = replace(model, is_packed=model.is_packed or max_bytes is not None)
    if max_bytes and model.rescorer:
        model = replace(model, rescorer=model.rescorer.strongest(SECOND_PASS_SHARE * max_bytes))
    state, edge = pruners = [Pruner(model, name, prune, max_bytes) for name in ("state", "edge")]
    quantise = quantise or any(isinstance(rows, QuantisedRows) for rows in state.rows)
    unpruned = sum(pruner.size(pruner.listed) for pruner in pruners)

    def at(price: float) -> Model:
        return assembled(model, pruners, [pruner.worth(price) for pruner in pruners], True)

    if max_bytes and (terms := model.dictionary):
        model = model.with_dictionary(terms.commonest(0))
        free = max_bytes - size_of(at(math.inf))
        share = max(MINED_SHARE * free, free - unpruned)
        model = model.with_dictionary(terms.commonest(share))
    room = math.inf if max_bytes is None else max_bytes - size_of(at(math.inf))
    exact = int(EXACT_SHARE * min(room, unpruned) / state.row_bytes)
    state.keep_exact(max(exact, real_valued(model)))
    if max_bytes is None:
        return assembled(model, pruners, [state.listed, edge.listed], quantise)
    if (least := size_of(at(math.inf))) > max_bytes:
        raise Error(
            f"the model cannot fit in {max_bytes:,} bytes: it needs {least:,} for what is never "
            "pruned, such as its labels, template and term lists"
        )
    while True:  # the estimate leaves out some padding, so this may take a second round
        result = at(lowest_price(pruners, room))
        if (excess := size_of(result) - max_bytes) <= 0:
            return result
        room -= excess + 64


def lowest_price(pruners: list[Pruner], room: float) -> float:
    """At which the weights fit, by bisection of its logarithm."""
    low, high = -100.0, 100.0
    for _ in range(20):
        middle = (low + high) / 2
        fits = sum(pruner.size(pruner.worth(2**middle)) for pruner in pruners) <= room
        low, high = (low, middle) if fits else (middle, high)
    return float(2**high)


def assembled(
    model: Model, pruners: list[Pruner], listed: list[list[Listed]], quantise: bool
) -> Model:
    (state, state_rows), (edge, edge_rows) = (
        pruner.built(each, quantise) for pruner, each in zip(pruners, listed, strict=True)
    )
    layers = tuple(
        replace(layer, state=state_rows[n], edge=edge_rows[n])
        for n, layer in enumerate(model.layers)
    )
    return replace(model, state=state, edge=edge, layers=layers)


def real_valued(model: Model) -> int:
    """How many of the first attributes may have values far from 1."""
    if isinstance(model.features, ColumnFeatures):
        return 0
    return EXACT_FEATURES + getattr(model.features, "dimensions", 0)
