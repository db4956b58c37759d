from typing import Any

import numpy as np
from numpy.typing import NDArray

class Pairs:
    def __init__(
        self,
        columns: NDArray[np.integer[Any]],
        labels: int,
        others_score_zero: bool,
        ends: NDArray[np.bool_] | None = None,
        starts: NDArray[np.bool_] | None = None,
    ) -> None: ...
    @property
    def has_blocks(self) -> bool: ...
