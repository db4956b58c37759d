"""Rows whose listed weights take two bytes each, column included. Kernels read them in place."""

from functools import cached_property
from typing import Self

import numpy as np

from _crfc.scores.weights import Weights
from crfc._arrays import Array, Floats
from crfc.model.weights import MAX_WEIGHT, Layout, Rows


def column_mask(width: int) -> int:
    return (1 << (width - 1).bit_length()) - 1


def cell_type(width: int) -> np.dtype[np.signedinteger]:
    """The smaller one that leaves a weight at least 8 bits."""
    return np.dtype("<i2" if width <= 256 else "<i4")


class QuantisedRows(Rows):
    """`whole` rows, then row r with cells[offsets[r] : offsets[r + 1]].

    A cell's low bits are its column. Without them it is the weight, as a fraction of `scale`.
    Tagging needs nothing more; `layout` and `weights` unpack a copy for whatever else asks.
    """

    def __init__(self, whole: Rows, offsets: Array, cells: Array, scale: Floats) -> None:
        self.whole, self.offsets, self.cells, self.scale = whole, offsets, cells, scale
        self.mask = column_mask(whole.layout.width)
        self.step = np.float32(scale[0] / 2 ** (8 * cells.itemsize - 1))

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """Round the listed weights, leaving out those that become zero."""
        layout, (matrix, listed) = rows.layout, rows.split()
        whole = Rows.zeros(Layout.whole(layout.dense, layout.width))
        whole.split()[0][:] = matrix
        dtype, unit = cell_type(layout.width), column_mask(layout.width) + 1
        steps = 2 ** (8 * dtype.itemsize - 1) // unit
        largest = float(np.abs(listed).max(initial=0)) or 1.0
        # A power of two, so that quantising again changes nothing.
        scale = 2.0 ** np.ceil(np.log2(min(largest * steps / (steps - 1), MAX_WEIGHT / 2)))
        levels = np.rint(listed * np.float64(steps / scale)).clip(1 - steps, steps - 1)
        kept = np.flatnonzero(levels)
        cells = (levels[kept] * unit + layout.columns[kept]).astype(dtype)
        offsets = np.searchsorted(kept, layout.offsets).astype(np.uint32)
        return cls(whole, offsets, cells, np.array([scale], np.float32))

    @cached_property
    def layout(self) -> Layout:
        width, dense = self.whole.layout.width, self.whole.layout.dense
        columns = (self.cells & self.mask).astype(np.uint32)
        return Layout(width, dense, self.offsets.astype(np.int64), columns)

    @cached_property
    def weights(self) -> Floats:
        rows = Rows.zeros(self.layout)
        whole, listed = rows.split()
        whole[:] = self.whole.split()[0]
        listed[:] = (self.cells & ~self.mask).astype(np.float32) * self.step
        return rows.weights

    def view(self) -> Weights:
        view = self.whole.layout.view(self.whole.weights)
        view.add_quantised(self.offsets, self.cells, self.mask, float(self.step))
        return view
