cimport cython
from libc.stdint cimport int32_t

from _crfc.buffer cimport Buffer
from _crfc.kernels cimport Blocks
from _crfc.scores.lattice cimport Lattice, Matrix


@cython.final
cdef class Pairs:
    cdef Py_ssize_t count
    cdef const int32_t[::1] columns, before, after, places
    cdef readonly bint has_blocks
    cdef const int32_t[::1] offsets, rows  # as in Blocks
    cdef const int32_t[::1] in_blocks  # each pair's place there, and then in the transpose
    cdef const float[::1] ends, starts  # as in Blocks, or None

    cdef cut_into_blocks(self, before, after, Py_ssize_t labels)
    cdef void add_marginals(self, Lattice lattice, float weight, float* out) noexcept nogil


@cython.final
cdef class SparseMatrix:
    cdef Pairs pairs
    cdef Matrix matrix
    cdef Buffer excess
    cdef Blocks blocks

    cdef void set_scores(self, const float* scores) noexcept nogil
    cdef bint set_factors(self, const float* scores) noexcept nogil
