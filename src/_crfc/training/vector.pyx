"""The optimisers' long-vector arithmetic, by shards.

Each function works on shards `first` to `last` and writes one row of `out` per shard. Shards
have a fixed size, so the sum of those rows does not depend on how threads divide them.
"""

from libc.stdint cimport uint16_t

from _crfc.kernels cimport Iterate, Kernels, active
from _crfc.simd cimport flush_denormals, restore_denormals

cdef const Kernels* kernels = active()

cdef enum:
    SHARD_SIZE = 16384

SHARD = SHARD_SIZE


def penalise(const float[::1] weights, const float[::1] ridge, float l1, float[::1] gradient,
             Py_ssize_t first, Py_ssize_t last, double[:, ::1] out):
    """out[shard, 0] = the penalty. Unless None, `gradient` becomes that of its L2 part."""
    cdef Py_ssize_t shard, at
    cdef float* target = NULL
    cdef unsigned mode
    with nogil:
        mode = flush_denormals()
        for shard in range(first, last):
            at = shard * SHARD_SIZE
            if gradient is not None:
                target = &gradient[at]
            out[shard, 0] = kernels.penalise(&weights[at], &ridge[at], l1, target,
                                             min(weights.shape[0] - at, SHARD_SIZE))
        restore_denormals(mode)


cdef class QuasiNewton:
    """Views of the L-BFGS state; isa/quasi_newton.pxi says what the methods compute."""

    cdef float[::1] weights, gradient, other_weights, other_gradient
    cdef const float[::1] scale, ridge
    cdef uint16_t[:, :, ::1] history
    cdef float l1

    def __init__(self, point, other_point, scale, ridge, l1, history):
        self.weights, self.gradient = point
        self.other_weights, self.other_gradient = other_point
        self.scale, self.ridge, self.l1, self.history = scale, ridge, l1, history

    cdef Iterate at(self, Py_ssize_t shard) noexcept nogil:
        cdef Py_ssize_t i = shard * SHARD_SIZE, size = self.weights.shape[0]
        cdef Iterate iterate
        iterate.size, iterate.spacing, iterate.l1 = min(size - i, SHARD_SIZE), size, self.l1
        iterate.weights, iterate.other_weights = &self.weights[i], &self.other_weights[i]
        iterate.gradient, iterate.other_gradient = &self.gradient[i], &self.other_gradient[i]
        iterate.scale, iterate.ridge = &self.scale[i], &self.ridge[i]
        iterate.history = &self.history[0, 0, i]
        return iterate

    def measure(self, int slots, int newest, Py_ssize_t first, Py_ssize_t last,
                double[:, ::1] out):
        """Adds 2 + 4 * slots products to each row of `out`."""
        cdef Py_ssize_t shard
        cdef Iterate iterate
        cdef unsigned mode
        with nogil:
            mode = flush_denormals()
            for shard in range(first, last):
                iterate = self.at(shard)
                kernels.measure(&iterate, slots, newest, &out[shard, 0])
            restore_denormals(mode)

    def advance(self, const float[::1] mix, Py_ssize_t first, Py_ssize_t last,
                double[:, ::1] out):
        """Sets the other point and starts its gradient. A row of `out` is (slope, penalty)."""
        cdef Py_ssize_t shard
        cdef Iterate it
        cdef unsigned mode
        with nogil:
            mode = flush_denormals()
            for shard in range(first, last):
                it = self.at(shard)
                out[shard, 0] = kernels.advance(&it, <int>(mix.shape[0] // 2), &mix[0])
                out[shard, 1] = kernels.penalise(it.other_weights, it.ridge, it.l1,
                                                 it.other_gradient, it.size)
            restore_denormals(mode)
