"""Digests of byte strings; hashing.pxd defines the hash."""

from libc.stdint cimport uint8_t, uint64_t

import os

cdef uint64_t BASE = 0x0B5AD4ECEDA1CE2BULL


cdef void fill_tables() noexcept:
    cdef int place, byte
    tables.powers[0], tables.ones[0] = 1, 0
    for place in range(GROUP):
        tables.powers[place + 1] = to_key(multiply_add(tables.powers[place], BASE, 0))
        tables.ones[place + 1] = to_key(tables.ones[place] + tables.powers[place])
        for byte in range(256):
            tables.terms[place][byte] = to_key(multiply_add(tables.powers[place], byte, 0))


fill_tables()
tables.secrets = [int.from_bytes(os.urandom(8)) for _ in range(2)]


cdef inline Digest digest_group(const char* text, Py_ssize_t length) noexcept nogil:
    cdef uint64_t total = 0
    cdef Py_ssize_t i
    for i in range(length):
        total += tables.terms[length - 1 - i][<uint8_t>text[i]]
    return Digest(fold(fold(total) + tables.ones[length]), tables.powers[length], length)


cdef Digest digest(const char* text, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t done = min(length, GROUP)
    cdef Digest group, whole = digest_group(text, done)
    while done < length:
        group = digest_group(text + done, min(length - done, GROUP))
        whole.value = concatenate(whole.value, group)
        whole.power = multiply_add(whole.power, group.power, 0)
        done += GROUP
    whole.length = length
    return whole


cdef uint64_t power_of(Py_ssize_t length) noexcept nogil:
    cdef uint64_t power = 1, square = BASE
    while length:
        if length & 1:
            power = multiply_add(power, square, 0)
        square = multiply_add(square, square, 0)
        length >>= 1
    return power


def key_of(bytes name):
    """The key under which a model stores the attribute with this UTF-8 name."""
    return to_key(digest(name, len(name)).value)
