"""Attribute keys to ids: a growing `Vocabulary` for training, a fixed `Table` for tagging."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memset

import numpy as np

from _crfc.buffer cimport Buffer
from _crfc.simd cimport prefetch

cdef enum:
    AHEAD = 32
    KEYS_AT_ONCE = 1024

SLOT = np.dtype([("key", "<u8"), ("id", "<i4")])


cdef void place_all(Slots table, const uint64_t* keys, Py_ssize_t count) noexcept nogil:
    """Fill the slots in id order, so that frequent attributes are found at the first probe."""
    cdef Py_ssize_t i
    cdef Slot* slot
    memset(table.slots, 0xFF, table.size * sizeof(Slot))
    for i in range(count):
        prefetch(home_slot(table, keys[min(i + AHEAD, count - 1)]))
        slot = probe(table, keys[i])
        slot.key, slot.id = keys[i], <int32_t>i


cdef void find_all(Slots table, const uint64_t* keys, Py_ssize_t count,
                   int32_t* ids) noexcept nogil:
    """The id of each key, or -1.

    All keys take one probe, then the unsettled ones another, and so on. No branch depends on a
    slot's content, so the cache misses overlap.
    """
    cdef Py_ssize_t n
    for n in range(count):
        prefetch(home_slot(table, keys[n]))
        prefetch(home_slot(table, keys[n]) + 3)
    for n in range(count):
        ids[n] = probe(table, keys[n]).id


@cython.final
cdef class Table:
    """Looks keys up in place, in the bytes of validated slots that hold `size` ids."""

    def __init__(self, data, Py_ssize_t size):
        cdef const unsigned char[::1] view = data
        self.data, self.size = data, size
        self.slots = Slots(<Slot*>&view[0], view.shape[0] // sizeof(Slot))

    @staticmethod
    def of(const uint64_t[::1] keys):
        """The table that gives each key its index."""
        cdef Py_ssize_t count = keys.shape[0]
        cdef Table table = Table(np.full((count * 5 // 3 + 1) * sizeof(Slot), 0xFF, np.uint8), count)
        if count:
            with nogil:
                place_all(table.slots, &keys[0], count)
        return table

    def find(self, const uint64_t[::1] keys):
        """The id of each key, or -1."""
        found = np.empty(keys.shape[0], np.int32)
        cdef int32_t[::1] ids = found
        if keys.shape[0]:
            with nogil:
                find_all(self.slots, &keys[0], keys.shape[0], &ids[0])
        return found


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
        slot.key, slot.id = key, <int32_t>self.size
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
