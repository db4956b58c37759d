"""Transitions among which only some pairs of labels have a weight, or are allowed."""

cimport cython
from libc.math cimport expf
from libc.string cimport memset

import numpy as np

from _crfc.buffer cimport new_buffer
from _crfc.kernels cimport BLOCKS_AT_ONCE, HEADROOM, Blocks, Chain, Kernels, Transitions, active
from _crfc.scores.lattice cimport Lattice, Matrix

cdef const Kernels* kernels = active()

cdef double MOST_BLOCKS = 0.7  # as a share of the matrix; with more, a whole one is quicker

cdef enum:
    MANY_LABELS = 64
    LOWEST_SCORE = -8  # a factor is 1 + its excess, which loses exp(-score) in precision
    HIGHEST_SCORE = 15  # nothing is subtracted from the scores, so more could overflow


@cython.final
cdef class Pairs:
    """The pairs, each before * labels + after, that edge residuals are kept for.

    `places` gives every pair's number among them, or their count if it has none.
    Under a tag scheme, the other pairs can score zero where a label that `ends` an entity meets one
    that `starts` an entity, and be forbidden elsewhere.
    """

    def __init__(self, columns, Py_ssize_t labels, bint others_score_zero, ends=None, starts=None):
        self.ends = self.starts = None
        if ends is not None:
            self.ends = np.pad(ends.astype(np.float32), (0, kernels.lanes))
            self.starts = np.pad(starts.astype(np.float32), (0, kernels.lanes))
        self.count, self.columns = len(columns), columns.astype(np.int32)
        self.before, self.after = before, after = np.divmod(columns.astype(np.int32), labels)
        self.places = places = np.full(labels * labels, self.count, np.int32)
        places[columns] = np.arange(self.count)
        if others_score_zero and labels > MANY_LABELS:
            self.cut_into_blocks(before, after, labels)

    cdef cut_into_blocks(self, before, after, Py_ssize_t labels):
        lanes, rows = kernels.lanes, np.append(before, after)
        vectors = (labels + lanes - 1) // lanes
        strips = np.append(after // lanes, vectors + before // lanes)
        is_kept = np.zeros((2 * vectors, labels), bool)
        is_kept[strips, rows] = True
        # Add empty blocks, up to a whole number of rounds.
        is_kept |= np.cumsum(~is_kept, 1) <= -is_kept.sum(1, keepdims=True) % BLOCKS_AT_ONCE
        offsets = np.append(0, is_kept.sum(1).cumsum())
        self.has_blocks = is_kept.mean() < MOST_BLOCKS and not (offsets % BLOCKS_AT_ONCE).any()
        self.offsets, self.rows = offsets.astype(np.int32), is_kept.nonzero()[1].astype(np.int32)
        numbers = is_kept.cumsum()[strips * labels + rows] - 1
        self.in_blocks = (numbers * lanes + np.append(after, before) % lanes).astype(np.int32)

    cdef void add_marginals(self, Lattice lattice, float weight, float* out) noexcept nogil:
        """After `infer` with a matrix for each token, add weight * P(pair) to each one's row."""
        cdef const Chain* chain = &lattice.chain
        cdef const float* alpha
        cdef const float* beta
        cdef const float* factor
        cdef Py_ssize_t t, k
        for t in range(1, chain.length):
            out += self.count
            alpha, beta = chain.alpha + (t - 1) * chain.stride, chain.beta + t * chain.stride
            factor = chain.transitions.factor + t * chain.transitions.step
            if lattice.log_alpha:
                for k in range(self.count):
                    out[k] += weight * lattice.pair(t, self.before[k], self.after[k])
            else:
                for k in range(self.count):
                    out[k] += (weight / HEADROOM * factor[self.columns[k]]
                               * (alpha[self.before[k]] * beta[self.after[k]]))


@cython.final
cdef class SparseMatrix:
    """A `Matrix` and its `Blocks`, which are set in a time that follows the number of pairs."""

    def __init__(self, Pairs pairs not None, Py_ssize_t labels):
        cdef const float[::1] scores = np.zeros(labels * labels, np.float32)
        cdef bint has_scheme = pairs.ends is not None
        if has_scheme:
            is_allowed = np.outer(pairs.ends[:labels], pairs.starts[:labels]).ravel()
            is_allowed[np.asarray(pairs.columns)] = 1
            scores = np.where(is_allowed, 0, -np.inf).astype(np.float32)
        cdef Py_ssize_t size = pairs.rows.shape[0] * kernels.lanes * sizeof(float)
        self.pairs, self.matrix, self.excess = pairs, Matrix(labels), new_buffer()
        self.matrix.set(&scores[0])
        self.blocks = Blocks(&pairs.offsets[0], &pairs.rows[0],
                             <float*>memset(self.excess.extend(size), 0, size), NULL, NULL)
        if has_scheme:
            self.blocks.ends, self.blocks.starts = &pairs.ends[0], &pairs.starts[0]

    cdef void set_scores(self, const float* scores) noexcept nogil:
        """Of the pairs. Viterbi needs no more."""
        cdef Transitions matrix = self.matrix.transitions
        cdef Py_ssize_t k, i, j
        for k in range(self.pairs.count):
            i, j = self.pairs.before[k], self.pairs.after[k]
            matrix.score[i * matrix.stride + j] = scores[k]
            matrix.score_into[j * matrix.stride + i] = scores[k]

    cdef bint set_factors(self, const float* scores) noexcept nogil:
        """False if some score is too far from 0."""
        cdef Transitions matrix = self.matrix.transitions
        cdef Py_ssize_t k, i, j, count = self.pairs.count
        cdef float factor
        for k in range(count):
            if not LOWEST_SCORE < scores[k] < HIGHEST_SCORE:
                return False
            i, j, factor = self.pairs.before[k], self.pairs.after[k], HEADROOM * expf(scores[k])
            matrix.factor[i * matrix.stride + j] = factor
            matrix.factor_into[j * matrix.stride + i] = factor
            if not self.blocks.ends or self.blocks.ends[i] * self.blocks.starts[j]:
                factor -= HEADROOM
            self.blocks.excess[self.pairs.in_blocks[k]] = factor
            self.blocks.excess[self.pairs.in_blocks[count + k]] = factor
        return True
