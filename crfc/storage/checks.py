"""What a model's arrays must satisfy before a kernel sees them."""

from typing import Self

import numpy as np

from _crfc.scores.weights import SLACK
from _crfc.table import SLOT, Table
from crfc._arrays import Array, offsets_of
from crfc.features.packed_strings import Names
from crfc.features.stored import require
from crfc.model.quantised import QuantisedRows, cell_type, column_mask
from crfc.model.weights import MAX_WEIGHT, Layout, Rows

NARROW = ("|u1", "<u2", "<u4")


def check_weights(weights: Array, name: str) -> None:
    is_finite = weights.min(initial=0) >= -MAX_WEIGHT and weights.max(initial=0) <= MAX_WEIGHT
    require(is_finite, f"{name} is not finite")


def distinct_table(keys: Array, buckets: int = 0) -> Table:
    table = Table.of(keys, buckets)
    filled = np.count_nonzero(table.data.view(SLOT)["id"] >= 0)
    require(filled == table.size, "it lists an attribute twice")
    return table


def member(*names: str) -> str:
    return ".".join(filter(None, names))


class CheckedArrays:
    """The arrays of a container, each checked, and unpacked if need be, as it is taken."""

    def __init__(self, arrays: dict[str, Array], is_packed: bool) -> None:
        self.arrays, self.is_packed = arrays, is_packed

    def within(self, part: str) -> Self:
        """The arrays named PART.NAME, by NAME."""
        own = {
            n.removeprefix(f"{part}."): a
            for n, a in self.arrays.items()
            if n.startswith(f"{part}.")
        }
        return type(self)(own, self.is_packed)

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def names(self, part: str) -> Names | None:
        if f"{part}.names" not in self:
            return None
        text = self.array(f"{part}.names", "|u1")
        return Names(self.offsets(f"{part}.name_bounds", len(text), "<u4", "<i8"), text)

    def table(self, part: str, buckets: int = 0, names: Names | None = None) -> Table:
        if self.is_packed and names and f"{part}.keys" not in self:
            return distinct_table(names.keys(), buckets)
        if self.is_packed:
            keys = self.array(member(part, "keys"), "<u8")
            require(keys.max(initial=0) < 2**61, "a key is out of range")
            return distinct_table(keys, buckets)
        slots = self.array(member(part, "slots"), "|u1")
        ids = slots.view(SLOT)["id"].copy()
        size = int(np.count_nonzero(ids >= 0))
        require(ids.min() == -1 and ids.max() < size, "a table is full or out of range")
        return Table(slots, size, buckets)

    def rows(self, name: str, count: int, width: int) -> Rows:
        if f"{name}.cells" in self:
            return self.quantised(name, count, width)
        columns = self.array(f"{name}.columns", "<u4")
        offsets = self.offsets(f"{name}.offsets", len(columns), "<i8")
        layout = Layout(width, count - (len(offsets) - 1), offsets, columns)
        require(layout.dense >= 0 and columns.max(initial=0) < width, f"{name} is out of range")
        return Rows(layout, self.weights(f"{name}.weights", layout.size + SLACK))

    def quantised(self, name: str, count: int, width: int) -> Rows:
        cells = self.array(f"{name}.cells", cell_type(width).str)
        offsets = self.offsets(f"{name}.offsets", len(cells), "<u4")
        layout = Layout.whole(count - (len(offsets) - 1), width)
        in_range = layout.dense >= 0 and (cells & column_mask(width)).max(initial=0) < width
        require(in_range, f"{name} is out of range")
        whole = Rows(layout, self.weights(f"{name}.weights", layout.size + SLACK))
        return QuantisedRows(whole, offsets, cells, self.weights(f"{name}.scale", 1))

    def weights(self, name: str, size: int) -> Array:
        weights = self.array(name, "<f4")  # the container has checked their values
        require(len(weights) == size, f"{name} has the wrong size")
        return weights

    def classes(self, name: str, count: int) -> Array:
        classes = self.array(name, *(NARROW if self.is_packed else ["<i4"]))
        require(((classes >= 0) & (classes < count)).all(), f"{name} is out of range")
        return classes.astype(np.int32, copy=False)

    def offsets(self, name: str, end: int, *dtypes: str) -> Array:
        if self.is_packed:  # a sum that wraps around is out of order
            offsets = offsets_of(self.array(name, *NARROW)).astype(dtypes[0])
        else:
            offsets = self.array(name, *dtypes)
        require(
            offsets[0] == 0 and offsets[-1] == end and (offsets[1:] >= offsets[:-1]).all(),
            f"{name} is out of order",
        )
        return offsets

    def array(self, name: str, *dtypes: str) -> Array:
        require(name in self.arrays and self.arrays[name].dtype in dtypes, f"{name} is missing")
        return self.arrays[name]
