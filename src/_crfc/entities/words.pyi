from typing import Any

import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer
from _crfc.scores.decoding import Batch
from _crfc.text.cells import Cells

def word_spans(
    path: Buffer, batch: Batch, tokens: Cells, continues: NDArray[np.uint8]
) -> Buffer: ...
def name_words(
    spans: Buffer, batch: Batch, texts: Any, places: Buffer | None, joiner: bytes
) -> list[list[str]]: ...
def format_words(words: Cells, offsets: NDArray[np.int64]) -> Buffer: ...
