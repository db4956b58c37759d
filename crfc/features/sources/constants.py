"""Columns at the end of a row that had one value throughout the training data."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from _crfc.buffer import Buffer
from _crfc.features.context import with_labels
from _crfc.text.cells import Cells, pack_strings
from crfc.features.columns import ColumnFeatures
from crfc.features.sources.base import ColumnSource
from crfc.features.spec import ModelSpec
from crfc.features.stored import Stored, StoredArrays, are_strings, require

SAMPLE = 20  # sequences, in which most columns already show two values


def constant_of(cells: Cells, column: int) -> str | None:
    """The value of a column, if several tokens have it and none has another."""
    sample = cells.select(np.arange(min(cells.sequences, SAMPLE)), np.array([column]))
    if cells.tokens < 2 or len(sample.distinct(0)[0]) > 1:
        return None
    value, *others = cells.distinct(column)[0]
    return None if others else value


@dataclass(frozen=True)
class ConstantColumns(ColumnSource):
    """Fills in the columns from `first` on, for rows that end before them."""

    kind, crfpp_obstacle = "constants", None

    first: int
    values: tuple[str, ...]

    @classmethod
    def fit(
        cls, cells: Cells, features: ColumnFeatures, spec: ModelSpec, old: Self | None
    ) -> Self | None:
        first, values = features.needed, list[str]()
        while first > 1 and (value := constant_of(cells, first - 1)) is not None:
            first, values = first - 1, [value, *values]
        return cls(first, tuple(values)) if values else None

    def needs(self, columns: int) -> int:
        return self.first

    def transform(self, cells: Cells) -> Cells:
        if not (missing := self.values[cells.columns - self.first :]):
            return cells
        names = pack_strings(*([value] for value in missing))
        zeros = [Buffer.of(np.zeros(cells.tokens, np.int32))] * len(missing)
        return with_labels(cells, cells.columns, cells.columns, cells.offsets, names, zeros)

    def store(self) -> Stored:
        return Stored({"values": self.values})

    @classmethod
    def load(cls, header: dict[str, Any], arrays: StoredArrays, features: ColumnFeatures) -> Self:
        values = tuple(header["values"])
        is_sound = are_strings(values) and len(values) < features.needed
        require(is_sound, "its constant columns are unreadable")
        return cls(features.needed - len(values), values)
