import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer
from _crfc.features.attributes import Attributes
from _crfc.table import Table
from _crfc.text.cells import Cells

MAX_LENGTH: int
MATCH: np.dtype[np.void]
SUFFIXES: list[str]

def prefix_keys(
    cells: Cells, column: int, starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> NDArray[np.uint64]: ...

class Matcher:
    def __init__(self, table: Table, offsets: NDArray[np.int64]) -> None: ...
    def find(self, cells: Cells, column: int) -> Buffer: ...

class Marker:
    def __init__(self, classes: NDArray[np.int32], new_ids: NDArray[np.int32]) -> None: ...
    def mark(self, attributes: Attributes, matches: Buffer) -> Attributes: ...
