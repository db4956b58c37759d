import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer
from _crfc.text.cells import Cells

def parse(data: bytes, label_fields: NDArray[np.int32]) -> Cells: ...
def fill(
    data: bytes, label_fields: NDArray[np.int32], labels: Cells, path: NDArray[np.int32]
) -> Buffer: ...
