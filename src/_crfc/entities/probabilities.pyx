"""Entities with exact probabilities.

Given the input, the labels are a Markov chain with P(j after i) = P(i, j) / P(i). So the mass of
"an entity of this type opens at s and is still open at t" can be carried forward one token at a
time, and what fails to continue is the probability that it ends there.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

from _crfc.entities.spans import select

from _crfc.buffer cimport Buffer, new_buffer
from _crfc.entities.spans cimport Span, add_span, count_of
from _crfc.kernels cimport Chain
from _crfc.scores.decoding cimport Batch, Decoder, is_gap
from _crfc.scores.lattice cimport Lattice

cdef enum:
    MAX_ROLES = 32  # labels of one type


# The probability of an open entity, by the label of its latest token.
cdef struct Open:
    int64_t start
    int32_t type
    float total
    const int32_t* labels
    Py_ssize_t count
    float mass[MAX_ROLES]


# The part of a chain that is in the lattice.
cdef struct Window:
    int64_t first  # token, counted through the batch
    bint is_first  # otherwise the window before has dealt with that token
    bint is_last


cdef int insert_span(Buffer spans, Span span) except -1 nogil:
    """Keep the order by start and type, though an entity from an earlier window comes late."""
    add_span(spans, span)
    cdef Span* at = <Span*>spans.data + count_of(spans) - 1
    while at > <Span*>spans.data and ((at - 1).start - span.start or (at - 1).type - span.type) > 0:
        at[0] = (at - 1)[0]
        at -= 1
    at[0] = span
    return 0


@cython.final
cdef class SpanDecoder:
    """Label j has the entity type types[j], or -1, and extends label i if continues[i, j]."""

    cdef Decoder decoder
    cdef const int32_t[::1] types, members
    cdef const int64_t[::1] member_offsets  # type k has members[offsets[k + 1] : offsets[k + 2]]
    cdef const uint8_t[:, ::1] continues

    def __init__(self, Decoder decoder not None, types, continues):
        self.decoder, self.types, self.continues = decoder, types, continues.view(np.uint8)
        self.members = np.argsort(types, kind="stable").astype(np.int32)
        sizes = np.bincount(types + 1)
        assert sizes[1:].max(initial=0) <= MAX_ROLES
        self.member_offsets = np.append(0, sizes.cumsum()).astype(np.int64)

    def decode(self, Batch batch not None, float threshold):
        """The Spans that do not overlap and have the largest sum of probability - threshold.

        With a threshold of 0, those of the best path. Tokens are counted through the batch.
        """
        return select(self.candidates(batch, threshold), threshold)

    def candidates(self, Batch batch not None, float threshold, Buffer beside=None):
        """What `decode` chooses from; with `beside`, only in chains where that has a Span."""
        cdef Lattice lattice = Lattice(self.decoder.labels, True)
        cdef Buffer spans = new_buffer(), scratch = new_buffer()
        cdef const int64_t* starts = batch.chain_starts
        cdef Py_ssize_t s, w, count, k = 0
        cdef int32_t* path = NULL
        cdef Window window
        cdef Open entity
        entity.type = -1
        with nogil:
            for s in range(batch.chain_count):
                if beside is not None:
                    while k < count_of(beside) and (<Span*>beside.data)[k].end <= starts[s]:
                        k += 1
                    if k == count_of(beside) or (<Span*>beside.data)[k].end > starts[s + 1]:
                        continue
                if is_gap(batch, s):
                    continue
                if threshold == 0:
                    path = <int32_t*>scratch.reserve((starts[s + 1] - starts[s]) * sizeof(int32_t))
                    self.decoder.best_path(lattice, batch, s, path)
                count = self.decoder.windows(batch, s)
                for w in range(count):
                    window = Window(starts[s] + w * self.decoder.window, w == 0, w == count - 1)
                    if threshold or count > 1:
                        self.decoder.infer_window(lattice, batch, s, w)
                    else:  # Viterbi has left the scores in place
                        lattice.infer(1, NULL)
                    if threshold:
                        self.read_likely(lattice, window, threshold, scratch, spans)
                    else:
                        self.read_path(lattice, window, path + w * self.decoder.window, &entity,
                                       spans)
        return spans

    cdef void begin(self, Lattice lattice, Window window, Py_ssize_t t, int32_t type,
                    Open* entity) noexcept nogil:
        """Open an entity at token t."""
        cdef const Chain* chain = &lattice.chain
        cdef Py_ssize_t a, b
        cdef float total = 0
        entity.labels = &self.members[self.member_offsets[type + 1]]
        entity.count = self.member_offsets[type + 2] - self.member_offsets[type + 1]
        for b in range(entity.count):
            entity.mass[b] = chain.marginal[t * chain.stride + entity.labels[b]]
            for a in range(entity.count if t else 0):
                if self.continues[entity.labels[a], entity.labels[b]]:
                    entity.mass[b] -= lattice.pair(t, entity.labels[a], entity.labels[b])
            total += entity.mass[b]
        entity.start, entity.type, entity.total = window.first + t, type, total

    cdef float extend(self, Lattice lattice, Py_ssize_t t, Open* entity) noexcept nogil:
        """Continue an open entity into token t, and return the mass that ends before it."""
        cdef const Chain* chain = &lattice.chain
        cdef float shares[MAX_ROLES]
        cdef float marginal, total = 0
        cdef Py_ssize_t a, b
        if t == chain.length:
            entity.count = 0
        for a in range(entity.count):
            marginal = chain.marginal[(t - 1) * chain.stride + entity.labels[a]]
            shares[a] = entity.mass[a] / marginal if marginal > 1e-30 else 0
        for b in range(entity.count):
            entity.mass[b] = 0
            for a in range(entity.count):
                if self.continues[entity.labels[a], entity.labels[b]]:
                    entity.mass[b] += (
                        shares[a] * lattice.pair(t, entity.labels[a], entity.labels[b]))
            total += entity.mass[b]
        total, entity.total = entity.total - total, total
        return min(max(total, 0), 1)

    cdef int read_path(self, Lattice lattice, Window window, const int32_t* path, Open* entity,
                       Buffer spans) except -1 nogil:
        """`entity` is what is open from one window to the next, or has the type -1."""
        cdef Py_ssize_t t, T = lattice.chain.length
        cdef float ended
        for t in range(not window.is_first, T + window.is_last):
            if entity.type >= 0:
                ended = self.extend(lattice, t, entity)
                if t < T and self.continues[path[t - 1], path[t]]:
                    continue
                add_span(spans, Span(entity.start, window.first + t, entity.type, ended))
                entity.type = -1
            if t < T and self.types[path[t]] >= 0:
                self.begin(lattice, window, t, self.types[path[t]], entity)
        return 0

    cdef int read_likely(self, Lattice lattice, Window window, float threshold, Buffer waiting,
                         Buffer spans) except -1 nogil:
        """Every span above the threshold. At most 1 / threshold of them cover any token.

        `waiting` holds the entities that are open from one window to the next.
        """
        cdef const Chain* chain = &lattice.chain
        cdef Py_ssize_t t, k, count = waiting.size // sizeof(Open)
        cdef float mass, unclaimed
        cdef int32_t type
        cdef Open entity
        waiting.size = 0
        for k in range(count):
            entity = (<Open*>waiting.data)[k]
            self.follow(lattice, window, 1, threshold, &entity, waiting, spans)
        for t in range(not window.is_first, chain.length):
            unclaimed = 1
            for type in range(-1, self.member_offsets.shape[0] - 2):
                if unclaimed <= threshold:
                    break
                mass = 0
                for k in range(self.member_offsets[type + 1], self.member_offsets[type + 2]):
                    mass += chain.marginal[t * chain.stride + self.members[k]]
                unclaimed -= mass
                if type >= 0 and mass > threshold:
                    self.begin(lattice, window, t, type, &entity)
                    self.follow(lattice, window, t + 1, threshold, &entity, waiting, spans)
        return 0

    cdef int follow(self, Lattice lattice, Window window, Py_ssize_t t, float threshold,
                    Open* entity, Buffer waiting, Buffer spans) except -1 nogil:
        """Extend an entity from token t on, for as long as a likely end can come."""
        cdef float ended
        while entity.total > threshold:
            if t == lattice.chain.length and not window.is_last:
                return waiting.append(entity, sizeof(Open))
            ended = self.extend(lattice, t, entity)
            if ended > threshold:
                insert_span(spans, Span(entity.start, window.first + t, entity.type, ended))
            t += 1
        return 0
