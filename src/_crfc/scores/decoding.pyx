"""Inference over batches of sequences: best paths, marginals and path scores.

A lattice takes memory in proportion to its tokens times its labels. So a long chain is decoded in
windows, each of which shares its first token with the one before. One sweep stores a row of scores
for each shared token, and a second sweep uses them. The result is exact, in twice the time.
"""

cimport cython
from libc.math cimport INFINITY, logf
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

cdef enum:
    WINDOW_SCORES = 1 << 22  # a lattice takes five floats for each


@cython.final
@cython.no_gc
cdef class Batch:
    """Sequences to decode. `offsets` holds int64 token numbers, from 0 to the total.

    Each sequence is one linear chain, unless `chains` has finer offsets. `gaps` then has a byte
    for each chain, which is 1 if the chain is a line break or space that no entity may hold.
    """

    def __init__(self, offsets, Attributes state=None, Attributes edge=None, Buffer chains=None,
                 Buffer gaps=None):
        self.offsets = offsets if isinstance(offsets, Buffer) else Buffer.of(offsets)
        self.state, self.edge, self.gaps = state, edge, gaps
        self.chains = self.offsets if chains is None else chains
        self.starts, self.chain_starts = <int64_t*>self.offsets.data, <int64_t*>self.chains.data
        self.sequences = self.offsets.size // sizeof(int64_t) - 1
        self.chain_count = self.chains.size // sizeof(int64_t) - 1
        self.tokens = self.starts[self.sequences]

    def length(self, Py_ssize_t chain):
        assert 0 <= chain < self.chain_count
        return self.chain_starts[chain + 1] - self.chain_starts[chain]

    def add_scores(self, Py_ssize_t labels, const float[::1] scores,
                   const float[::1] edge_scores=None, const int32_t[::1] rows=None):
        """Give each token L more state scores, and L x L more for the transitions into it.

        With `rows`, token t has the state scores of row rows[t], which must be in range.
        """
        assert scores.shape[0] == self.tokens * labels if rows is None else (
            rows.shape[0] == self.tokens)
        assert edge_scores is None or edge_scores.shape[0] == self.tokens * labels * labels
        self.score_arrays, self.score_rows = (scores, edge_scores, rows), NULL
        if self.tokens:
            self.scores = &scores[0]
        if self.tokens and edge_scores is not None:
            self.edge_scores = &edge_scores[0]
        if self.tokens and rows is not None:
            self.score_rows = &rows[0]


