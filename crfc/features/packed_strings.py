"""The names of attributes, packed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from _crfc.features.names import gather, keys_of
from crfc._arrays import Array, Flags, Offsets


@dataclass(frozen=True)
class Names:
    """Name k is the UTF-8 in text[bounds[k] : bounds[k + 1]]."""

    bounds: Array  # integers, of 32 bits in a model file
    text: NDArray[np.uint8]

    def __iter__(self) -> Iterator[str]:
        text = self.text.tobytes()
        for start, end in pairwise(self.bounds.tolist()):
            yield text[start:end].decode(errors="replace")

    def __add__(self, other: Self) -> Self:
        bounds = np.concatenate([self.bounds, other._wide[1:] + self._wide[-1]])
        return type(self)(bounds, np.concatenate([self.text, other.text]))

    def take(self, chosen: Array) -> Self:
        starts = self._wide[chosen]
        return type(self)(*gather(self.text, starts, self._wide[chosen + 1] - starts))

    def start_with(self, prefix: str) -> Flags:
        result: Flags = np.diff(self._wide) >= len(encoded := prefix.encode())
        for place, byte in enumerate(encoded):
            result[result] = self.text[self._wide[:-1][result] + place] == byte
        return result

    def keys(self) -> Array:
        # Not `_wide`, which would stay in memory beside a loaded model.
        return keys_of(self.bounds.astype(np.int64, copy=False), self.text)

    @cached_property
    def _wide(self) -> Offsets:
        return self.bounds.astype(np.int64, copy=False)


@final
@dataclass(frozen=True)
class ExtendedNames:
    """Many names and then a few more, without a copy of the many."""

    first: Names
    more: Names

    def __iter__(self) -> Iterator[str]:
        return chain(self.first, self.more)

    def take(self, chosen: Array) -> Names:
        count = len(self.first.bounds) - 1
        is_more = chosen >= count
        both = self.first.take(chosen[~is_more]) + self.more.take(chosen[is_more] - count)
        before = is_more.cumsum()
        places = np.where(is_more, (~is_more).sum() + before - 1, np.arange(len(chosen)) - before)
        return both.take(places)

    def start_with(self, prefix: str) -> Flags:
        return np.append(self.first.start_with(prefix), self.more.start_with(prefix))


def extended(names: Names | ExtendedNames, more: Names) -> ExtendedNames:
    if isinstance(names, Names):
        return ExtendedNames(names, more)
    return ExtendedNames(names.first, names.more + more)
