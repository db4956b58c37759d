from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer

class Cells:
    offsets: Buffer
    columns: int
    tokens: int
    sequences: int
    def select(self, sequences: NDArray[np.int64], columns: NDArray[np.int64]) -> Cells: ...
    def recut(self, offsets: NDArray[np.int64]) -> Cells: ...
    def rows(self, sequence: int) -> list[tuple[str, ...]]: ...
    def distinct(self, column: int) -> tuple[list[str], NDArray[np.int32]]: ...

def pack_rows(sequences: Iterable[Any], columns: int, exact: bool) -> Cells: ...