@cython.final
cdef class Decoder:
    """One linear chain's weights. Each call brings its own scratch.

    `gap` adds to the scores of a batch's gaps.
    If `reword` is set, it turns an InputError into the exception to raise.
    """

    def __init__(self, const float[:, ::1] transitions, const float[::1] start,
                 const float[::1] end, const float[::1] bias, Weights state=None,
                 Weights edge=None, const float[::1] gap=None):
        cdef Py_ssize_t j, L = transitions.shape[0], S = padded(transitions.shape[0])
        assert L == transitions.shape[1] == start.shape[0] == end.shape[0] == bias.shape[0] > 0
        assert gap is None or gap.shape[0] == L
        self.labels, self.state, self.edge = L, state, edge
        self.window = max(WINDOW_SCORES // (S + (L * L if edge is not None else 0)), 64)
        self.memory = new_buffer()
        self.bias = <float*>self.memory.extend((4 * S + L * L) * sizeof(float))
        self.start, self.end, self.gap = self.bias + S, self.bias + 2 * S, self.bias + 3 * S
        self.transitions = self.bias + 4 * S
        for j in range(S):
            self.bias[j] = bias[j] if j < L else -INFINITY
            self.gap[j] = gap[j] if j < L and gap is not None else 0
        memcpy(self.start, &start[0], L * sizeof(float))
        memcpy(self.end, &end[0], L * sizeof(float))
        memcpy(self.transitions, &transitions[0, 0], L * L * sizeof(float))
        self.matrix = Matrix(L)
        self.matrix.set(self.transitions)

    cdef int fill(self, Lattice lattice, Batch batch, Py_ssize_t chain,
                  Matrix shared) except -1 nogil:
        """Score one chain into the lattice. Returns 0 if it is empty.

        `shared` gives the transitions unless the batch has its own at each position.
        """
        cdef Py_ssize_t first = batch.chain_starts[chain]
        return self.fill_tokens(lattice, batch, chain, first, batch.chain_starts[chain + 1] - first,
                                shared)

    cdef int fill_tokens(self, Lattice lattice, Batch batch, Py_ssize_t chain, Py_ssize_t first,
                         Py_ssize_t T, Matrix shared) except -1 nogil:
        cdef Py_ssize_t t, row, step, L = self.labels, S = lattice.chain.stride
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
                row = batch.score_rows[first + t] if batch.score_rows else first + t
                add_row(state + t * S, batch.scores + row * L, L)
        if first == batch.chain_starts[chain]:
            add_row(state, self.start, L)
        if first + T == batch.chain_starts[chain + 1]:
            add_row(state + (T - 1) * S, self.end, L)
        if is_gap(batch, chain):
            add_row(state, self.gap, L)
        return 1

    cdef int no_path(self, Py_ssize_t chain) except -1 nogil:
        with gil:
            error = InputError("the constraints leave no possible labelling", chain, None)
            raise self.reword(error) if self.reword else error

    cdef Py_ssize_t windows(self, Batch batch, Py_ssize_t chain) noexcept nogil:
        """How many a chain has. Window k starts at its token k * window."""
        cdef Py_ssize_t T = batch.chain_starts[chain + 1] - batch.chain_starts[chain]
        return T > 0 if T <= self.window else (T - 2) // self.window + 1

    cdef int fill_window(self, Lattice lattice, Batch batch, Py_ssize_t chain,
                         Py_ssize_t k) except -1 nogil:
        cdef Py_ssize_t first = batch.chain_starts[chain] + k * self.window
        return self.fill_tokens(lattice, batch, chain, first,
                                min(self.window + 1, batch.chain_starts[chain + 1] - first),
                                self.matrix)

    cdef int best_path(self, Lattice lattice, Batch batch, Py_ssize_t chain,
                       int32_t* path) except -1 nogil:
        """Viterbi. Message k is the score of the best way to each label that starts window k."""
        cdef Chain* own = &lattice.chain
        cdef Py_ssize_t k, step, S = own.stride, last = self.windows(batch, chain) - 1
        cdef float* messages = lattice.messages(last + 1) if last > 0 else NULL
        cdef const float* best
        for step in range(2 * last + 1):  # forwards to the last window, and back to the first
            k = min(step, 2 * last - step)
            self.fill_window(lattice, batch, chain, k)
            if k:
                memcpy(own.state, messages + k * S, S * sizeof(float))
            kernels.viterbi(own)
            best = own.best + (own.length - 1) * S
            if step < last:
                memcpy(messages + (k + 1) * S, best, S * sizeof(float))
                continue
            kernels.backtrack(own, own.length - (k < last), path + k * self.window)
            if best[path[k * self.window + own.length - 1]] == -INFINITY:
                self.no_path(chain)
        return 0

    cdef int infer_window(self, Lattice lattice, Batch batch, Py_ssize_t chain,
                          Py_ssize_t k) except -1 nogil:
        """Set the marginals of window k, given the whole chain. Call it for k = 0, 1, ... in turn.

        Message n >= 1 is log beta at the start of window n: the marginals there if nothing
        came before. Message 0 is log alpha at the start of the next window: marginals / beta.
        """
        cdef Chain* own = &lattice.chain
        cdef Py_ssize_t j, n, L = self.labels, S = own.stride, last = self.windows(batch, chain) - 1
        cdef float* messages = lattice.messages(last + 1) if last else NULL
        for n in range(last if k == 0 else k, k - 1, -1):
            self.fill_window(lattice, batch, chain, n)
            for j in range(L if n else 0):
                own.state[j] = 0 if n > k else messages[j]
            if n < last:
                add_row(own.state + (own.length - 1) * S, messages + (n + 1) * S, L)
            if lattice.infer(1, NULL) == -INFINITY:
                self.no_path(chain)
            for j in range(L if n > k else 0):
                messages[n * S + j] = logf(max(own.marginal[j], 1e-37))
        for j in range(L if k < last else 0):
            messages[j] = logf(own.marginal[(own.length - 1) * S + j]) - messages[(k + 1) * S + j]
        return 0

    def viterbi(self, Batch batch not None):
        """The best label of every token, as int32. Ties go to the lowest label."""
        cdef Lattice lattice = Lattice(self.labels, False)
        cdef Buffer paths = new_buffer()
        cdef Py_ssize_t s
        with nogil:
            paths.extend(batch.tokens * sizeof(int32_t))
            for s in range(batch.chain_count):
                self.best_path(lattice, batch, s, <int32_t*>paths.data + batch.chain_starts[s])
        return paths

    def marginals(self, Batch batch not None, bint with_pairs=False):
        """(log Z of each chain, P(label) of each token, expected transitions or None).

        There is one matrix of expected transitions per chain, or per token where the
        scores of transitions depend on the position.
        """
        cdef Py_ssize_t s, t, L = self.labels
        cdef bint per_token = batch.edge is not None or batch.edge_scores != NULL
        cdef Lattice lattice = Lattice(L, True)
        cdef Buffer sums = new_buffer(), rows = new_buffer()
        cdef double* log_z = <double*>sums.extend(batch.chain_count * sizeof(double))
        cdef float* marginals = <float*>rows.extend(batch.tokens * L * sizeof(float))
        cdef float[:, :, ::1] pair_view
        pairs = None
        if with_pairs:
            pair_view = pairs = np.zeros(
                (batch.tokens if per_token else batch.chain_count, L, L), np.float32)
        with nogil:
            for s in range(batch.chain_count):
                log_z[s] = 0
                if not self.fill(lattice, batch, s, self.matrix):
                    continue
                t = batch.chain_starts[s] if per_token else s
                log_z[s] = lattice.infer(1, &pair_view[t, 0, 0] if with_pairs else NULL)
                if log_z[s] == -INFINITY:
                    self.no_path(s)
                for t in range(lattice.chain.length):
                    memcpy(marginals + (batch.chain_starts[s] + t) * L,
                           lattice.chain.marginal + t * lattice.chain.stride, L * sizeof(float))
        return np.frombuffer(sums), np.ndarray((batch.tokens, L), np.float32, rows), pairs

    def path_scores(self, Batch batch not None, const int32_t[::1] paths):
        """The score of each chain under the given labels, which must be in range."""
        assert paths.shape[0] == batch.tokens
        cdef Lattice lattice = Lattice(self.labels, False)
        scores = np.zeros(batch.chain_count)
        cdef double[::1] view = scores
        cdef Py_ssize_t s
        with nogil:
            for s in range(batch.chain_count):
                if self.fill(lattice, batch, s, self.matrix):
                    view[s] = lattice.path_score(&paths[batch.chain_starts[s]])
        return scores
