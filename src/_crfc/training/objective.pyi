from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from _crfc.training.residuals import Residuals
from _crfc.training.updates import Updater

TASK: np.dtype[np.void]

def reordered(
    tasks: NDArray[np.void], starts: NDArray[np.int64], order: NDArray[np.int64], first_step: int
) -> NDArray[np.void]: ...

class Job(IntEnum):
    RESIDUALS = 0
    MEASURE = 1
    UPDATE = 2

class Pass:
    def __init__(
        self,
        residuals: Residuals,
        state: Updater,
        edge: Updater,
        tasks: NDArray[np.void],
        chunks: NDArray[np.int64],
        clip: float,
        threads: int,
        patience: int,
    ) -> None: ...
    def totals(self) -> tuple[float, float]: ...
    def cancel(self) -> None: ...
    def work(self, thread: int) -> None: ...
