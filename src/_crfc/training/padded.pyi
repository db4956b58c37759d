import numpy as np
from numpy.typing import NDArray

from _crfc.scores.decoding import Batch, Decoder

_Floats = NDArray[np.float32]

MAX_SCORE: float

def settle(scores: _Floats) -> bool: ...
def token_offsets(mask: NDArray[np.bool_]) -> NDArray[np.int64]: ...
def pack(padded: _Floats, mask: NDArray[np.bool_], tokens: int) -> _Floats: ...
def pack_path(
    path: NDArray[np.int64], mask: NDArray[np.bool_], tokens: int, labels: int
) -> NDArray[np.int32]: ...
def gradients(
    decoder: Decoder,
    batch: Batch,
    mask: NDArray[np.bool_],
    gold: NDArray[np.int32],
    allowed: _Floats | None,
    summed: bool,
) -> tuple[NDArray[np.float64], _Floats, _Floats, _Floats, _Floats]: ...
