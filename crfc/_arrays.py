"""Names for the array types that pass between modules, and ragged-array helpers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ids = NDArray[np.int32]
Offsets = NDArray[np.int64]  # item k of a ragged array is offsets[k] : offsets[k + 1]
Flags = NDArray[np.bool_]
Array = NDArray[Any]


def offsets_of(lengths: Array) -> Offsets:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> Offsets:
    """The concatenation of arange(start, start + length) for each pair."""
    offsets = offsets_of(lengths)
    shifts: Offsets = np.repeat(starts - offsets[:-1], lengths)
    return np.arange(offsets[-1], dtype=np.int64) + shifts


def distinct(values: Offsets) -> Offsets:
    """np.unique by sorting in place, which is quicker than its hashing."""
    values.sort()
    is_first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    result: Offsets = values[is_first]
    return result
