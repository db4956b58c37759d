"""Padded batches, as neural networks keep them: mask[s, t] says whether a token exists."""

from cython cimport view
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

import numpy as np

from _crfc import InputError

from _crfc.buffer cimport Buffer
from _crfc.scores.decoding cimport Batch, Decoder
from _crfc.scores.lattice cimport Lattice, add_row
from _crfc.training.residuals cimport GRADIENT, Examples, Residuals

cdef float LIMIT = 1e30  # leaves room to add scores in float32
MAX_SCORE = LIMIT


def settle(float[::1] scores):
    """Turn all below -MAX_SCORE into -inf. False if there is a NaN or a score above MAX_SCORE."""
    cdef Py_ssize_t k
    cdef float limit = LIMIT
    cdef int unusable = 0
    with nogil:
        for k in range(scores.shape[0]):
            unusable |= not scores[k] <= limit
            scores[k] = <float>-INFINITY if scores[k] < -limit else scores[k]
    return not unusable


def token_offsets(const uint8_t[:, ::1] mask):
    offsets = np.zeros(mask.shape[0] + 1, np.int64)
    cdef int64_t[::1] out = offsets
    cdef Py_ssize_t s, t, count = 0
    for s in range(mask.shape[0]):
        for t in range(mask.shape[1]):
            count += mask[s, t] != 0
        out[s + 1] = count
    return offsets


def pack(const float[:, :, ::view.contiguous] padded, const uint8_t[:, ::1] mask,
         Py_ssize_t tokens):
    """The rows of the tokens that exist, end to end. `tokens` counts them."""
    assert padded.shape[0] == mask.shape[0] and padded.shape[1] == mask.shape[1]
    cdef Py_ssize_t s, t, at = 0, width = padded.shape[2]
    packed = np.empty(tokens * width, np.float32)
    cdef float[::1] out = packed
    with nogil:
        for s in range(mask.shape[0]):
            for t in range(mask.shape[1]):
                if mask[s, t]:
                    memcpy(&out[at], &padded[s, t, 0], width * sizeof(float))
                    at += width
    return packed


def pack_path(const int64_t[:, :] path, const uint8_t[:, ::1] mask, Py_ssize_t tokens,
              Py_ssize_t labels):
    """The same for each token's label, which must be below `labels`."""
    assert path.shape[0] == mask.shape[0] and path.shape[1] == mask.shape[1]
    cdef Py_ssize_t s, t, at = 0
    packed = np.empty(tokens, np.int32)
    cdef int32_t[::1] out = packed
    for s in range(mask.shape[0]):
        for t in range(mask.shape[1]):
            if mask[s, t]:
                if not 0 <= path[s, t] < labels:
                    cause = f"expected labels from 0 to {labels - 1}, found {path[s, t]}"
                    raise InputError(cause, s, t)
                out[at] = <int32_t>path[s, t]
                at += 1
    return packed


def gradients(Decoder decoder not None, Batch batch not None, const uint8_t[:, ::1] mask,
              const int32_t[::1] gold, const float[:, ::1] allowed, bint summed):
    """Each sequence's log P(gold), and its gradients in the scores, transitions, start and end.

    `gold` and `allowed` are as in `Examples`. Only the scores' gradient is padded. That of the
    transitions has a matrix per sequence, or per token where they depend on the position.
    If `summed`, all sequences add to one matrix, one start and one end.
    """
    assert mask.shape[0] == batch.sequences and gold.shape[0] == batch.tokens
    cdef Py_ssize_t s, t, k, B = mask.shape[0], T = mask.shape[1], L = decoder.labels
    cdef Py_ssize_t sets = 1 if summed else B
    cdef bint per_token = batch.edge_scores != NULL
    cdef Examples examples = Examples.__new__(Examples)
    examples.batch, examples.gold, examples.allowed = batch, gold, allowed
    cdef float[::1] weights = np.empty(B, np.float32)
    weights[:] = -1  # which turns the loss into a log probability
    examples.weights = weights
    cdef Residuals residuals = Residuals(examples, decoder, GRADIENT)
    cdef Lattice lattice = Lattice(L, True)
    cdef Py_ssize_t S = lattice.chain.stride, size = L * sizeof(float)
    cdef Buffer scratch = Buffer()
    cdef float* rows = <float*>scratch.reserve(T * S * sizeof(float))
    cdef float* row
    results = (np.zeros(B), np.empty((B, T, L), np.float32),
               np.zeros((batch.tokens if per_token else sets, L, L), np.float32),
               np.zeros((sets, L), np.float32), np.zeros((sets, L), np.float32))
    cdef double[::1] log_p = results[0]
    cdef float[:, :, ::1] scores = results[1], pairs = results[2]
    cdef float[:, ::1] start = results[3], end = results[4]
    with nogil:
        for s in range(B):
            if batch.starts[s + 1] > batch.starts[s]:
                k = 0 if summed else s
                log_p[s] = residuals.of_sequence(lattice, decoder.matrix, s, rows,
                                                 &pairs[batch.starts[s] if per_token else k, 0, 0])
                add_row(&start[k, 0], rows, L)
                add_row(&end[k, 0], rows + (lattice.chain.length - 1) * S, L)
                if log_p[s] > 0:
                    log_p[s] = 0
            row = rows
            for t in range(T):
                if mask[s, t]:
                    memcpy(&scores[s, t, 0], row, size)
                    row += S
                else:
                    memset(&scores[s, t, 0], 0, size)
    return results
