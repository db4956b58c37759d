"""Other tools' weights as rows. Each function also returns which old row each new one is."""

import numpy as np

from _crfc.importers import records
from crfc._arrays import Array, Floats, Offsets
from crfc.model.weights import MAX_WEIGHT, Layout, Rows

SAMPLE = 4096  # rows, from which to judge how many weights are zero


def from_records(listed: Array, count: int, width: int) -> tuple[Array, Rows]:
    """Weights as records.RECORD, in the order of `count` rows."""
    order, dense, offsets = records.lay_out(listed, count, width, MAX_WEIGHT)
    rows = Rows.zeros(Layout(width, dense, offsets, np.empty(offsets[-1], np.uint32)))
    records.place(listed, order, width, dense, rows.layout.columns, rows.weights)
    return order, rows


def from_blocks(lines: Floats, firsts: Offsets, height: int) -> tuple[Array, Rows]:
    """Rows that each take `height` lines of a matrix. After L1 training, most weights are zero."""
    rows = Rows.zeros(Layout.whole(len(firsts), height * lines.shape[1]))
    matrix, chosen = rows.split()[0], (firsts[:, None] + np.arange(height)).ravel()
    lines.take(chosen, 0, matrix.reshape(-1, lines.shape[1]), "clip")  # "raise" would copy twice
    sample = matrix[:: len(matrix) // SAMPLE + 1]
    if 4 * np.count_nonzero(sample) > sample.size:
        return np.arange(len(firsts)), rows
    # As in `lay_out`, the first rows stay whole in as much room as the listed ones take.
    is_used = matrix != 0
    order = np.flatnonzero(is_used.any(axis=1))
    return order, rows.take(order, int(np.count_nonzero(is_used)) // rows.layout.width)
