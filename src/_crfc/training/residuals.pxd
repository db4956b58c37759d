cimport cython
from libc.stdint cimport int32_t, uint8_t

from _crfc.buffer cimport Buffer
from _crfc.kernels cimport Chain, Lists, Rows
from _crfc.scores.decoding cimport Batch, Decoder
from _crfc.scores.lattice cimport Lattice, Matrix
from _crfc.training.pairs cimport Pairs, SparseMatrix


cpdef enum Output:
    LOSS  # only the totals
    GRADIENT  # the residuals themselves
    MAGNITUDE  # their absolute values, which stand in for the curvature p (1 - p)
    EXPECTED  # only the expected part
    OBSERVED  # only the observed part
    DUAL_STEP  # the change that a damped step makes to the stored residuals
    MISTAKES  # the best path's labels and transitions, in place of the expected ones


@cython.final
cdef class Examples:
    cdef readonly Batch batch
    cdef Lists constant_edges
    cdef const int32_t[::1] gold
    cdef const float[:, ::1] allowed
    cdef const float[::1] weights
    cdef Pairs pairs
    cdef object keep_alive


@cython.final
cdef class Workspace:
    cdef Lattice lattice
    cdef Matrix matrix, whole  # the first is `whole`, or that of `sparse`
    cdef SparseMatrix sparse
    cdef Buffer memory
    cdef float* scratch


# Where one chunk's residuals go, and the stored ones that correspond to them.
cdef struct Target:
    float* state
    float* edge
    uint8_t* is_wrong  # for each token
    float* stored_state
    float* stored_edge


@cython.final
cdef class Residuals:
    cdef Examples examples
    cdef Decoder decoder
    cdef Rows edge_rows
    cdef Output output
    cdef const float[::1] norms
    cdef float damping
    cdef double margin_power

    cdef int load_transitions(self, Workspace space) except -1 nogil
    cdef int of_chunk(self, Workspace space, Py_ssize_t first, Py_ssize_t last, Target target,
                      double* totals) except -1 nogil
    cdef double of_sequence(self, Lattice lattice, Matrix matrix, Py_ssize_t sequence,
                            float* state, float* edge) except? -1 nogil
    cdef double of_best_path(self, Lattice lattice, Matrix matrix, Py_ssize_t sequence,
                             float* state, float* edge, uint8_t* is_wrong) except? -1 nogil
    cdef double infer(self, Lattice lattice, float weight, float* edge) except? 1e300 nogil
    cdef void add_path(self, const Chain* chain, const int32_t* path, float weight, float* state,
                       float* edge) noexcept nogil
    cdef bint restrict(self, Lattice lattice, const int32_t* gold) noexcept nogil
