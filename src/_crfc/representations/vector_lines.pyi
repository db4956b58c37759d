import numpy as np
from numpy.typing import NDArray

def read_lines(
    data: bytes, vectors: NDArray[np.float32]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
