"""Choosing among the columns of packed rows."""

import numpy as np

from _crfc.text.cells import Cells


def selected(cells: Cells, columns: list[int]) -> Cells:
    if columns == list(range(cells.columns)):
        return cells
    return cells.select(np.arange(cells.sequences), np.array(columns, np.int64))


def without_column(cells: Cells, column: int) -> Cells:
    return selected(cells, np.delete(np.arange(cells.columns), column).tolist())
