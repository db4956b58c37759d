import numpy as np
from numpy.typing import NDArray

from _crfc.scores.weights import Weights

def folded_rows(
    source: Weights,
    own: NDArray[np.int32],
    shared: NDArray[np.float32],
    offsets: NDArray[np.int64],
    entries: NDArray[np.int32],
    values: NDArray[np.float32],
    negligible: float,
) -> tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.float32]]: ...
