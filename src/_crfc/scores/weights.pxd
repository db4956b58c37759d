cimport cython

from _crfc.kernels cimport Rows


@cython.final
cdef class Weights:
    cdef Rows rows
    cdef object arrays
