import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer

SPAN: np.dtype[np.void]
OVERLAPS: dict[str, int]

def select(candidates: Buffer, threshold: float) -> Buffer: ...
def merge(first: Buffer, second: Buffer) -> Buffer: ...
def fitting(
    candidates: Buffer, layer: Buffer, allowed: NDArray[np.uint8], or_apart: bool = False
) -> Buffer: ...
def paint(spans: Buffer, offsets: Buffer, spellings: NDArray[np.int32], outside: int) -> Buffer: ...
