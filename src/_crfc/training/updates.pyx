"""The second phase of a batch: from its residuals to the weights of its attributes."""

cimport cython
from libc.stdint cimport int32_t, int64_t

import numpy as np

from _crfc.kernels cimport (
    CORRECTION,
    CORRECTION_NORM,
    SQUARED_NORM,
    Kernels,
    Rows,
    Rule,
    Update,
    Work,
    active,
)
from _crfc.scores.lattice cimport padded
from _crfc.simd cimport touch

cdef const Kernels* kernels = active()

cdef enum:
    LINE = 16  # floats
    CACHED_LINES = 12_000


@cython.final
cdef class Index:
    """One batch after another, the rows of residuals that each attribute fires on.

    Batch b owns rows starts[b] to starts[b + 1] of the training set, and `rows` counts from its
    first. `residuals` has room for the largest batch.
    """

    def __init__(self, const int32_t[::1] attributes, const int64_t[::1] offsets,
                 const int32_t[::1] rows, const float[::1] values, starts, Py_ssize_t width,
                 bint pad):
        self.arrays, self.starts = (attributes, offsets, rows, values), starts
        self.entries.tokens.offsets, self.entries.tokens.size = &offsets[0], rows.shape[0]
        self.entries.count = attributes.shape[0]
        if rows.shape[0]:
            self.entries.attributes, self.entries.tokens.ids = &attributes[0], &rows[0]
            if values is not None:
                self.entries.tokens.values = &values[0]
        self.stride = padded(width) if pad else width
        # NumPy asks for huge pages. A vector may reach past the last row.
        largest = np.diff(starts).max()
        self.is_wrong = np.zeros(largest, np.uint8) if pad else None
        memory = np.zeros(largest * self.stride + 2 * LINE, np.float32)
        self.residuals = memory[-memory.ctypes.data // 4 % LINE :]


@cython.final
cdef class Updater:
    """An `Update` for the weights that one index covers, with their stored residuals."""

    def __init__(self, Index index not None, Rule rule, *, sums=None, moments=None, mask=None,
                 ridge=None, stiffness=None, pace=None, scales=None, totals=None, stored=None,
                 float l1=0, float rate=0, float momentum=0, float softness=0, float confidence=0):
        cdef Py_ssize_t groups = 1 if totals is None else 1 + np.count_nonzero(np.diff(totals))
        self.index, self.arrays = index, []
        self.update = Update(rule, self.hold(sums), self.hold(moments), self.hold(mask),
                             self.hold(ridge), self.hold(stiffness), self.hold(pace),
                             self.hold(scales), self.hold(totals), groups, l1, rate, momentum,
                             softness, confidence, 1, 0)
        self.stored = self.hold(stored)

    cdef float* hold(self, float[::1] array) except? NULL:
        if array is None or array.shape[0] == 0:
            return NULL
        self.arrays.append(array)
        return &array[0]

    cdef double apply(self, Rows rows, const int32_t* places, Stretch stretch,
                      float* scratch) noexcept nogil:
        cdef Update update = self.update
        cdef Work work = Work(rows, self.index.entries, stretch.first, stretch.last,
                              &self.index.residuals[0], self.index.stride, NULL, places, scratch,
                              scratch)
        if places:
            work.scratch += padded(self.index.stride + 1)
        if self.index.is_wrong is not None:
            work.is_wrong = &self.index.is_wrong[0]
        update.gain, update.lateness = stretch.gain, stretch.lateness
        if stretch.only_measure:
            update.rule = CORRECTION_NORM if update.rule == CORRECTION else SQUARED_NORM
        return kernels.update_rows(&work, &update)

    cdef void fetch_residuals(self, Py_ssize_t batch) noexcept nogil:
        """Other cores wrote most of them. One stream is far quicker than scattered misses.

        These are loads, because the processor drops prefetches that come so fast.
        """
        cdef Py_ssize_t line, rows = self.index.starts[batch + 1] - self.index.starts[batch]
        for line in range(min(rows * self.index.stride // LINE, CACHED_LINES)):
            touch(&self.index.residuals[line * LINE])

    cdef float* residuals_at(self, Py_ssize_t batch, Py_ssize_t row) noexcept nogil:
        return &self.index.residuals[(row - self.index.starts[batch]) * self.index.stride]
