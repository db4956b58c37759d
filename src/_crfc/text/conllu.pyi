import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer
from _crfc.text.cells import Cells
from _crfc.text.columns import Sequences

def parse(data: bytes, label_fields: NDArray[np.int32]) -> Sequences: ...
def fill(
    data: bytes, label_fields: NDArray[np.int32], labels: Cells, path: NDArray[np.int32]
) -> Buffer: ...
