import numpy as np
from numpy.typing import NDArray

SHARD: int

def penalise(
    weights: NDArray[np.float32],
    ridge: NDArray[np.float32],
    l1: float,
    gradient: NDArray[np.float32] | None,
    first: int,
    last: int,
    out: NDArray[np.float64],
) -> None: ...

class QuasiNewton:
    def __init__(
        self,
        point: tuple[NDArray[np.float32], NDArray[np.float32]],
        other_point: tuple[NDArray[np.float32], NDArray[np.float32]],
        scale: NDArray[np.float32],
        ridge: NDArray[np.float32],
        l1: float,
        history: NDArray[np.uint16],
    ) -> None: ...
    def measure(
        self, slots: int, newest: int, first: int, last: int, out: NDArray[np.float64]
    ) -> None: ...
    def advance(
        self, mix: NDArray[np.float32], first: int, last: int, out: NDArray[np.float64]
    ) -> None: ...
