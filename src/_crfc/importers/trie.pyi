from typing import Any

import numpy as np
from numpy.typing import NDArray

UNIT: np.dtype[np.void]

def entries(
    units: NDArray[Any],
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.uint8]]: ...
def build(values: NDArray[Any], bounds: NDArray[Any], text: NDArray[Any]) -> NDArray[Any]: ...
