import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer

class Attributes:
    sequence_offsets: Buffer
    @staticmethod
    def of(
        sequence_offsets: NDArray[np.int64],
        offsets: NDArray[np.int64],
        ids: NDArray[np.int32],
        values: NDArray[np.float32] | None,
    ) -> Attributes: ...
    def arrays(self) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32] | None]: ...

def take(
    attributes: Attributes,
    tokens: NDArray[np.int64],
    new_ids: NDArray[np.int32],
    keep_zeros: bool = False,
) -> Attributes: ...
def join(
    first: Attributes, second: Attributes, new_ids: NDArray[np.int32] | None = None
) -> Attributes: ...
