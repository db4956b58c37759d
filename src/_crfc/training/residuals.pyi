from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from _crfc.features.attributes import Attributes
from _crfc.scores.decoding import Batch, Decoder

class Output(IntEnum):
    GRADIENT = 0
    MAGNITUDE = 1
    EXPECTED = 2
    OBSERVED = 3
    DUAL_STEP = 4
    MISTAKES = 5

class Examples:
    def __init__(
        self,
        batch: Batch,
        constant_edges: Attributes,
        gold: NDArray[np.int32],
        allowed: NDArray[np.float32],
        weights: NDArray[np.float32],
    ) -> None: ...

class Residuals:
    def __init__(
        self,
        examples: Examples,
        decoder: Decoder,
        output: Output,
        norms: NDArray[np.float32] | None = None,
        damping: float = 0,
        margin_power: float = -1,
    ) -> None: ...
