import numpy as np
from numpy.typing import NDArray

FILL: float
SLOT: np.dtype[np.void]

def buckets_of(keys: NDArray[np.uint64], buckets: int) -> NDArray[np.uint64]: ...

class Table:
    data: NDArray[np.uint8]
    size: int
    buckets: int
    def __init__(self, data: NDArray[np.uint8], size: int, buckets: int = 0) -> None: ...
    @staticmethod
    def of(keys: NDArray[np.uint64], buckets: int = 0, fill: float = 0.6) -> Table: ...
    def find(self, keys: NDArray[np.uint64]) -> NDArray[np.int32]: ...
    def keys(self) -> NDArray[np.uint64]: ...

class Vocabulary:
    size: int
    def arrays(self) -> tuple[NDArray[np.uint64], NDArray[np.int64], NDArray[np.uint8]]: ...
