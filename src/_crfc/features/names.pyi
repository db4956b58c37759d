from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]

def gather(
    data: bytes | _Array, starts: _Array, lengths: _Array
) -> tuple[NDArray[np.int64], NDArray[np.uint8]]: ...
def keys_of(bounds: _Array, text: _Array) -> NDArray[np.uint64]: ...
