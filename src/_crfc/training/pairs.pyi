from typing import Any

import numpy as np
from numpy.typing import NDArray

class Pairs:
    def __init__(
        self, columns: NDArray[np.integer[Any]], labels: int, others_score_zero: bool
    ) -> None: ...
