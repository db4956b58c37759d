"""Keeps record and phone numbers out of a model: the template sees their digits as zeros."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from _crfc.features.numbers import zero_long_numbers
from _crfc.text.cells import Cells
from crfc.features.columns import ColumnFeatures
from crfc.features.sources.base import ColumnSource
from crfc.features.spec import ModelSpec
from crfc.features.stored import Stored, StoredArrays, require

CODES_SHARE = 0.9  # of the tokens are numbers, in a sequence of codes


@dataclass(frozen=True)
class LongNumbers(ColumnSource):
    kind, crfpp_obstacle = "long_numbers", "it hides long numbers, as every preset does"

    columns: tuple[int, ...]
    across_tokens: bool

    @classmethod
    def fit(
        cls, cells: Cells, features: ColumnFeatures, spec: ModelSpec, old: Self | None
    ) -> Self | None:
        if old or not spec.hides_numbers:
            return old
        further = (c for c in range(1, features.needed) if not holds_bit_strings(cells, c))
        return cls((0, *further), not are_codes(cells))

    def transform(self, cells: Cells) -> Cells:
        return zero_long_numbers(cells, self.columns, self.across_tokens)

    def store(self) -> Stored:
        return Stored({"columns": self.columns, "across_tokens": self.across_tokens})

    @classmethod
    def load(cls, header: dict[str, Any], arrays: StoredArrays, features: ColumnFeatures) -> Self:
        columns = tuple(header["columns"])
        is_sound = all(type(column) is int and 0 <= column < features.needed for column in columns)
        require(is_sound, "its columns of numbers are unreadable")
        return cls(columns, header["across_tokens"] is True)


def holds_bit_strings(cells: Cells, column: int) -> bool:
    """As a column of Brown clusters does, whose digits are its whole meaning."""
    values = " ".join(cells.distinct(column)[0])
    return bool(re.search("[01]{6}", values)) and not re.search(r"[^\D01]", values)


def are_codes(cells: Cells) -> bool:
    """Whether the tokens are numbers of their own, such as event ids, and no part of a text."""
    tokens, ids = cells.distinct(0)
    is_number = np.array(list(map(str.isdigit, tokens)), bool)
    is_mostly_numbers = np.count_nonzero(is_number[ids]) > CODES_SHARE * len(ids)
    return bool(is_mostly_numbers) and any(len(token) > 1 for token in tokens)
