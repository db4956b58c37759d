from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from _crfc.features.attributes import Attributes
from _crfc.scores.decoding import Batch, Decoder
from _crfc.training.pairs import Pairs

class Output(IntEnum):
    LOSS = 0
    GRADIENT = 1
    MAGNITUDE = 2
    EXPECTED = 3
    OBSERVED = 4
    DUAL_STEP = 5
    MISTAKES = 6

class Examples:
    batch: Batch
    def __init__(
        self,
        batch: Batch,
        constant_edges: Attributes,
        gold: NDArray[np.int32],
        allowed: NDArray[np.float32],
        weights: NDArray[np.float32],
        pairs: Pairs | None,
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
