cimport cython
from libc.stdint cimport int32_t

from _crfc.buffer cimport Buffer
from _crfc.kernels cimport Chain, Transitions


cdef Py_ssize_t padded(Py_ssize_t width) noexcept nogil


@cython.final
cdef class Matrix:
    cdef Buffer memory
    cdef Py_ssize_t labels
    cdef Transitions transitions

    cdef void set(self, const float* scores) noexcept nogil


@cython.final
cdef class Lattice:
    cdef Chain chain
    cdef Buffer token_memory, edge_memory, log_memory, message_memory
    cdef bint summing
    cdef const double* log_alpha  # set when `infer` had to use logarithms; beta follows
    cdef double log_z

    cdef int resize(self, Py_ssize_t length, Matrix shared) except -1 nogil
    cdef float* messages(self, Py_ssize_t count) except NULL nogil
    cdef void finish_edges(self) noexcept nogil
    cdef double infer(self, float weight, float* pairs) except? 1e300 nogil
    cdef float pair(self, Py_ssize_t t, Py_ssize_t i, Py_ssize_t j) noexcept nogil
    cdef double log_probability(self, const int32_t* path, double log_z) noexcept nogil
    cdef double path_score(self, const int32_t* path) noexcept nogil


cdef inline void add_row(float* row, const float* addend, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(width):
        row[i] += addend[i]
