"""Adds the weights that attributes share to the attributes' own."""

from libc.math cimport fabsf
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset

import numpy as np

from _crfc.buffer cimport Buffer, new_buffer
from _crfc.kernels cimport Row, row_at
from _crfc.scores.weights cimport Weights


def folded_rows(Weights source not None, const int32_t[::1] own, const float[:, ::1] shared,
                const int64_t[::1] offsets, const int32_t[::1] entries, const float[::1] values,
                float negligible):
    """(offsets, columns, weights) of listed rows.

    Row n is the sum of values[k] * shared[entries[k]] for k in offsets[n] : offsets[n + 1], with
    zeros for what is below `negligible`, plus row own[n] of `source` unless that is -1.
    """
    cdef Py_ssize_t n, k, c, kept, width = shared.shape[1]
    cdef Buffer scratch = new_buffer(), all_columns = new_buffer(), all_weights = new_buffer()
    cdef float* sums = <float*>scratch.extend(width * sizeof(float))
    cdef const float* added
    cdef float* weights
    cdef uint32_t* columns
    cdef float value
    cdef Row row
    bounds = np.zeros(own.shape[0] + 1, np.int64)
    cdef int64_t[::1] ends = bounds
    assert width == source.rows.width and offsets.shape[0] == ends.shape[0]
    with nogil:
        for n in range(own.shape[0]):
            memset(sums, 0, width * sizeof(float))
            for k in range(offsets[n], offsets[n + 1]):
                added, value = &shared[entries[k], 0], values[k]
                for c in range(width):
                    sums[c] += value * added[c]
            for c in range(width):
                sums[c] = sums[c] if fabsf(sums[c]) >= negligible else 0
            row = row_at(&source.rows, own[n]) if own[n] >= 0 else Row(NULL, NULL, 0)
            for k in range(row.size):
                sums[row.columns[k] if row.columns else k] += row.weights[k]
            columns = <uint32_t*>all_columns.reserve(width * sizeof(uint32_t))
            weights, kept = <float*>all_weights.reserve(width * sizeof(float)), 0
            for c in range(width):
                columns[kept], weights[kept] = c, sums[c]
                kept += sums[c] != 0
            all_columns.size += kept * sizeof(uint32_t)
            all_weights.size += kept * sizeof(float)
            ends[n + 1] = ends[n] + kept
    return bounds, np.frombuffer(all_columns, np.uint32), np.frombuffer(all_weights, np.float32)
