import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer
from _crfc.text.cells import Cells

def parse_crfpp(data: bytes, columns: int, exact: bool) -> tuple[Cells, Cells, list[int]]: ...
def format_crf_test(
    rows: Cells,
    labels: Cells,
    sequences: NDArray[np.int64],
    paths: NDArray[np.int32],
    probabilities: NDArray[np.float64] | None,
    is_ranked: bool,
    marginals: NDArray[np.float32] | None,
    verbosity: int,
) -> Buffer: ...
