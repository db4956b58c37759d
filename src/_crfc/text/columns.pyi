import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer
from _crfc.text.cells import Cells

def parse(data: bytes, columns: int) -> tuple[Cells, list[tuple[int, str]]]: ...
def format_rows(
    cells: Cells, first: int, last: int, labels: Cells, paths: NDArray[np.int32]
) -> Buffer: ...
