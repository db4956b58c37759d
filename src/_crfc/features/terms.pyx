"""Dictionary matching.

The trie is a hash table of every prefix of every term, so a step along the text is one
multiplication and one probe. Terms are compared as text, whatever tokens it is cut into.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

import numpy as np

from _crfc.buffer cimport Buffer, new_buffer
from _crfc.features.attributes cimport Attributes, copy_ids
from _crfc.hashing cimport concatenate, to_key
from _crfc.kernels cimport Lists
from _crfc.table cimport Table, find_all
from _crfc.text.cells cimport Cells, cell_at, digest_at

cdef enum:
    LONGEST = 100  # tokens
    STARTS_AT_ONCE = 256
    LENGTHS = 6
    BEFORE = 0
    BEGIN = 1
    INSIDE = 2
    END = 3
    SINGLE = 4
    AFTER = 5


cdef struct Match:
    int64_t start
    int32_t length
    int32_t entry


MAX_LENGTH = LONGEST
MATCH = np.dtype([("start", np.int64), ("length", np.int32), ("entry", np.int32)])
# A match of class c gives its tokens and their neighbours attribute c * len(SUFFIXES) + k.
SUFFIXES = [f"{role}:{length}{'+' * (length == LENGTHS)}"
            for role in ("before", "begin", "inside", "end", "single", "after")
            for length in range(1, LENGTHS + 1)]


def prefix_keys(Cells cells not None, Py_ssize_t column, const int64_t[::1] starts,
                const int64_t[::1] ends):
    """The keys of the text from each start up to each later token, span after span."""
    result = np.empty(np.subtract(ends, starts).sum(), np.uint64)
    cdef uint64_t[::1] keys = result
    cdef Py_ssize_t k, token, n = 0
    cdef uint64_t value
    with nogil:
        for k in range(starts.shape[0]):
            value = 0
            for token in range(starts[k], ends[k]):
                value = concatenate(value, digest_at(cells, token, column))
                keys[n] = to_key(value)
                n += 1
    return result


@cython.final
cdef class Matcher:
    """Prefix n of the table is a whole term for entries offsets[n] to offsets[n + 1], if any."""

    cdef Table table
    cdef const int64_t[::1] offsets
    cdef Py_ssize_t whole  # no prefix from this number on is a term

    def __init__(self, Table table not None, offsets):
        self.table, self.offsets = table, offsets
        self.whole = np.searchsorted(offsets, offsets[len(offsets) - 1])

    def find(self, Cells cells not None, Py_ssize_t column):
        """Every Match, overlaps included. Empty cells are passed over inside a term."""
        cdef Buffer matches = new_buffer()
        cdef const int64_t* offsets = <int64_t*>cells.offsets.data
        cdef Py_ssize_t s, first
        with nogil:
            for s in range(cells.sequences):
                first = offsets[s]
                while first < offsets[s + 1]:
                    self.find_from(cells, column, first, offsets[s + 1], matches)
                    first += STARTS_AT_ONCE
        return matches

    cdef int find_from(self, Cells cells, Py_ssize_t column, Py_ssize_t first, Py_ssize_t end,
                       Buffer matches) except -1 nogil:
        """Extend many starts by a token at a time, so that their cache misses overlap."""
        cdef Py_ssize_t starts[STARTS_AT_ONCE]
        cdef uint64_t keys[STARTS_AT_ONCE]
        cdef int32_t nodes[STARTS_AT_ONCE]
        cdef Py_ssize_t k, kept, entry, length = 0, alive = 0
        for k in range(first, min(first + STARTS_AT_ONCE, end)):
            starts[alive], keys[alive] = k, 0
            alive += cell_at(cells, k, column).length > 0
        while alive and length < LONGEST:
            for k in range(alive):
                keys[k] = to_key(concatenate(keys[k], digest_at(cells, starts[k] + length, column)))
            find_all(self.table.slots, keys, alive, nodes)
            length += 1
            kept = 0
            for k in range(alive):
                if <size_t>nodes[k] < <size_t>self.whole and cell_at(
                        cells, starts[k] + length - 1, column).length:
                    for entry in range(self.offsets[nodes[k]], self.offsets[nodes[k] + 1]):
                        (<Match*>matches.extend(sizeof(Match)))[0] = Match(
                            starts[k], <int32_t>length, <int32_t>entry)
                starts[kept], keys[kept] = starts[k], keys[k]
                kept += (nodes[k] >= 0) & (starts[kept] + length < end)
            alive = kept
        return 0


@cython.final
cdef class Marker:
    """Adds attributes for matches. Entry e has classes[e], and `new_ids` renumbers or drops."""

    cdef const int32_t[::1] classes, new_ids
    cdef Py_ssize_t per_class

    def __init__(self, classes, new_ids):
        self.classes, self.new_ids, self.per_class = classes, new_ids, len(SUFFIXES)

    def mark(self, Attributes attributes not None, Buffer matches not None):
        """Each token's attributes, which have no values, and those of the matches.

        The matches must come sequence by sequence.
        """
        assert attributes.values is None
        cdef Attributes marked = Attributes(attributes.sequence_offsets, False)
        cdef Lists old = attributes.lists_from(0)
        cdef Py_ssize_t t, size, tokens = attributes.offsets.size // sizeof(int64_t) - 1
        cdef int64_t total = 0
        cdef int64_t* ends
        cdef int32_t* ids
        with nogil:
            ends = <int64_t*>marked.offsets.extend(tokens * sizeof(int64_t))
            memset(ends, 0, tokens * sizeof(int64_t))
            self.place(matches, <int64_t*>attributes.sequence_offsets.data, ends, NULL)
            for t in range(tokens):
                size = old.offsets[t + 1] - old.offsets[t]
                ends[t], total = total + size, total + size + ends[t]
            ids = <int32_t*>marked.ids.extend(total * sizeof(int32_t))
            for t in range(tokens):
                size = old.offsets[t + 1] - old.offsets[t]
                copy_ids(ids + ends[t] - size, old.ids + old.offsets[t], size)
            self.place(matches, <int64_t*>attributes.sequence_offsets.data, ends, ids)
        return marked

    cdef void place(self, Buffer matches, const int64_t* sequence, int64_t* ends,
                    int32_t* ids) noexcept nogil:
        """Advance each token's end by its new attributes, writing them unless `ids` is NULL."""
        cdef Py_ssize_t k, t, role, last
        cdef int32_t attribute
        cdef Match match
        for k in range(matches.size // <Py_ssize_t>sizeof(Match)):
            match = (<Match*>matches.data)[k]
            last = match.start + match.length - 1
            while sequence[1] <= match.start:
                sequence += 1
            for t in range(max(match.start - 1, sequence[0]), min(last + 2, sequence[1])):
                if t < match.start or t > last:
                    role = BEFORE if t < match.start else AFTER
                elif match.length == 1:
                    role = SINGLE
                else:
                    role = BEGIN if t == match.start else END if t == last else INSIDE
                attribute = self.new_ids[self.classes[match.entry] * self.per_class
                                         + role * LENGTHS + min(match.length, LENGTHS) - 1]
                if attribute >= 0:
                    if ids:
                        ids[ends[t]] = attribute
                    ends[t] += 1
