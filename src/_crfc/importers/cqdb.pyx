"""CRFsuite's tables of strings. Nothing here trusts an offset or a count."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from _crfc.hashing cimport GROUP, concatenate, digest_word, to_key


cdef inline uint32_t u32_at(const unsigned char* at) noexcept nogil:
    cdef uint32_t number
    memcpy(&number, at, sizeof(number))
    return number


def strings(const unsigned char[::1] data, int64_t start, int64_t size, int64_t index,
            int64_t count, const int32_t[::1] chosen):
    """(bounds, text, keys) of chosen strings of CRFsuite's chunk data[start : start + size].

    At `index` lie the offsets of records: an id, a length with the final zero, and the string.
    """
    # Beside its text, a string has 9 bytes in its record, 4 in the index and 16 in a hash table.
    cdef int64_t room = size - 29 * count  # for the text, unless records overlap
    if start + size + GROUP > data.shape[0] or room < 0 or index + 4 * count > size:
        raise ValueError("a table of strings does not fit")
    bounds, keys = np.empty(chosen.shape[0] + 1, np.int64), np.empty(chosen.shape[0], np.uint64)
    text = np.empty(room + GROUP, np.uint8)
    cdef int64_t[::1] bound = bounds
    cdef uint64_t[::1] key = keys
    cdef unsigned char[::1] out = text
    cdef const unsigned char* chunk = &data[start]
    cdef int64_t k, record, length, done, end = 0
    cdef uint64_t word, value
    bound[0] = 0
    for k in range(chosen.shape[0]):
        record = u32_at(chunk + index + 4 * <int64_t>chosen[k]) + <int64_t>8
        if record >= size or u32_at(chunk + record - 8) != <uint32_t>chosen[k]:
            raise ValueError(f"string {chosen[k]} is not where its index says")
        length, value, done = <int64_t>u32_at(chunk + record - 4) - 1, 0, 0
        if not 0 <= length < min(size - record, room - end + 1) or chunk[record + length]:
            raise ValueError(f"string {chosen[k]} does not end where it says")
        while done < length:  # copy and hash a word at a time
            memcpy(&word, chunk + record + done, GROUP)
            memcpy(&out[end + done], &word, GROUP)
            value = concatenate(value, digest_word(word, min(length - done, GROUP)))
            done += GROUP
        end += length
        bound[k + 1], key[k] = end, to_key(value)
    return bounds, text[:end], keys
