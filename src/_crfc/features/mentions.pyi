from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer
from _crfc.features.attributes import Attributes
from _crfc.features.emitter import Parts
from _crfc.table import Table, Vocabulary
from _crfc.text.cells import Cells

PREFIX: str

def parts_with(list_names: Iterable[str]) -> Parts: ...
def may_have_sentences(cells: Cells, offsets: Buffer) -> bool: ...

class Documents:
    def __init__(self, cells: Cells, words: Cells, offsets: Buffer) -> None: ...
    def context(
        self,
        parts: Parts,
        common: Table,
        known: Table | Vocabulary,
        attributes: Attributes,
        lists: NDArray[np.int32],
    ) -> tuple[Attributes, int]: ...
