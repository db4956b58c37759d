cimport cython
from libc.stdint cimport uint64_t

from _crfc.buffer cimport Buffer
from _crfc.kernels cimport Lists
from _crfc.table cimport Table


@cython.final
cdef class Attributes:
    cdef readonly Buffer sequence_offsets  # int64: the first token of each sequence, and the end
    cdef readonly Buffer offsets, ids, values  # as in Lists; `values` may be None

    cdef int end_token(self) except -1 nogil
    cdef int look_up(self, Table table, uint64_t* keys, const float* values,
                     const Py_ssize_t* counts, Py_ssize_t tokens) except -1 nogil
    cdef Lists lists_from(self, Py_ssize_t token) noexcept nogil
