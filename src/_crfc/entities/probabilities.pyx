"""Entities with exact probabilities.

Given the input, the labels are a Markov chain with P(j after i) = P(i, j) / P(i). So the mass of
"an entity of this type opens at s and is still open at t" can be carried forward one token at a
time, and what fails to continue is the probability that it ends there.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

from _crfc.entities.spans import select

from _crfc.buffer cimport Buffer, new_buffer
from _crfc.entities.spans cimport Span, add_span, count_of
from _crfc.kernels cimport Chain, Kernels, active
from _crfc.scores.decoding cimport Batch, Decoder
from _crfc.scores.lattice cimport Lattice


cdef const Kernels* kernels = active()

cdef enum:
    MAX_ROLES = 32  # labels of one type


# The probability of an open entity, by the label of its latest token.
cdef struct Open:
    const int32_t* labels
    Py_ssize_t count
    float mass[MAX_ROLES]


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
        """What `decode` chooses from; with `beside`, only in sequences where that has a Span."""
        cdef Lattice lattice = Lattice(self.decoder.labels, True)
        cdef Buffer spans = new_buffer(), scratch = new_buffer()
        cdef Py_ssize_t s, T, k = 0
        cdef int32_t* path = NULL
        with nogil:
            for s in range(batch.sequences):
                if beside is not None:
                    while k < count_of(beside) and (<Span*>beside.data)[k].end <= batch.starts[s]:
                        k += 1
                    if k == count_of(beside) or (<Span*>beside.data)[k].end > batch.starts[s + 1]:
                        continue
                if not self.decoder.fill(lattice, batch, s, self.decoder.matrix):
                    continue
                T = lattice.chain.length
                if threshold == 0:
                    path = <int32_t*>scratch.reserve(T * sizeof(int32_t))
                    kernels.viterbi(&lattice.chain)
                    kernels.backtrack(&lattice.chain, T, path)
                if lattice.infer(1, NULL) == -INFINITY:
                    self.decoder.no_path(s)
                if threshold == 0:
                    self.read_path(lattice, path, batch.starts[s], spans)
                else:
                    self.read_likely(lattice, threshold, batch.starts[s], spans)
        return spans

    cdef float begin(self, Lattice lattice, Py_ssize_t t, int32_t type,
                     Open* entity) noexcept nogil:
        """Open an entity at token t, and return its mass."""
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
        return total

    cdef float extend(self, Lattice lattice, Py_ssize_t t, Open* entity) noexcept nogil:
        """Continue an open entity into token t, and return the mass that is left."""
        cdef const Chain* chain = &lattice.chain
        cdef float shares[MAX_ROLES]
        cdef float marginal, total = 0
        cdef Py_ssize_t a, b
        if t == chain.length:
            return 0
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
        return total

    cdef int read_path(self, Lattice lattice, const int32_t* path, int64_t first,
                       Buffer spans) except -1 nogil:
        cdef Py_ssize_t start, t = 0, T = lattice.chain.length
        cdef Open entity
        cdef float mass
        while t < T:
            start, t = t, t + 1
            if self.types[path[start]] < 0:
                continue
            mass = self.begin(lattice, start, self.types[path[start]], &entity)
            while t < T and self.continues[path[t - 1], path[t]]:
                mass = self.extend(lattice, t, &entity)
                t += 1
            mass -= self.extend(lattice, t, &entity)
            add_span(spans, Span(first + start, first + t, self.types[path[start]],
                                 min(max(mass, 0), 1)))
        return 0

    cdef int read_likely(self, Lattice lattice, float threshold, int64_t first,
                         Buffer spans) except -1 nogil:
        """Every span above the threshold. At most 1 / threshold of them cover any token."""
        cdef const Chain* chain = &lattice.chain
        cdef Py_ssize_t t, end, k
        cdef float mass, left, unclaimed
        cdef int32_t type
        cdef Open entity
        for t in range(chain.length):
            unclaimed = 1
            for type in range(-1, self.member_offsets.shape[0] - 2):
                if unclaimed <= threshold:
                    break
                mass = 0
                for k in range(self.member_offsets[type + 1], self.member_offsets[type + 2]):
                    mass += chain.marginal[t * chain.stride + self.members[k]]
                unclaimed -= mass
                if type < 0 or mass <= threshold:
                    continue
                mass, end = self.begin(lattice, t, type, &entity), t + 1
                while mass > threshold:
                    left = self.extend(lattice, end, &entity)
                    if mass - left > threshold:
                        add_span(spans, Span(first + t, first + end, type, min(mass - left, 1)))
                    mass, end = left, end + 1
        return 0
