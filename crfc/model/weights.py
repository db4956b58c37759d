"""Rows of weights, one for each attribute: whole, or listing only some columns."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from _crfc.scores.weights import SLACK, Weights, take_rows
from crfc._arrays import Array, Floats, Offsets, offsets_of, ranges

MAX_WEIGHT = 1e12  # with feature values bounded likewise, no float32 score can overflow
LISTED_COST = 4  # a listed weight takes twice the room, and several times as long to add


@dataclass(frozen=True)
class Layout:
    """Where each attribute's weights lie in one flat array.

    The first `dense` attributes have whole rows of `width` weights. Attribute dense + r has
    only the columns[offsets[r] : offsets[r + 1]], and those weights follow the whole rows.
    """

    width: int
    dense: int
    offsets: Offsets
    columns: NDArray[np.uint32]

    @classmethod
    def whole(cls, rows: int, width: int) -> Self:
        return cls(width, rows, np.zeros(1, np.int64), np.zeros(0, np.uint32))

    @property
    def rows(self) -> int:
        return self.dense + len(self.offsets) - 1

    @property
    def size(self) -> int:
        return self.dense * self.width + len(self.columns)

    def row_sizes(self) -> Offsets:
        return np.concatenate([np.full(self.dense, self.width), np.diff(self.offsets)])

    def cells(self, rows: Array) -> tuple[Offsets, Offsets, Offsets]:
        """For each weight of these rows: its index in `rows`, its column and its place."""
        whole, listed = np.minimum(rows, self.dense), np.maximum(rows - self.dense, 0)
        starts = whole * np.int64(self.width) + self.offsets[listed]
        sizes = np.where(
            rows < self.dense,
            self.width,
            self.offsets.take(listed + 1, mode="clip") - self.offsets[listed],
        )
        places = ranges(starts, sizes)
        columns = places % self.width
        sparse = places >= self.dense * self.width
        columns[sparse] = self.columns[places[sparse] - self.dense * self.width]
        return np.repeat(np.arange(len(rows)), sizes), columns, places

    def view(self, weights: Floats) -> Weights:
        """For the kernels. SLACK finite numbers must follow the last weight."""
        return Weights(weights, self.width, self.dense, self.offsets, self.columns)


@dataclass(frozen=True)
class Rows:
    layout: Layout
    weights: Floats  # with SLACK zeros at the end

    @classmethod
    def zeros(cls, layout: Layout) -> Self:
        return cls(layout, np.zeros(layout.size + SLACK, np.float32))

    def view(self) -> Weights:
        return self.layout.view(self.weights)

    def split(self) -> tuple[Floats, Floats]:
        """Views of the matrix of whole rows, and of the listed weights."""
        dense, width = self.layout.dense, self.layout.width
        whole, listed = np.split(self.weights[: self.layout.size], [dense * width])
        return whole.reshape(dense, width), listed

    def nonzero_counts(self) -> Offsets:
        whole, listed = (weights != 0 for weights in self.split())
        in_whole = np.einsum("ij->i", whole, dtype=np.int32)
        return np.concatenate([in_whole, np.diff(offsets_of(listed)[self.layout.offsets])])

    def take(self, rows: Array, dense: int, moves: Moves | None = None) -> Rows:
        """These rows, of which -1 is an empty one. The first `dense` become whole."""
        columns, width = moves or (np.arange(self.layout.width), self.layout.width)
        offsets, listed, weights = take_rows(
            self.layout.view(self.weights), rows.astype(np.int64), dense, columns, width
        )
        return Rows(Layout(width, dense, offsets, listed), weights)

    def to_dense(self, rows: Array) -> Floats:
        return self.take(rows, len(rows)).split()[0]

    def joined(self, other: Rows) -> Rows:
        """Our whole rows, the other's, our listed rows, and the other's."""
        ours, theirs = self.layout, other.layout
        offsets = np.append(ours.offsets, theirs.offsets[1:] + ours.offsets[-1])
        columns = np.append(ours.columns, theirs.columns)
        result = Rows.zeros(Layout(ours.width, ours.dense + theirs.dense, offsets, columns))
        for first, second, out in zip(self.split(), other.split(), result.split(), strict=True):
            np.concatenate([first, second], out=out)
        return result


class Moves(NamedTuple):
    """Where each column goes in wider rows."""

    columns: Offsets
    width: int

    @classmethod
    def between(cls, old: tuple[str, ...], new: tuple[str, ...]) -> tuple[Self, Self]:
        """From one set of labels to another: for state rows, and for edge rows."""
        labels, count = np.array([new.index(label) for label in old]), len(new)
        return cls(labels, count), cls((labels[:, None] * count + labels).ravel(), count * count)
