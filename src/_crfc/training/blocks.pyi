import numpy as np
from numpy.typing import NDArray

class Pattern:
    density: float
    def __init__(self, pairs: NDArray[np.uint32], labels: int) -> None: ...
