"""Rows of weights as the kernels see them, and copies from one layout to another."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

import numpy as np

from _crfc.kernels cimport Quantised, Row, row_at

SLACK = 16  # floats that must follow the last weight: the widest vector


@cython.final
cdef class Weights:
    """A `Rows` view of arrays that the caller has validated."""

    def __init__(self, const float[::1] weights, Py_ssize_t width, Py_ssize_t dense,
                 const int64_t[::1] offsets, const uint32_t[::1] columns):
        assert weights.shape[0] >= dense * width + columns.shape[0] + SLACK
        self.arrays = (weights, offsets, columns)
        self.rows.weights, self.rows.width, self.rows.dense = <float*>&weights[0], width, dense
        if offsets.shape[0] > 1:
            self.rows.offsets = &offsets[0]
        if columns.shape[0]:
            self.rows.columns = &columns[0]

    def add_quantised(self, const uint32_t[::1] offsets, cells, int32_t mask, float step):
        """Let these rows follow the whole ones. kernels.pxd says what a cell is."""
        cdef const unsigned char[::1] data = cells.view("u1")
        self.arrays += (offsets, data)
        self.rows.quantised = Quantised(&offsets[0], NULL, cells.itemsize == 4, mask, step)
        if data.shape[0]:
            self.rows.quantised.cells = &data[0]


cdef inline Py_ssize_t column_at(Row row, Py_ssize_t k) noexcept nogil:
    return row.columns[k] if row.columns else k


def take_rows(Weights source not None, const int64_t[::1] chosen, Py_ssize_t dense,
              const int64_t[::1] columns, Py_ssize_t width):
    """(offsets, columns, weights) of the chosen rows, with column c moved to columns[c].

    The first `dense` are whole, and the others list what is not zero. Row -1 is empty.
    """
    cdef Py_ssize_t n, k, count = 0
    cdef Row row
    offsets = np.zeros(chosen.shape[0] - dense + 1, np.int64)
    cdef int64_t[::1] ends = offsets
    with nogil:
        for n in range(dense, chosen.shape[0]):
            row = row_at(&source.rows, chosen[n]) if chosen[n] >= 0 else Row(NULL, NULL, 0)
            for k in range(row.size):
                count += row.weights[k] != 0
            ends[n - dense + 1] = count
    listed = np.zeros(count + 1, np.uint32)
    weights = np.zeros(dense * width + count + SLACK, np.float32)
    cdef uint32_t[::1] listed_columns = listed
    cdef float[::1] out = weights
    with nogil:
        count = 0
        for n in range(chosen.shape[0]):
            row = row_at(&source.rows, chosen[n]) if chosen[n] >= 0 else Row(NULL, NULL, 0)
            for k in range(row.size):
                if n < dense:
                    out[n * width + columns[column_at(row, k)]] = row.weights[k]
                else:  # a zero is overwritten by what follows it
                    listed_columns[count] = <uint32_t>columns[column_at(row, k)]
                    out[dense * width + count] = row.weights[k]
                    count += row.weights[k] != 0
        out[dense * width + count] = 0
    return offsets, listed[:count], weights


def add_rows(Weights source not None, const int32_t[::1] source_rows, const int64_t[::1] columns,
             Weights target not None, const int32_t[::1] target_rows):
    """Add each source row to its target row, moving column c to columns[c].

    What a target row has no weight for is left out.
    """
    cdef float[::1] row = np.zeros(target.rows.width, np.float32)
    cdef Py_ssize_t n, k
    cdef Row old, new
    with nogil:
        for n in range(source_rows.shape[0]):
            old, new = row_at(&source.rows, source_rows[n]), row_at(&target.rows, target_rows[n])
            for k in range(old.size):
                row[columns[column_at(old, k)]] = old.weights[k]
            for k in range(new.size):
                new.weights[k] += row[column_at(new, k)]
            for k in range(old.size):
                row[columns[column_at(old, k)]] = 0
