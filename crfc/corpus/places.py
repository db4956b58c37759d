"""Where sequences came from, without a string for each."""

from collections.abc import Iterable, Sequence
from typing import Any, Self, overload

import numpy as np

from crfc._arrays import Array, Ids, Offsets


class Places(Sequence[str]):
    """Place k is a prefix, such as "notes.jsonl, line ", and then numbers[k] unless that is 0."""

    def __init__(self, prefixes: Sequence[str], which: Ids, numbers: Offsets) -> None:
        self.prefixes, self.which, self.numbers = prefixes, which, numbers

    @classmethod
    def numbered(cls, source: str, unit: str, numbers: Sequence[int] | Array) -> Self:
        """The unit is "line", "row" or the like."""
        which = np.zeros(len(numbers), np.int32)
        return cls([f"{source}, {unit} "], which, np.asarray(numbers, np.int64))

    @classmethod
    def of(cls, places: Sequence[str]) -> Places:
        if isinstance(places, Places):
            return places
        count = len(places)
        return cls(list(places), np.arange(count, dtype=np.int32), np.zeros(count, np.int64))

    @classmethod
    def joined(cls, parts: Iterable[Places]) -> Self:
        prefixes: list[str] = []
        which, numbers = [], []
        for part in parts:
            which.append(part.which + len(prefixes))
            numbers.append(part.numbers)
            prefixes += part.prefixes
        return cls(prefixes, np.concatenate(which), np.concatenate(numbers))

    def take(self, chosen: Array | slice) -> Self:
        used, which = np.unique(self.which[chosen], return_inverse=True)
        prefixes = [self.prefixes[k] for k in used.tolist()]
        return type(self)(prefixes, which.astype(np.int32), self.numbers[chosen])

    def __len__(self) -> int:
        return len(self.numbers)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> str | Self:
        if isinstance(index, slice):
            return self.take(index)
        return f"{self.prefixes[self.which[index]]}{self.numbers[index] or ''}"

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))
