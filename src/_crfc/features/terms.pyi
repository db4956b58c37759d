import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer
from _crfc.features.attributes import Attributes
from _crfc.table import Table
from _crfc.text.cells import Cells

MAX_LENGTH: int
MAX_ANCHOR: int
MATCH: np.dtype[np.void]
SUFFIXES: list[str]

def span_keys(
    cells: Cells, starts: NDArray[np.int64], ends: NDArray[np.int64], anchor: int
) -> tuple[NDArray[np.uint64], NDArray[np.uint64], NDArray[np.uint32]]: ...
def united_sizes(
    ids: NDArray[np.int32], sizes: NDArray[np.uint32], count: int
) -> NDArray[np.uint32]: ...

class Matcher:
    def __init__(
        self, table: Table, offsets: NDArray[np.int64], sizes: NDArray[np.uint32], anchor: int
    ) -> None: ...
    def find(self, cells: Cells, by_prefixes: bool = False) -> Buffer: ...

class Marker:
    def __init__(self, classes: NDArray[np.int32], new_ids: NDArray[np.int32]) -> None: ...
    def mark(self, attributes: Attributes, matches: Buffer) -> Attributes: ...
