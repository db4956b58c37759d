cimport cython
from libc.stdint cimport int32_t

from _crfc.buffer cimport Buffer
from _crfc.kernels cimport Blocks
from _crfc.scores.lattice cimport Matrix


@cython.final
cdef class Pattern:
    cdef const int32_t[::1] before, after, offsets, rows, places
    cdef readonly double density


@cython.final
cdef class SparseMatrix:
    cdef Pattern pattern
    cdef Matrix matrix
    cdef Buffer excess
    cdef Blocks blocks

    cdef void set_scores(self, const float* scores) noexcept nogil
    cdef bint set_factors(self, const float* scores) noexcept nogil
