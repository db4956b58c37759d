"""Packed strings: string k is text[bounds[k] : bounds[k + 1]]."""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from _crfc.hashing cimport digest, to_key


def gather(const unsigned char[::1] data, const int64_t[::1] starts, const int64_t[::1] lengths):
    """(bounds, text) of the strings at these places."""
    cdef Py_ssize_t k, count = starts.shape[0]
    assert lengths.shape[0] == count
    bounds = np.zeros(count + 1, np.int64)
    cdef int64_t[::1] places = bounds
    for k in range(count):
        places[k + 1] = places[k] + lengths[k]
        if not (starts[k] >= 0 and 0 <= lengths[k] <= data.shape[0] - starts[k]):
            raise ValueError("its strings leave the file")
    text = np.empty(places[count], np.uint8)
    cdef unsigned char[::1] out = text
    with nogil:
        for k in range(count):
            if lengths[k]:
                memcpy(&out[places[k]], &data[starts[k]], lengths[k])
    return bounds, text


def keys_of(const int64_t[::1] bounds, const unsigned char[::1] text):
    """The key of each string."""
    keys = np.zeros(bounds.shape[0] - 1, np.uint64)
    cdef uint64_t[::1] out = keys
    cdef Py_ssize_t k, length
    with nogil:
        for k in range(out.shape[0]):
            length = bounds[k + 1] - bounds[k]
            if length:
                out[k] = to_key(digest(<const char*>&text[bounds[k]], length).value)
    return keys
