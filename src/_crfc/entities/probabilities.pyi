import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer
from _crfc.scores.decoding import Batch, Decoder

class SpanDecoder:
    def __init__(
        self, decoder: Decoder, types: NDArray[np.int32], continues: NDArray[np.bool_]
    ) -> None: ...
    def decode(self, batch: Batch, threshold: float) -> Buffer: ...
    def candidates(
        self, batch: Batch, threshold: float, beside: Buffer | None = None
    ) -> Buffer: ...
