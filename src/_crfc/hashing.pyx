"""Digests of byte strings; hashing.pxd defines the hash."""

from libc.stdint cimport uint8_t, uint64_t

cdef enum:
    GROUP = 8  # terms below 2^61 that a 64-bit sum can hold

cdef uint64_t BASE = 0x0B5AD4ECEDA1CE2BULL
cdef uint64_t powers[GROUP + 1]
cdef uint64_t terms[GROUP][256]  # [place][byte]: (byte + 1) * BASE^place


cdef void fill_tables() noexcept:
    cdef int place, byte
    powers[0] = 1
    for place in range(GROUP):
        powers[place + 1] = to_key(multiply_add(powers[place], BASE, 0))
        for byte in range(256):
            terms[place][byte] = to_key(multiply_add(powers[place], byte + 1, 0))


fill_tables()


cdef inline Digest digest_group(const char* text, Py_ssize_t length) noexcept nogil:
    cdef uint64_t total = 0
    cdef Py_ssize_t i
    for i in range(length):
        total += terms[length - 1 - i][<uint8_t>text[i]]
    return Digest((total & 0x1FFFFFFFFFFFFFFFULL) + (total >> 61), powers[length], length)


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
