"""Attribute keys to ids: a growing `Vocabulary` for training, a fixed `Table` for tagging."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t

import numpy as np

from _crfc.buffer cimport Buffer
from _crfc.simd cimport prefetch

cdef enum:
    AHEAD = 96
    KEYS_AT_ONCE = 1024

FILL = 0.6  # the usual share of slots in use
SLOT = np.dtype([("key", "<u8"), ("id", "<i4")])

# By a key's lowest byte.
cdef uint64_t[256] flags = [1ULL << 61 + byte * 3 // 256 for byte in range(256)]


cdef inline void place(Slots table, Slot* slot, uint64_t key, Py_ssize_t id) noexcept nogil:
    """Fill the free slot that `probe` found."""
    slot.key, slot.id = key, <int32_t>id
    if slot != home_slot(table, key):
        home_slot(table, key).key |= flags[key & 0xFF]


cdef void place_all(Slots table, const uint64_t* keys, Py_ssize_t count) noexcept nogil:
    """Fill the slots in id order, so that frequent attributes are found at the first probe."""
    cdef Py_ssize_t i
    for i in range(<Py_ssize_t>table.size):
        table.slots[i] = Slot(0, -1)
    for i in range(count):
        prefetch(home_slot(table, keys[min(i + AHEAD, count - 1)]))
        place(table, probe(table, keys[i]), keys[i], i)


cdef void find_all(Slots table, const uint64_t* keys, Py_ssize_t count,
                   int32_t* ids) noexcept nogil:
    """The id of each key, or -1."""
    cdef Py_ssize_t first = 0
    while first < count:
        find_some(table, keys + first, min(count - first, KEYS_AT_ONCE), ids + first)
        first += KEYS_AT_ONCE


cdef inline void find_some(Slots table, const uint64_t* keys, Py_ssize_t count,
                           int32_t* ids) noexcept nogil:
    """All the keys take each step together, so that their cache misses overlap.

    Hit or miss is unpredictable, so it makes a mask and not a branch.
    """
    cdef const Slot* slots[KEYS_AT_ONCE]
    cdef int32_t pending[KEYS_AT_ONCE]
    cdef Py_ssize_t k, n, kept = 0
    cdef const Slot* slot
    cdef const Slot* last = table.slots + table.size - 1
    cdef uint64_t key
    cdef int64_t missed
    for n in range(count):
        slots[n] = slot = home_slot(table, keys[n])
        prefetch(slot)
        prefetch(&slot[1].id)
    for n in range(count):
        slot, key, pending[kept] = slots[n], keys[n], <int32_t>n
        missed = -<int64_t>(slot.key << 3 != key << 3)
        kept += slot.key & flags[key & 0xFF] & <uint64_t>missed != 0
        ids[n] = slot.id | <int32_t>missed
    while kept:
        count, kept = kept, 0
        for k in range(count):
            n = pending[kept] = pending[k]
            slots[n] = slot = slots[n] + 1 if slots[n] < last else table.slots
            kept += (key_in(slot) != keys[n]) & (slot.id >= 0)
            ids[n] = slot.id


cdef inline uint64_t bucket_of(uint64_t key, uint64_t buckets) noexcept nogil:
    return multiply_high(key * 0xD6E8FEB86659FD93ULL, buckets)


def buckets_of(const uint64_t[::1] keys, uint64_t buckets):
    result = np.empty(keys.shape[0], np.uint64)
    cdef uint64_t[::1] view = result
    cdef Py_ssize_t n
    for n in range(keys.shape[0]):
        view[n] = bucket_of(keys[n], buckets)
    return result


@cython.final
cdef class Table:
    """Looks keys up in place, in the bytes of validated slots that hold `size` ids.

    With `buckets`, the slots hold bucket numbers, and a key is looked up by its bucket.
    """

    def __init__(self, data, Py_ssize_t size, uint64_t buckets=0):
        cdef const unsigned char[::1] view = data
        self.data, self.size, self.buckets = data, size, buckets
        self.slots = Slots(<Slot*>&view[0], view.shape[0] // sizeof(Slot))

    @staticmethod
    def of(const uint64_t[::1] keys, uint64_t buckets=0, double fill=FILL):
        """The table that gives each key, or bucket number, its index. `fill` is below 1."""
        cdef Py_ssize_t count = keys.shape[0]
        cdef const uint64_t* first = NULL
        cdef Py_ssize_t slots = <Py_ssize_t>(count / fill) + 1
        cdef Table table = Table(np.empty(slots * sizeof(Slot), np.uint8), count, buckets)
        if count:
            first = &keys[0]
        with nogil:
            place_all(table.slots, first, count)
        return table

    cdef void find_keys(self, uint64_t* keys, Py_ssize_t count, int32_t* ids) noexcept nogil:
        """Like `find_all`, but through the buckets, which overwrite the keys."""
        cdef Py_ssize_t n
        for n in range(count if self.buckets else 0):
            keys[n] = bucket_of(keys[n], self.buckets)
        find_all(self.slots, keys, count, ids)

    def find(self, keys):
        """The id of each key, or -1."""
        found = np.empty(len(keys), np.int32)
        cdef uint64_t[::1] copy = np.array(keys, np.uint64)
        cdef int32_t[::1] ids = found
        with nogil:
            if ids.shape[0]:
                self.find_keys(&copy[0], ids.shape[0], &ids[0])
        return found

    def keys(self):
        """What `of` was given."""
        slots = self.data.view(SLOT)
        slots = slots[slots["id"] >= 0]
        keys = np.zeros(self.size, np.uint64)
        keys[slots["id"]] = slots["key"] % 2**61
        return keys


@cython.final
cdef class Vocabulary:
    """Numbers keys in order of first appearance, and keeps the name of each.

    If it `lacks_name` after `add`, append the name to `name_buffer` and call `end_name`.
    """

    def __cinit__(self):
        self.slot_buffer, self.key_buffer = Buffer(), Buffer()
        self.name_buffer, self.bound_buffer = Buffer(), Buffer()
        self.end_name()
        self.rehash(64)

    cdef int32_t add(self, uint64_t key) except -1 nogil:
        cdef Slot* slot = probe(self.slots, key)
        if slot.id >= 0:
            return slot.id
        if self.size == INT32_MAX:
            with gil:
                raise MemoryError(f"more than {INT32_MAX:,} distinct attributes")
        place(self.slots, slot, key, self.size)
        self.size += 1
        self.key_buffer.append(&key, sizeof(key))
        if 2 * <uint64_t>self.size > self.slots.size:
            self.rehash(4 * self.slots.size)
        return <int32_t>(self.size - 1)

    cdef bint lacks_name(self) noexcept nogil:
        return self.bound_buffer.size == self.size * <Py_ssize_t>sizeof(int64_t)

    cdef int end_name(self) except -1 nogil:
        cdef int64_t end = self.name_buffer.size
        return self.bound_buffer.append(&end, sizeof(end))

    cdef int rehash(self, Py_ssize_t slot_count) except -1 nogil:
        self.slot_buffer.size = 0
        self.slots = Slots(<Slot*>self.slot_buffer.extend(slot_count * sizeof(Slot)), slot_count)
        place_all(self.slots, <uint64_t*>self.key_buffer.data, self.size)
        return 0

    def arrays(self):
        """(keys, bounds of the names, their UTF-8 bytes). Nothing may be added afterwards."""
        return (
            np.frombuffer(self.key_buffer, np.uint64),
            np.frombuffer(self.bound_buffer, np.int64),
            np.frombuffer(self.name_buffer, np.uint8),
        )
