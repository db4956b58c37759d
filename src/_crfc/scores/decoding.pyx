"""Inference over batches of sequences: best paths, marginals and path scores."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

import numpy as np

from _crfc import InputError

from _crfc.buffer cimport Buffer, new_buffer
from _crfc.features.attributes cimport Attributes
from _crfc.kernels cimport Chain, Kernels, Lists, active
from _crfc.scores.lattice cimport Lattice, Matrix, add_row, padded
from _crfc.scores.weights cimport Weights


cdef const Kernels* kernels = active()


@cython.final
@cython.no_gc
cdef class Batch:
    """Sequences to decode. `offsets` holds int64 token numbers, from 0 to the total."""

    def __init__(self, offsets, Attributes state=None, Attributes edge=None):
        self.offsets = offsets if isinstance(offsets, Buffer) else Buffer.of(offsets)
        self.state, self.edge = state, edge
        self.starts = <int64_t*>self.offsets.data
        self.sequences = self.offsets.size // sizeof(int64_t) - 1
        self.tokens = self.starts[self.sequences]

    def length(self, Py_ssize_t sequence):
        assert 0 <= sequence < self.sequences
        return self.starts[sequence + 1] - self.starts[sequence]

    def add_scores(self, Py_ssize_t labels, const float[::1] scores,
                   const float[::1] edge_scores=None):
        """Give each token L more state scores, and L x L more for the transitions into it."""
        assert scores.shape[0] == self.tokens * labels
        assert edge_scores is None or edge_scores.shape[0] == self.tokens * labels * labels
        self.score_arrays = (scores, edge_scores)
        if self.tokens:
            self.scores = &scores[0]
        if self.tokens and edge_scores is not None:
            self.edge_scores = &edge_scores[0]


@cython.final
cdef class Decoder:
    """One linear chain's weights. Each call brings its own scratch.

    If `reword` is set, it turns an InputError into the exception to raise.
    """

    def __init__(self, const float[:, ::1] transitions, const float[::1] start,
                 const float[::1] end, const float[::1] bias, Weights state=None,
                 Weights edge=None):
        cdef Py_ssize_t j, L = transitions.shape[0], S = padded(transitions.shape[0])
        assert L == transitions.shape[1] == start.shape[0] == end.shape[0] == bias.shape[0] > 0
        self.labels, self.state, self.edge = L, state, edge
        self.memory = new_buffer()
        self.bias = <float*>self.memory.extend((3 * S + L * L) * sizeof(float))
        self.start, self.end, self.transitions = self.bias + S, self.bias + 2 * S, self.bias + 3 * S
        for j in range(S):
            self.bias[j] = bias[j] if j < L else -INFINITY
        memcpy(self.start, &start[0], L * sizeof(float))
        memcpy(self.end, &end[0], L * sizeof(float))
        memcpy(self.transitions, &transitions[0, 0], L * L * sizeof(float))
        self.matrix = Matrix(L)
        self.matrix.set(self.transitions)

    cdef int fill(self, Lattice lattice, Batch batch, Py_ssize_t sequence,
                  Matrix shared) except -1 nogil:
        """Score one sequence into the lattice. Returns 0 if it is empty.

        `shared` gives the transitions unless the batch has its own at each position.
        """
        cdef Py_ssize_t first = batch.starts[sequence]
        cdef Py_ssize_t t, T = batch.starts[sequence + 1] - first
        cdef Py_ssize_t step, L = self.labels, S = lattice.chain.stride
        cdef float* edges
        cdef bint has_edge_rows = self.edge is not None and batch.edge is not None
        cdef Lists lists
        if T == 0:
            return 0
        if has_edge_rows or batch.edge_scores:
            lattice.resize(T, None)
            step = lattice.chain.transitions.step
            edges = lattice.chain.transitions.score
            if has_edge_rows and T > 1:
                lists = batch.edge.lists_from(first + 1)
                kernels.score_rows(&self.edge.rows, &lists, T - 1, self.transitions, edges + step,
                                   step)
            for t in range(1, T):
                if not has_edge_rows:
                    memcpy(edges + t * step, self.transitions, L * L * sizeof(float))
                if batch.edge_scores:
                    add_row(edges + t * step, batch.edge_scores + (first + t) * L * L, L * L)
            lattice.finish_edges()
        else:
            lattice.resize(T, shared)
        cdef float* state = lattice.chain.state
        if self.state is not None and batch.state is not None:
            lists = batch.state.lists_from(first)
            kernels.score_rows(&self.state.rows, &lists, T, self.bias, state, S)
        else:
            for t in range(T):
                memcpy(state + t * S, self.bias, S * sizeof(float))
        if batch.scores:
            for t in range(T):
                add_row(state + t * S, batch.scores + (first + t) * L, L)
        add_row(state, self.start, L)
        add_row(state + (T - 1) * S, self.end, L)
        return 1

    cdef int no_path(self, Py_ssize_t sequence) except -1 nogil:
        with gil:
            error = InputError("the constraints leave no possible labelling", sequence, None)
            raise self.reword(error) if self.reword else error

    def viterbi(self, Batch batch not None):
        """The best label of every token, as int32. Ties go to the lowest label."""
        cdef Lattice lattice = Lattice(self.labels, False)
        cdef Chain* chain = &lattice.chain
        cdef Buffer paths = new_buffer()
        cdef int32_t* path
        cdef Py_ssize_t s
        with nogil:
            paths.extend(batch.tokens * sizeof(int32_t))
            for s in range(batch.sequences):
                if self.fill(lattice, batch, s, self.matrix):
                    path = <int32_t*>paths.data + batch.starts[s]
                    kernels.viterbi(chain)
                    kernels.backtrack(chain, chain.length, path)
                    if chain.best[(chain.length - 1) * chain.stride
                                  + path[chain.length - 1]] == -INFINITY:
                        self.no_path(s)
        return paths

    def marginals(self, Batch batch not None, bint with_pairs=False):
        """(log Z of each sequence, P(label) of each token, expected transitions or None).

        There is one matrix of expected transitions per sequence, or per token where the
        scores of transitions depend on the position.
        """
        cdef Py_ssize_t s, t, L = self.labels
        cdef bint per_token = batch.edge is not None or batch.edge_scores != NULL
        cdef Lattice lattice = Lattice(L, True)
        cdef Buffer sums = new_buffer(), rows = new_buffer()
        cdef double* log_z = <double*>sums.extend(batch.sequences * sizeof(double))
        cdef float* marginals = <float*>rows.extend(batch.tokens * L * sizeof(float))
        cdef float[:, :, ::1] pair_view
        pairs = None
        if with_pairs:
            pair_view = pairs = np.zeros((batch.tokens if per_token else batch.sequences, L, L),
                                         np.float32)
        with nogil:
            for s in range(batch.sequences):
                log_z[s] = 0
                if not self.fill(lattice, batch, s, self.matrix):
                    continue
                t = batch.starts[s] if per_token else s
                log_z[s] = lattice.infer(1, &pair_view[t, 0, 0] if with_pairs else NULL)
                if log_z[s] == -INFINITY:
                    self.no_path(s)
                for t in range(lattice.chain.length):
                    memcpy(marginals + (batch.starts[s] + t) * L,
                           lattice.chain.marginal + t * lattice.chain.stride, L * sizeof(float))
        return np.frombuffer(sums), np.ndarray((batch.tokens, L), np.float32, rows), pairs

    def path_scores(self, Batch batch not None, const int32_t[::1] paths):
        """The score of each sequence under the given labels, which must be in range."""
        assert paths.shape[0] == batch.tokens
        cdef Lattice lattice = Lattice(self.labels, False)
        scores = np.zeros(batch.sequences)
        cdef double[::1] view = scores
        cdef Py_ssize_t s
        with nogil:
            for s in range(batch.sequences):
                if self.fill(lattice, batch, s, self.matrix):
                    view[s] = lattice.path_score(&paths[batch.starts[s]])
        return scores
