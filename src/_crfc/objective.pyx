"""One pass over the training set, shared by any number of threads.

Each batch takes two phases: residuals by chunk of sequences, then updates by attribute. Threads
draw numbered tasks, and a task waits until all those of earlier phases are done. No result
depends on which thread runs a task.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t

import numpy as np

from _crfc.buffer cimport Buffer
from _crfc.kernels cimport Entries, Kernels, Rows, Rule, Update, active
from _crfc.lattice cimport Lattice, Matrix, padded
from _crfc.residuals cimport Residuals, Target
from _crfc.simd cimport (
    atomic_add,
    atomic_read,
    flush_denormals,
    restore_denormals,
    spin_pause,
    yield_thread,
)

cdef const Kernels* kernels = active()

cdef enum:
    SPINS_PER_YIELD = 256  # a phase is usually microseconds from its end


cpdef enum Job:
    RESIDUALS  # first and last are sequences
    UPDATE_STATE  # first and last are entries
    UPDATE_EDGE


cdef struct Task:
    int64_t job
    int64_t first
    int64_t last
    int64_t batch
    int64_t chunk
    int64_t after  # how many tasks must be done before this one starts


TASK = np.dtype([(name, np.int64) for name in ("job", "first", "last", "batch", "chunk", "after")])


@cython.final
cdef class Index:
    """One batch after another, the rows of residuals that each attribute fires on.

    Batch b owns rows starts[b] to starts[b + 1] of the training set, and `rows` counts from its
    first. `residuals` has room for the largest batch.
    """

    cdef Entries entries
    cdef const int64_t[::1] starts
    cdef Buffer residuals
    cdef Py_ssize_t stride
    cdef object arrays

    def __init__(self, const int32_t[::1] attributes, const int64_t[::1] offsets,
                 const int32_t[::1] rows, const float[::1] values, starts, Py_ssize_t width,
                 bint pad):
        self.arrays, self.starts = (attributes, offsets, rows, values), starts
        self.entries.tokens.offsets = &offsets[0]
        if rows.shape[0]:
            self.entries.attributes, self.entries.tokens.ids = &attributes[0], &rows[0]
            if values is not None:
                self.entries.tokens.values = &values[0]
        self.stride = padded(width) if pad else width
        self.residuals = Buffer()
        self.residuals.extend(np.diff(starts).max() * self.stride * sizeof(float))


@cython.final
cdef class Updater:
    """An `Update` for the weights that one index covers, with their stored residuals."""

    cdef Index index
    cdef Update update
    cdef float* stored
    cdef object arrays

    def __init__(self, Index index not None, Rule rule, float[::1] sums, *,
                 const float[::1] ridge=None, const float[::1] pace=None, float l1=0,
                 float[::1] stored=None):
        self.index, self.arrays = index, (sums, ridge, pace, stored)
        self.update.rule, self.update.sums, self.update.l1 = rule, &sums[0], l1
        if ridge is not None and ridge.shape[0]:
            self.update.ridge, self.update.pace = &ridge[0], &pace[0]
        if stored is not None:
            self.stored = &stored[0]

    cdef void apply(self, const Rows* rows, const Task* task, float* scratch) noexcept nogil:
        kernels.update_rows(rows, &self.index.entries, task.first, task.last,
                            <float*>self.index.residuals.data, self.index.stride, &self.update,
                            scratch)

    cdef float* residuals_at(self, Py_ssize_t batch, Py_ssize_t row) noexcept nogil:
        return (<float*>self.index.residuals.data
                + (row - self.index.starts[batch]) * self.index.stride)


@cython.final
cdef class Pass:
    """Call `work` from each thread. Afterwards `totals` has each chunk's (loss, divergence)."""

    cdef Residuals residuals
    cdef Updater state, edge
    cdef const Task[::1] tasks
    cdef double[:, ::1] chunk_totals
    cdef readonly object totals
    cdef int64_t counters[32]  # the next task and the number done, a cache line apart
    cdef int64_t cancelled

    def __init__(self, Residuals residuals not None, Updater state not None,
                 Updater edge not None, tasks, Py_ssize_t chunks):
        self.residuals, self.state, self.edge, self.tasks = residuals, state, edge, tasks
        self.chunk_totals = self.totals = np.zeros((chunks, 2))

    def cancel(self):
        """Make every thread return as soon as its current task ends."""
        atomic_add(&self.cancelled, 1)

    def work(self, Py_ssize_t limit):
        """Run at most `limit` tasks, and say whether any may be left."""
        cdef Py_ssize_t L = self.residuals.decoder.labels
        cdef Lattice lattice = Lattice(L, True)
        cdef Matrix matrix = Matrix(L)
        cdef Buffer memory = Buffer()
        cdef float* scratch = <float*>memory.extend(L * L * sizeof(float))
        cdef int64_t number, loaded_batch = -1
        cdef const Task* task
        cdef unsigned mode = flush_denormals()
        try:
            with nogil:
                while limit > 0:
                    number = atomic_add(&self.counters[8], 1)
                    if number >= self.tasks.shape[0] or not self.wait(self.tasks[number].after):
                        break
                    task = &self.tasks[number]
                    if task.job == RESIDUALS:
                        if task.batch != loaded_batch:
                            self.residuals.load_transitions(matrix, scratch)
                            loaded_batch = task.batch
                        self.compute_residuals(task, lattice, matrix)
                    elif task.job == UPDATE_STATE:
                        self.state.apply(&self.residuals.decoder.state.rows, task, scratch)
                    else:
                        self.edge.apply(&self.residuals.decoder.edge.rows, task, scratch)
                    atomic_add(&self.counters[24], 1)
                    limit -= 1
        finally:
            restore_denormals(mode)
        return limit == 0

    cdef bint wait(self, int64_t done) noexcept nogil:
        """Wait until `done` tasks are done. False if the pass was cancelled."""
        cdef int spins = 0
        while not atomic_read(&self.cancelled):
            if atomic_read(&self.counters[24]) >= done:
                return True
            spins = (spins + 1) % SPINS_PER_YIELD
            if spins:
                spin_pause()
            else:
                yield_thread()
        return False

    cdef int compute_residuals(self, const Task* task, Lattice lattice,
                               Matrix matrix) except -1 nogil:
        cdef Py_ssize_t L = lattice.chain.labels
        cdef Py_ssize_t token = self.residuals.examples.batch.starts[task.first]
        cdef Py_ssize_t edge_row = (
            task.chunk if self.residuals.examples.batch.edge is None else token)
        cdef Target target
        target.state = self.state.residuals_at(task.batch, token)
        target.edge = self.edge.residuals_at(task.batch, edge_row)
        if self.state.stored:
            target.stored_state = self.state.stored + token * L
            target.stored_edge = self.edge.stored + edge_row * L * L
        return self.residuals.of_chunk(lattice, matrix, task.first, task.last, target,
                                       &self.chunk_totals[task.chunk, 0])
