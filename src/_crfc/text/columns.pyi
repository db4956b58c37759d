from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer
from _crfc.text.cells import Cells

class Sequences:
    cells: Cells
    lines: Buffer
    remarks: list[tuple[int, str]]
    faults: list[tuple[int, str]]

def parse(
    data: bytes, columns: int, has_tabs: bool, is_comment: Callable[[str, bool, bool], bool]
) -> Sequences: ...
def format_rows(
    cells: Cells, first: int, last: int, labels: Cells, paths: NDArray[np.int32]
) -> Buffer: ...
