import numpy as np
from numpy.typing import NDArray

from _crfc.scores.decoding import Batch, Decoder

def best_paths(
    decoder: Decoder, batch: Batch, sequence: int, count: int
) -> tuple[NDArray[np.int32], list[float]]: ...
