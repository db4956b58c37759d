import numpy as np
from numpy.typing import NDArray

def keep_largest(
    scores: NDArray[np.float32], columns: NDArray[np.int32], values: NDArray[np.float32]
) -> None: ...
def eigenvectors(
    matrix: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
