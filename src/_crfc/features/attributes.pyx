"""Each token's attribute ids: what feature extraction makes and scoring reads."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np

from _crfc.buffer cimport Buffer, new_buffer
from _crfc.kernels cimport Lists
from _crfc.table cimport Table


@cython.final
@cython.no_gc
cdef class Attributes:
    def __cinit__(self, Buffer sequence_offsets not None, bint valued):
        self.sequence_offsets = sequence_offsets
        self.offsets, self.ids = new_buffer(), new_buffer()
        self.values = new_buffer() if valued else None
        self.end_token()

    @staticmethod
    def of(sequence_offsets, offsets, ids, values):
        """A copy of contiguous arrays of the right types."""
        cdef Attributes made = Attributes(Buffer.of(sequence_offsets), False)
        made.offsets, made.ids = Buffer.of(offsets), Buffer.of(ids)
        made.values = None if values is None else Buffer.of(values)
        return made

    cdef int end_token(self) except -1 nogil:
        cdef int64_t end = self.ids.size // sizeof(int32_t)
        return self.offsets.append(&end, sizeof(end))

    cdef int look_up(self, Table table, uint64_t* keys, const float* values,
                     const Py_ssize_t* counts, Py_ssize_t tokens) except -1 nogil:
        """Add tokens that have counts[t] keys each, leaving out those that the table lacks."""
        cdef Py_ssize_t t, k, total = 0, first = 0, kept = 0
        cdef int64_t before = self.ids.size // sizeof(int32_t)
        cdef int32_t found
        for t in range(tokens):
            total += counts[t]
        cdef int64_t* offsets = <int64_t*>self.offsets.extend(tokens * sizeof(int64_t))
        cdef int32_t* ids = <int32_t*>self.ids.reserve(total * sizeof(int32_t))
        cdef float* kept_values = (
            <float*>self.values.reserve(total * sizeof(float)) if values else NULL)
        table.find_keys(keys, total, ids)
        for t in range(tokens):
            for k in range(first, first + counts[t]):
                found = ids[kept] = ids[k]
                if values:
                    kept_values[kept] = values[k]
                kept += found >= 0
            first += counts[t]
            offsets[t] = before + kept
        self.ids.size += kept * sizeof(int32_t)
        if values:
            self.values.size += kept * sizeof(float)
        return 0

    def arrays(self):
        """(offsets, ids, values or None), as views."""
        return (np.frombuffer(self.offsets, np.int64), np.frombuffer(self.ids, np.int32),
                None if self.values is None else np.frombuffer(self.values, np.float32))

    cdef Lists lists_from(self, Py_ssize_t token) noexcept nogil:
        cdef Lists lists = Lists(<int64_t*>self.offsets.data + token, <int32_t*>self.ids.data, NULL,
                                 self.ids.size // sizeof(int32_t))
        if self.values is not None:
            lists.values = <float*>self.values.data
        return lists


def take(Attributes attributes not None, const int64_t[::1] tokens, const int32_t[::1] new_ids,
         bint keep_zeros=False):
    """The lists of `tokens` with ids replaced, less zero values and new ids below zero."""
    cdef Lists lists = attributes.lists_from(0)
    cdef Attributes taken = Attributes(attributes.sequence_offsets, lists.values != NULL)
    cdef Py_ssize_t n, k, total = 0, kept = 0
    cdef float* values = NULL
    cdef int64_t* offsets
    cdef int32_t* ids
    cdef bint all_ones = True
    with nogil:
        for n in range(tokens.shape[0]):
            total += lists.offsets[tokens[n] + 1] - lists.offsets[tokens[n]]
        offsets = <int64_t*>taken.offsets.extend(tokens.shape[0] * sizeof(int64_t))
        ids = <int32_t*>taken.ids.reserve(total * sizeof(int32_t))
        if lists.values:
            values = <float*>taken.values.reserve(total * sizeof(float))
        for n in range(tokens.shape[0]):
            for k in range(lists.offsets[tokens[n]], lists.offsets[tokens[n] + 1]):
                ids[kept] = new_ids[lists.ids[k]]
                if values == NULL:
                    kept += ids[kept] >= 0
                elif ids[kept] >= 0 and (keep_zeros or lists.values[k] != 0):
                    values[kept] = lists.values[k]
                    all_ones = all_ones and values[kept] == 1
                    kept += 1
            offsets[n] = kept
    taken.ids.size = kept * sizeof(int32_t)
    if all_ones:
        taken.values = None
    else:
        taken.values.size = kept * sizeof(float)
    return taken


def join(Attributes first not None, Attributes second not None, const int32_t[::1] new_ids=None):
    """Each token's list in `first`, then its list in `second` with ids replaced as by `take`."""
    assert first.offsets.size == second.offsets.size
    cdef Lists a = first.lists_from(0), b = second.lists_from(0)
    cdef bint valued = a.values != NULL or b.values != NULL
    cdef Attributes joined = Attributes(first.sequence_offsets, valued)
    cdef Py_ssize_t t, k, size, kept = 0, tokens = first.offsets.size // sizeof(int64_t) - 1
    cdef int64_t* offsets = <int64_t*>joined.offsets.extend(tokens * sizeof(int64_t))
    cdef int32_t* ids = <int32_t*>joined.ids.reserve((a.size + b.size) * sizeof(int32_t))
    cdef float* values = NULL
    if joined.values is not None:
        values = <float*>joined.values.reserve((a.size + b.size) * sizeof(float))
    with nogil:
        for t in range(tokens):
            size = a.offsets[t + 1] - a.offsets[t]
            copy_ids(ids + kept, a.ids + a.offsets[t], size)
            for k in range(size if values else 0):
                values[kept + k] = a.values[a.offsets[t] + k] if a.values else 1
            kept += size
            for k in range(b.offsets[t], b.offsets[t + 1]):
                ids[kept] = b.ids[k] if new_ids is None else new_ids[b.ids[k]]
                if values:
                    values[kept] = b.values[k] if b.values else 1
                kept += ids[kept] >= 0
            offsets[t] = kept
    joined.ids.size = kept * sizeof(int32_t)
    if values:
        joined.values.size = kept * sizeof(float)
    return joined
