cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from _crfc.kernels cimport Entries, Rows, Update


# Entries of one batch, and what varies between batches in their `Update`.
cdef struct Stretch:
    int64_t first
    int64_t last
    bint only_measure
    float gain
    float lateness


@cython.final
cdef class Index:
    cdef Entries entries
    cdef const int64_t[::1] starts
    cdef float[::1] residuals
    cdef uint8_t[::1] is_wrong  # by row; only tokens have this
    cdef Py_ssize_t stride
    cdef object arrays


@cython.final
cdef class Updater:
    cdef Index index
    cdef Update update
    cdef float* stored
    cdef list arrays

    cdef float* hold(self, float[::1] array) except? NULL
    cdef double apply(self, Rows rows, const int32_t* places, Stretch stretch,
                      float* scratch) noexcept nogil
    cdef void fetch_residuals(self, Py_ssize_t batch) noexcept nogil
    cdef float* residuals_at(self, Py_ssize_t batch, Py_ssize_t row) noexcept nogil
