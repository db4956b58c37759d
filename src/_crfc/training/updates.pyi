import numpy as np
from numpy.typing import NDArray

from _crfc.kernels import Rule

class Index:
    def __init__(
        self,
        attributes: NDArray[np.int32],
        offsets: NDArray[np.int64],
        rows: NDArray[np.int32],
        values: NDArray[np.float32] | None,
        starts: NDArray[np.int64],
        width: int,
        pad: bool,
    ) -> None: ...

class Updater:
    def __init__(
        self,
        index: Index,
        rule: Rule,
        *,
        sums: NDArray[np.float32] | None = None,
        moments: NDArray[np.float32] | None = None,
        mask: NDArray[np.float32] | None = None,
        ridge: NDArray[np.float32] | None = None,
        stiffness: NDArray[np.float32] | None = None,
        pace: NDArray[np.float32] | None = None,
        scales: NDArray[np.float32] | None = None,
        totals: NDArray[np.float32] | None = None,
        stored: NDArray[np.float32] | None = None,
        l1: float = 0,
        rate: float = 0,
        momentum: float = 0,
        softness: float = 0,
        confidence: float = 0,
    ) -> None: ...
