cimport cython
from libc.stdint cimport int64_t

from _crfc.buffer cimport Buffer
from _crfc.features.attributes cimport Attributes
from _crfc.scores.lattice cimport Lattice, Matrix
from _crfc.scores.weights cimport Weights


@cython.final
cdef class Batch:
    cdef readonly Buffer offsets
    cdef readonly Attributes state, edge
    cdef readonly Py_ssize_t sequences, tokens
    cdef const int64_t* starts
    cdef const float* scores
    cdef const float* edge_scores
    cdef object score_arrays


@cython.final
cdef class Decoder:
    cdef readonly Py_ssize_t labels
    cdef public object reword
    cdef Weights state, edge
    cdef Matrix matrix
    cdef Buffer memory
    cdef float* bias
    cdef float* start
    cdef float* end
    cdef float* transitions

    cdef int fill(self, Lattice lattice, Batch batch, Py_ssize_t sequence,
                  Matrix shared) except -1 nogil
    cdef int no_path(self, Py_ssize_t sequence) except -1 nogil
