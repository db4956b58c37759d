import numpy as np
from numpy.typing import NDArray

SLACK: int

class Weights:
    def __init__(
        self,
        weights: NDArray[np.float32],
        width: int,
        dense: int,
        offsets: NDArray[np.int64],
        columns: NDArray[np.uint32],
    ) -> None: ...
    def add_quantised(
        self, offsets: NDArray[np.uint32], cells: NDArray[np.signedinteger], mask: int, step: float
    ) -> None: ...

def take_rows(
    source: Weights, chosen: NDArray[np.int64], dense: int, columns: NDArray[np.int64], width: int
) -> tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.float32]]: ...
def add_rows(
    source: Weights,
    source_rows: NDArray[np.int32],
    columns: NDArray[np.int64],
    target: Weights,
    target_rows: NDArray[np.int32],
) -> None: ...
