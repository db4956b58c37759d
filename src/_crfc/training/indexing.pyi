import numpy as np
from numpy.typing import NDArray

from _crfc.features.attributes import Attributes

def scrambled(start: int, count: int) -> NDArray[np.uint64]: ...
def survey(
    attributes: Attributes, tokens: NDArray[np.int64], size: int
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.float64]]: ...
def sum_pairs(
    attributes: Attributes,
    tokens: NDArray[np.int64],
    new_ids: NDArray[np.int32],
    columns: NDArray[np.int64],
    weights: NDArray[np.float32],
    width: int,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
def token_norms(
    attributes: Attributes,
    starts: NDArray[np.int64],
    gains: NDArray[np.float32],
    norms: NDArray[np.float32],
) -> None: ...
