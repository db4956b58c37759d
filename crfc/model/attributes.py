"""The attributes that have weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Self

import numpy as np

from _crfc.table import FILL, Table
from crfc._arrays import Array
from crfc.features.packed_strings import Names


@dataclass(frozen=True)
class KnownAttributes:
    """The attributes that have weights. Their ids number the rows of every layer."""

    table: Table
    names: Names | None

    @classmethod
    def among(cls, parts: Sequence[Self], chosen: Array, fill: float = FILL) -> Self:
        """Some of the attributes of the parts, which are numbered one part after another."""
        keys = np.concatenate([part.table.keys() for part in parts])
        names = [part.names for part in parts if part.names]
        return cls(
            Table.of(keys[chosen], parts[0].table.buckets, fill),
            reduce(add, names).take(chosen) if len(names) == len(parts) else None,
        )

    def names_of(self, ids: Array) -> list[str]:
        return list(self.names.take(ids)) if self.names else [f"attribute {n}" for n in ids]


NO_ATTRIBUTES = KnownAttributes(Table.of(np.zeros(0, np.uint64)), None)
