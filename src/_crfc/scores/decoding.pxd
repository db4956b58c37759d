cimport cython
from libc.stdint cimport int32_t, int64_t

from _crfc.buffer cimport Buffer
from _crfc.features.attributes cimport Attributes
from _crfc.scores.lattice cimport Lattice, Matrix
from _crfc.scores.weights cimport Weights


@cython.final
cdef class Batch:
    cdef readonly Buffer offsets, chains, gaps
    cdef readonly Attributes state, edge
    cdef readonly Py_ssize_t sequences, tokens
    cdef const int64_t* starts
    cdef const int64_t* chain_starts
    cdef readonly Py_ssize_t chain_count
    cdef const float* scores
    cdef const int32_t* score_rows
    cdef const float* edge_scores
    cdef object score_arrays


@cython.final
cdef class Decoder:
    cdef readonly Py_ssize_t labels
    cdef public object reword
    cdef public Py_ssize_t window  # the most steps of a chain that a lattice holds at once
    cdef Weights state, edge
    cdef Matrix matrix
    cdef Buffer memory
    cdef float* bias
    cdef float* start
    cdef float* end
    cdef float* gap
    cdef float* transitions

    cdef int fill(self, Lattice lattice, Batch batch, Py_ssize_t chain,
                  Matrix shared) except -1 nogil
    cdef int fill_tokens(self, Lattice lattice, Batch batch, Py_ssize_t chain, Py_ssize_t first,
                         Py_ssize_t T, Matrix shared) except -1 nogil
    cdef int no_path(self, Py_ssize_t chain) except -1 nogil
    cdef Py_ssize_t windows(self, Batch batch, Py_ssize_t chain) noexcept nogil
    cdef int fill_window(self, Lattice lattice, Batch batch, Py_ssize_t chain,
                         Py_ssize_t k) except -1 nogil
    cdef int best_path(self, Lattice lattice, Batch batch, Py_ssize_t chain,
                       int32_t* path) except -1 nogil
    cdef int infer_window(self, Lattice lattice, Batch batch, Py_ssize_t chain,
                          Py_ssize_t k) except -1 nogil


cdef inline bint is_gap(Batch batch, Py_ssize_t chain) noexcept nogil:
    return batch.gaps is not None and batch.gaps.data[chain]
