import numpy as np
from numpy.typing import NDArray

from _crfc.features.attributes import Attributes

def scores(attributes: Attributes, weights: NDArray[np.float32]) -> NDArray[np.float32]: ...
def ascend(
    attributes: Attributes,
    items: NDArray[np.int64],
    answers: NDArray[np.uint8],
    variances: NDArray[np.float32],
    weights: NDArray[np.float32],
    residuals: NDArray[np.float32],
) -> None: ...
