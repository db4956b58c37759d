from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]

RECORD: np.dtype[np.void]

def leading(records: _Array, kind: int) -> int: ...
def lay_out(records: _Array, rows: int, width: int, limit: float) -> tuple[_Array, int, _Array]: ...
def place(
    records: _Array, order: _Array, width: int, dense: int, columns: _Array, weights: _Array
) -> None: ...
