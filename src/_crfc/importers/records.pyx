"""Weights that are listed one by one, checked and laid out as rows."""

from libc.math cimport fabs
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t

import numpy as np


# One weight. This is also CRFsuite's record, which can thus be read in place.
cdef packed struct Record:
    uint32_t kind
    uint32_t row
    uint32_t column
    double weight


RECORD = np.dtype([("kind", "<u4"), ("row", "<u4"), ("column", "<u4"), ("weight", "<f8")])


def leading(const Record[::1] records, uint32_t kind):
    """How many records come before the last ones that are of another kind."""
    cdef Py_ssize_t k = records.shape[0]
    while k and records[k - 1].kind != kind:
        k -= 1
    return k


def lay_out(const Record[::1] records, Py_ssize_t rows, int64_t width, double limit):
    """Check records of kind 0 in row order, and choose the rows that are stored whole.

    Returns the row that each new row is, how many are whole, and the offsets of the others.
    """
    cdef Py_ssize_t k, row, dense = 0, listed = 0
    cdef int64_t at, last = -1
    cdef int32_t[::1] ends = np.zeros(rows, np.int32)
    cdef bint is_bad = records.shape[0] > INT32_MAX
    for k in range(records.shape[0]):
        at = records[k].row * width + records[k].column
        if is_bad | (records[k].row >= rows) | (records[k].column >= width) | (at <= last) | (
                records[k].kind != 0):
            raise ValueError(f"weight {k} is out of range or out of order")
        if not fabs(records[k].weight) <= limit:
            raise ValueError(f"weight {k} is not finite")
        ends[records[k].row], last = <int32_t>(k + 1), at

    # A listed weight is slower to add, so the first rows, which training met first and are
    # mostly the frequent ones, stay whole in as much room as the listed ones take.
    cdef Py_ssize_t frequent = records.shape[0] // width, size, done = 0
    order, offsets = np.empty(rows + 1, np.int32), np.empty(rows + 2, np.int64)
    cdef int32_t[::1] chosen = order
    cdef int64_t[::1] offset = offsets
    cdef bint is_whole
    offset[0] = 0
    for row in range(rows):  # without branches; `ends` becomes the list of the listed rows
        size = max(ends[row] - done, 0)
        is_whole = (size > 0) & ((4 * size > width) | (row < frequent))
        chosen[dense] = ends[listed] = <int32_t>row
        offset[listed + 1] = offset[listed] + size
        dense, listed, done = dense + is_whole, listed + (size > 0) - is_whole, done + size
    order[dense:dense + listed] = ends[:listed]
    return order[:dense + listed], dense, offsets[:listed + 1]


def place(const Record[::1] records, const int32_t[::1] order, int64_t width, int64_t dense,
          uint32_t[::1] columns, float[::1] weights):
    """Fill the layout that `lay_out` chose."""
    cdef Py_ssize_t k, whole = 0, listed = 0
    with nogil:
        for k in range(records.shape[0]):
            whole += whole < dense and order[whole] < <int64_t>records[k].row
            if whole < dense and order[whole] == <int64_t>records[k].row:
                weights[whole * width + records[k].column] = <float>records[k].weight
            else:
                columns[listed] = records[k].column
                weights[dense * width + listed] = <float>records[k].weight
                listed += 1
