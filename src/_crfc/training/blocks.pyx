"""A transition matrix in which only a few pairs of labels have a weight, and the rest score 0."""

cimport cython
from libc.math cimport expf
from libc.string cimport memset

import numpy as np

from _crfc.buffer cimport new_buffer
from _crfc.kernels cimport BLOCKS_AT_ONCE, HEADROOM, Blocks, Kernels, Transitions, active
from _crfc.scores.lattice cimport Matrix

cdef const Kernels* kernels = active()

cdef enum:
    LOWEST_SCORE = -8  # a factor is 1 + its excess, which loses exp(-score) in precision
    HIGHEST_SCORE = 15  # nothing is subtracted from the scores, so more could overflow


@cython.final
cdef class Pattern:
    """Where the transitions `pairs`, each before * labels + after, lie in `Blocks`."""

    def __init__(self, pairs, Py_ssize_t labels):
        lanes = kernels.lanes
        vectors = (labels + lanes - 1) // lanes
        self.before, self.after = before, after = np.divmod(pairs.astype(np.int32), labels)
        rows = np.append(before, after)
        strips = np.append(after // lanes, vectors + before // lanes)
        is_kept = np.zeros((2 * vectors, labels), bool)
        is_kept[strips, rows] = True
        # Add empty blocks, up to a whole number of rounds.
        is_kept |= np.cumsum(~is_kept, 1) <= -is_kept.sum(1, keepdims=True) % BLOCKS_AT_ONCE
        offsets = np.append(0, is_kept.sum(1).cumsum())
        self.density = 1 if (offsets % BLOCKS_AT_ONCE).any() else is_kept.mean()
        self.offsets, self.rows = offsets.astype(np.int32), is_kept.nonzero()[1].astype(np.int32)
        numbers = is_kept.cumsum()[strips * labels + rows] - 1
        self.places = (numbers * lanes + np.append(after, before) % lanes).astype(np.int32)


@cython.final
cdef class SparseMatrix:
    """A `Matrix` and its `Blocks`, which are set in a time that follows the number of pairs."""

    def __init__(self, Pattern pattern not None, Py_ssize_t labels):
        cdef const float[::1] zeros = np.zeros(labels * labels, np.float32)
        cdef Py_ssize_t size = pattern.rows.shape[0] * kernels.lanes * sizeof(float)
        self.pattern, self.matrix, self.excess = pattern, Matrix(labels), new_buffer()
        self.matrix.set(&zeros[0])
        self.blocks = Blocks(&pattern.offsets[0], &pattern.rows[0],
                             <float*>memset(self.excess.extend(size), 0, size))

    cdef void set_scores(self, const float* scores) noexcept nogil:
        """Of the pattern's pairs. Viterbi needs no more."""
        cdef Transitions matrix = self.matrix.transitions
        cdef Py_ssize_t k, i, j
        for k in range(self.pattern.before.shape[0]):
            i, j = self.pattern.before[k], self.pattern.after[k]
            matrix.score[i * matrix.stride + j] = scores[k]
            matrix.score_into[j * matrix.stride + i] = scores[k]

    cdef bint set_factors(self, const float* scores) noexcept nogil:
        """False if some score is too far from 0."""
        cdef Transitions matrix = self.matrix.transitions
        cdef Py_ssize_t k, i, j, count = self.pattern.before.shape[0]
        cdef float factor
        for k in range(count):
            if not LOWEST_SCORE < scores[k] < HIGHEST_SCORE:
                return False
            i, j, factor = self.pattern.before[k], self.pattern.after[k], HEADROOM * expf(scores[k])
            matrix.factor[i * matrix.stride + j] = factor
            matrix.factor_into[j * matrix.stride + i] = factor
            self.blocks.excess[self.pattern.places[k]] = factor - HEADROOM
            self.blocks.excess[self.pattern.places[count + k]] = factor - HEADROOM
        return True
