"""One pass over the training set, shared by any number of threads.

Each batch takes two phases: residuals by chunk of sequences, then updates by attribute. A phase
starts when the one before is done. Each thread has its own stretch of a phase's tasks, so that it
meets the same memory again, and when that runs out it takes over its neighbour's from the end.
No result depends on which thread runs a task.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

import numpy as np

from _crfc.kernels cimport ACCUMULATE, CORRECTION, Update
from _crfc.scores.lattice cimport padded
from _crfc.simd cimport (
    atomic_add,
    atomic_read,
    flush_denormals,
    restore_denormals,
    spin_pause,
    yield_thread,
)
from _crfc.training.residuals cimport Residuals, Target, Workspace
from _crfc.training.updates cimport Stretch, Updater

cdef enum:
    SPINS_PER_YIELD = 256  # a phase is usually microseconds from its end


cpdef enum Job:
    RESIDUALS  # first and last are chunks
    MEASURE  # the gradient's norm, which sets the size of the step; first and last are entries
    UPDATE


cdef struct Task:
    int64_t job
    int64_t is_edge
    int64_t first
    int64_t last
    int64_t batch
    int64_t step  # how many batches were processed before this one
    int64_t phase_size  # in tasks


TASK = np.dtype([(name, np.int64) for name in
                 ("job", "is_edge", "first", "last", "batch", "step", "phase_size")])


def reordered(const Task[::1] tasks, const int64_t[::1] starts, const int64_t[::1] order,
              int64_t first_step):
    """The tasks of the batches in `order`. Batch b has starts[b] to starts[b + 1]."""
    result = np.empty(tasks.shape[0], TASK)
    cdef Task[::1] view = result
    cdef Task* out = &view[0]
    cdef Py_ssize_t n, k
    for n in range(order.shape[0]):
        for k in range(starts[order[n]], starts[order[n] + 1]):
            out[0] = tasks[k]
            out.step = first_step + n
            out += 1
    return result


cdef struct Worker:
    int64_t number
    int64_t loaded  # `edge_updates` when it last read the transitions
    int64_t tasks_run


@cython.final
cdef class Pass:
    """Call `work` from each thread, and then `totals`."""

    cdef Residuals residuals
    cdef Updater state, edge
    cdef const Task[::1] tasks
    cdef const int64_t[::1] chunks  # the sequences of each
    cdef double[:, ::1] chunk_totals  # loss and divergence
    cdef double[::1] squared_norms  # by task
    cdef double clip
    cdef int64_t threads, patience
    cdef int64_t[::1] claims  # by task: how many threads have asked for it
    cdef int64_t done[17]  # done[8] counts the tasks, on a cache line of its own
    cdef int64_t cancelled
    cdef int64_t edge_updates  # so far, which tells a thread that its transitions are stale

    def __init__(self, Residuals residuals not None, Updater state not None,
                 Updater edge not None, tasks, chunks, double clip, threads, patience):
        """The first thread looks for Ctrl-C after every `patience` tasks."""
        self.residuals, self.state, self.edge, self.tasks = residuals, state, edge, tasks
        self.chunk_totals = np.zeros((len(chunks) - 1, 2))
        self.chunks = chunks
        self.squared_norms, self.clip = np.zeros(len(tasks)), clip
        self.threads, self.patience, self.claims = threads, patience, np.zeros(len(tasks), np.int64)

    def totals(self):
        cdef double loss = 0, divergence = 0
        cdef Py_ssize_t chunk
        for chunk in range(self.chunk_totals.shape[0]):
            loss += self.chunk_totals[chunk, 0]
            divergence += self.chunk_totals[chunk, 1]
        return loss, divergence

    def cancel(self):
        """Make every thread return as soon as its current task ends."""
        atomic_add(&self.cancelled, 1)

    def work(self, int64_t thread):
        cdef Py_ssize_t L = self.residuals.decoder.labels
        cdef Worker worker = Worker(thread, -1, 0)
        cdef Workspace space = Workspace(self.residuals.examples, L, max(
            self.state.update.groups * (padded(L) + 1),
            self.edge.update.groups * (padded(L * L) + 1) + padded(L * L + 1)))
        cdef int64_t first = 0
        cdef unsigned mode = flush_denormals()
        try:
            with nogil:
                while first < self.tasks.shape[0] and self.wait(first):
                    self.run_phase(&worker, space, first)
                    first += self.tasks[first].phase_size
        finally:
            restore_denormals(mode)

    cdef int run_phase(self, Worker* worker, Workspace space, int64_t first) except -1 nogil:
        """Take tasks forwards from the start of the worker's stretch, then backwards."""
        cdef int64_t place, size = self.tasks[first].phase_size, before = worker.tasks_run
        cdef int64_t start = worker.number * size // self.threads
        if self.threads > 1 and self.tasks[first].job != RESIDUALS:
            self.state.fetch_residuals(self.tasks[first].batch)
        for place in range(start, (worker.number + 1) * size // self.threads):
            if not self.take(worker, space, first, first + place):
                break
        place = (start or size) - 1
        while self.take(worker, space, first, first + place):
            place = (place or size) - 1
        atomic_add(&self.done[8], worker.tasks_run - before)
        return 0

    cdef int take(self, Worker* worker, Workspace space, int64_t phase,
                  int64_t number) except -1 nogil:
        """Run a task, unless it is taken. `phase` is the first task of its phase."""
        if atomic_read(&self.cancelled) or atomic_add(&self.claims[number], 1):
            return False
        cdef const Task* task = &self.tasks[number]
        cdef int64_t chunk
        if task.job == RESIDUALS:
            if worker.loaded != atomic_read(&self.edge_updates):
                self.residuals.load_transitions(space)
                worker.loaded = atomic_read(&self.edge_updates)
            for chunk in range(task.first, task.last):
                self.compute_residuals(task.batch, chunk, space)
        else:
            self.squared_norms[number] = self.update(task, phase, space.scratch)
        worker.tasks_run += 1
        if worker.number == 0 and worker.tasks_run % self.patience == 0:
            with gil:
                PyErr_CheckSignals()
        return True

    cdef bint wait(self, int64_t done) noexcept nogil:
        """Wait until `done` tasks are done. False if the pass was cancelled."""
        cdef int spins = 0
        while not atomic_read(&self.cancelled):
            if atomic_read(&self.done[8]) >= done:
                return True
            spins = (spins + 1) % SPINS_PER_YIELD
            if spins:
                spin_pause()
            else:
                yield_thread()
        return False

    cdef double update(self, const Task* task, int64_t phase, float* scratch) noexcept nogil:
        cdef double loss, squared_norm = 0
        cdef Py_ssize_t k = phase - 1
        while self.tasks[k].job == MEASURE:
            squared_norm += self.squared_norms[k]
            k -= 1
        cdef float gain = self.clip / sqrt(squared_norm) if sqrt(squared_norm) > self.clip else 1
        cdef float lateness = <float>task.step * (task.step + 1)
        cdef const Update* update = &self.state.update
        if update.rule == CORRECTION:
            loss = self.loss_of_batch(k)
            if loss == 0:
                return 0
            gain, lateness = min(loss / (squared_norm + update.softness), update.rate), task.step
        cdef Stretch stretch = Stretch(task.first, task.last, task.job == MEASURE, gain, lateness)
        if not task.is_edge:
            return self.state.apply(self.residuals.decoder.state.rows, NULL, stretch, scratch)
        cdef const int32_t* places = NULL
        if self.residuals.examples.batch.edge is None:
            atomic_add(&self.edge_updates, update.rule != ACCUMULATE)
        elif self.residuals.examples.pairs is not None:
            places = &self.residuals.examples.pairs.places[0]
        return self.edge.apply(self.residuals.edge_rows, places, stretch, scratch)

    cdef double loss_of_batch(self, Py_ssize_t k) noexcept nogil:
        """Of the batch whose last task of residuals is k."""
        cdef int64_t chunk, step = self.tasks[k].step
        cdef double loss = 0
        while k >= 0 and self.tasks[k].step == step:
            for chunk in range(self.tasks[k].first, self.tasks[k].last):
                loss += self.chunk_totals[chunk, 0]
            k -= 1
        return loss

    cdef int compute_residuals(self, Py_ssize_t batch, Py_ssize_t chunk,
                               Workspace space) except -1 nogil:
        cdef Py_ssize_t token = self.residuals.examples.batch.starts[self.chunks[chunk]]
        cdef Py_ssize_t edge_row = chunk if self.residuals.examples.batch.edge is None else token
        cdef Target target = Target(self.state.residuals_at(batch, token),
                                    self.edge.residuals_at(batch, edge_row), NULL, NULL, NULL)
        target.is_wrong = &self.state.index.is_wrong[token - self.state.index.starts[batch]]
        if self.state.stored:
            target.stored_state = self.state.stored + token * space.lattice.chain.labels
            target.stored_edge = self.edge.stored + edge_row * self.edge.index.stride
        return self.residuals.of_chunk(space, self.chunks[chunk], self.chunks[chunk + 1], target,
                                       &self.chunk_totals[chunk, 0])
