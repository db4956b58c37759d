import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer
from _crfc.text.cells import Cells

_Offsets = NDArray[np.int64]

def join_tokens(tokens: Cells, starts: _Offsets, ends: _Offsets, joiner: bytes) -> Cells: ...
def slice_texts(texts: Cells, offsets: _Offsets, starts: _Offsets, ends: _Offsets) -> Cells: ...
def format_json(
    heads: Cells,
    are_texts: bool,
    is_null: NDArray[np.bool_],
    offsets: _Offsets,
    names: Cells,
    labels: NDArray[np.int32],
    texts: Cells | None,
    starts: _Offsets | None,
    ends: _Offsets | None,
    probabilities: NDArray[np.float32] | None,
) -> Buffer: ...
def number_cells(numbers: NDArray[np.int64], decimals: int) -> Cells: ...
def format_table(columns: list[Cells], separator: int) -> Buffer: ...
