"""Dictionary matching.

Terms are compared as text, whatever tokens it is cut into. One hash table has the key of each whole
term, and of each anchor: the first few characters of a term. An anchor tells the sizes in bytes of
the terms that start with it, so only those stretches of text are looked up. Nothing in the table
confirms more of a term than its anchor, short of the whole.

Format 1 stored every prefix of every term, which `Matcher.find_by_prefixes` follows.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

import numpy as np

from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.features.attributes cimport Attributes, copy_ids
from _crfc.hashing cimport concatenate, digest_padded, to_key
from _crfc.kernels cimport Lists
from _crfc.table cimport Table, find_all
from _crfc.text.cells cimport Cells, Text, cell_at, digest_at

cdef enum:
    LONGEST = 100  # tokens
    STARTS_AT_ONCE = 256
    LONGEST_ANCHOR = 4  # characters
    # An anchor's `sizes` has bit (size % SIZE_BITS) for each term, and above those the largest
    # size in units of 8 bytes, rounded up. ANY_SIZE stands for that or more.
    SIZE_BITS = 25
    ANY_SIZE = 127
    CANDIDATES = STARTS_AT_ONCE * LONGEST_ANCHOR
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


# Stretches of text to look up. An anchor's length is in bytes, and the others' in tokens.
cdef struct Candidates:
    Py_ssize_t count
    uint64_t keys[CANDIDATES]
    int64_t starts[CANDIDATES]
    int32_t lengths[CANDIDATES]
    int32_t numbers[CANDIDATES]


MAX_LENGTH, MAX_ANCHOR = LONGEST, LONGEST_ANCHOR
MATCH = np.dtype([("start", np.int64), ("length", np.int32), ("entry", np.int32)])
# A match of class c gives its tokens and their neighbours attribute c * len(SUFFIXES) + k.
SUFFIXES = [f"{role}:{length}{'+' * (length == LENGTHS)}"
            for role in ("before", "begin", "inside", "end", "single", "after")
            for length in range(1, LENGTHS + 1)]


cdef inline void propose(Candidates* candidates, uint64_t value, Py_ssize_t start,
                         Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t k = candidates.count
    candidates.keys[k], candidates.starts[k] = to_key(value), start
    candidates.lengths[k], candidates.count = <int32_t>length, k + 1


cdef inline Py_ssize_t take_characters(Text text, Py_ssize_t* wanted) noexcept nogil:
    """The bytes of up to `wanted` first characters, which is lowered by their number."""
    cdef Py_ssize_t size = 0
    cdef unsigned char byte
    while wanted[0] and size < text.length:
        byte = text.data[size]
        size += 1 + (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0)
        wanted[0] -= 1
    return size


def span_keys(Cells cells not None, const int64_t[::1] starts, const int64_t[::1] ends,
              Py_ssize_t anchor):
    """For the text of each span of tokens: its key, its anchor's key, and `sizes` for it alone."""
    cdef Py_ssize_t k, token, size, taken, wanted, count = starts.shape[0]
    result = np.empty(count, np.uint64), np.empty(count, np.uint64), np.empty(count, np.uint32)
    cdef uint64_t[::1] keys = result[0], anchors = result[1]
    cdef uint32_t[::1] sizes = result[2]
    cdef uint64_t whole, start
    cdef Text cell
    with nogil:
        for k in range(count):
            whole, start, size, wanted = 0, 0, 0, anchor
            for token in range(starts[k], ends[k]):
                cell = cell_at(cells, token, 0)
                whole, size = concatenate(whole, digest_at(cells, token, 0)), size + cell.length
                taken = take_characters(cell, &wanted)
                if taken:
                    start = concatenate(start, digest_padded(cell.data, taken))
            keys[k], anchors[k] = to_key(whole), to_key(start)
            sizes[k] = <uint32_t>min((size + 7) // 8, ANY_SIZE) << SIZE_BITS | 1 << size % SIZE_BITS
    return result


def united_sizes(const int32_t[::1] ids, const uint32_t[::1] sizes, Py_ssize_t count):
    """For each of `count` ids, the `sizes` that cover all of those given for it."""
    result = np.zeros(count, np.uint32)
    cdef uint32_t[::1] united = result
    cdef uint32_t old, bits = (1 << SIZE_BITS) - 1
    cdef Py_ssize_t k
    for k in range(ids.shape[0]):
        old = united[ids[k]]
        united[ids[k]] = max(old, sizes[k]) & ~bits | (old | sizes[k]) & bits
    return result


@cython.final
cdef class Matcher:
    """Key n of the table is a whole term for entries offsets[n] to offsets[n + 1], if any."""

    cdef Table table
    cdef const int64_t[::1] offsets
    cdef const uint32_t[::1] sizes  # by key; 0 for one that is no anchor
    cdef Py_ssize_t anchor  # in characters
    cdef Py_ssize_t whole  # no key from this number on is a term

    def __init__(self, Table table not None, offsets, sizes, Py_ssize_t anchor):
        assert 0 <= anchor <= LONGEST_ANCHOR and (anchor == 0 or len(sizes) == table.size)
        self.table, self.offsets, self.sizes, self.anchor = table, offsets, sizes, anchor
        self.whole = np.searchsorted(offsets, offsets[len(offsets) - 1])

    def find(self, Cells cells not None, bint by_prefixes=False):
        """Every Match in column 0, overlaps included. Empty cells are passed over inside a term."""
        cdef Buffer matches = new_buffer()
        cdef const int64_t* offsets = <int64_t*>cells.offsets.data
        cdef Py_ssize_t s, first
        with nogil:
            for s in range(cells.sequences):
                first = offsets[s]
                while first < offsets[s + 1]:
                    if by_prefixes:
                        self.find_by_prefixes(cells, first, offsets[s + 1], matches)
                    else:
                        self.find_by_anchors(cells, first, offsets[s + 1], matches)
                    first += STARTS_AT_ONCE
        return matches

    cdef inline int report(self, int32_t number, Py_ssize_t start, Py_ssize_t length,
                           Buffer matches) except -1 nogil:
        cdef Py_ssize_t entry
        if <size_t>number < <size_t>self.whole:
            for entry in range(self.offsets[number], self.offsets[number + 1]):
                (<Match*>grow(matches, sizeof(Match)))[0] = Match(
                    start, <int32_t>length, <int32_t>entry)
        return 0

    cdef int find_by_anchors(self, Cells cells, Py_ssize_t first, Py_ssize_t end,
                             Buffer matches) except -1 nogil:
        """From many starts at once, so that their cache misses overlap."""
        cdef Candidates short, anchors, longer
        cdef Py_ssize_t k, t, start, size, taken, wanted, largest
        cdef uint64_t key
        cdef uint32_t sizes
        cdef Text cell
        short.count = anchors.count = longer.count = 0
        for start in range(first, min(first + STARTS_AT_ONCE, end)):
            key, size, wanted = 0, 0, self.anchor
            for t in range(start, min(start + LONGEST, end)):
                cell = cell_at(cells, t, 0)
                if cell.length == 0:
                    if t == start:
                        break
                    continue
                taken = take_characters(cell, &wanted)
                key = concatenate(key, digest_at(cells, t, 0) if taken == cell.length
                                  else digest_padded(cell.data, taken))
                size += taken
                if wanted == 0:
                    propose(&anchors, key, start, size)
                    break
                propose(&short, key, start, t + 1 - start)
        self.check(&short, matches)
        find_all(self.table.slots, anchors.keys, anchors.count, anchors.numbers)
        for k in range(anchors.count):
            if anchors.numbers[k] < 0:
                continue
            key, size, start, sizes = 0, 0, anchors.starts[k], self.sizes[anchors.numbers[k]]
            largest = sizes >> SIZE_BITS
            for t in range(start, min(start + LONGEST, end)):
                cell = cell_at(cells, t, 0)
                size += cell.length
                if size > 8 * largest and largest < ANY_SIZE:
                    break
                key = concatenate(key, digest_at(cells, t, 0))
                propose(&longer, key, start, t + 1 - start)
                longer.count -= not ((sizes >> <size_t>size % SIZE_BITS) & (cell.length > 0)
                                     & (size >= anchors.lengths[k]))
            if longer.count > CANDIDATES - LONGEST:
                self.check(&longer, matches)
        return self.check(&longer, matches)

    cdef int check(self, Candidates* candidates, Buffer matches) except -1 nogil:
        cdef Py_ssize_t k
        find_all(self.table.slots, candidates.keys, candidates.count, candidates.numbers)
        for k in range(candidates.count):
            self.report(candidates.numbers[k], candidates.starts[k], candidates.lengths[k], matches)
        candidates.count = 0
        return 0

    cdef int find_by_prefixes(self, Cells cells, Py_ssize_t first, Py_ssize_t end,
                              Buffer matches) except -1 nogil:
        cdef Py_ssize_t starts[STARTS_AT_ONCE]
        cdef uint64_t keys[STARTS_AT_ONCE]
        cdef int32_t nodes[STARTS_AT_ONCE]
        cdef Py_ssize_t k, kept, length = 0, alive = 0
        for k in range(first, min(first + STARTS_AT_ONCE, end)):
            starts[alive], keys[alive] = k, 0
            alive += cell_at(cells, k, 0).length > 0
        while alive and length < LONGEST:
            for k in range(alive):
                keys[k] = to_key(concatenate(keys[k], digest_at(cells, starts[k] + length, 0)))
            find_all(self.table.slots, keys, alive, nodes)
            length += 1
            kept = 0
            for k in range(alive):
                if cell_at(cells, starts[k] + length - 1, 0).length:
                    self.report(nodes[k], starts[k], length, matches)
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
