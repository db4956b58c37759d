"""The names of attributes, packed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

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
