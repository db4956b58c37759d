cimport cython
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from _crfc.buffer cimport ALIGNMENT, Buffer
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


cdef inline void copy_ids(int32_t* target, const int32_t* source, Py_ssize_t count) noexcept nogil:
    """From one Buffer to another, overwriting what follows. A fixed size needs no call."""
    cdef size_t k
    for k in range((count * sizeof(int32_t) + ALIGNMENT - 1) // ALIGNMENT):
        memcpy(<char*>target + k * ALIGNMENT, <const char*>source + k * ALIGNMENT, ALIGNMENT)
