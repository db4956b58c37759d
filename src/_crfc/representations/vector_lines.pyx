"""Lines that hold a word and its vector."""

from libc.math cimport pow
from libc.stdint cimport int64_t, uint8_t

import numpy as np

cdef enum:
    LARGEST_EXPONENT = 63

cdef int64_t ENOUGH_DIGITS = 100_000_000_000_000_000  # an int64 holds one more
cdef double LARGEST = 1e30
cdef double powers[2 * LARGEST_EXPONENT + 1]
for _exponent in range(2 * LARGEST_EXPONENT + 1):
    powers[_exponent] = pow(10, _exponent - LARGEST_EXPONENT)


cdef inline bint is_blank(char byte) noexcept nogil:
    return byte == b" " or byte == b"\t" or byte == b"\r"


cdef inline bint is_digit(char byte) noexcept nogil:
    return <uint8_t>(byte - 48) < 10


cdef inline const char* read_number(const char* at, float* out) noexcept nogil:
    """Where a decimal number ends, or NULL if there is none or it is beyond LARGEST."""
    cdef int64_t digits = 0, exponent = 0, written = 0
    cdef int sign = 1 - 2 * (at[0] == b"-")
    cdef double value
    at += (at[0] == b"-") | (at[0] == b"+")
    if not (is_digit(at[0]) or at[0] == b"." and is_digit(at[1])):
        return NULL
    while is_digit(at[0]):
        if digits < ENOUGH_DIGITS:
            digits = 10 * digits + at[0] - 48
        else:
            exponent += 1
        at += 1
    at += at[0] == b"."
    while is_digit(at[0]):
        if digits < ENOUGH_DIGITS:
            digits, exponent = 10 * digits + at[0] - 48, exponent - 1
        at += 1
    digits *= sign
    if at[0] == b"e" or at[0] == b"E":
        sign = 1 - 2 * (at[1] == b"-")
        at += 1 + (at[1] == b"-" or at[1] == b"+")
        if not is_digit(at[0]):
            return NULL
        while is_digit(at[0]):
            written, at = min(10 * written + at[0] - 48, 9999), at + 1
        exponent += sign * written
    value = digits * powers[LARGEST_EXPONENT + max(min(exponent, LARGEST_EXPONENT),
                                                   -LARGEST_EXPONENT)]
    if not -LARGEST < value < LARGEST:
        return NULL
    out[0] = <float>value
    return at


def read_lines(bytes data not None, float[:, ::1] vectors):
    """Read as many lines as `vectors` has rows. A line break ends `data`.

    Returns where each line starts, with the end of the last; and the bytes in each line's word,
    which are 0 unless the line is a word and exactly one number for each column.
    """
    cdef Py_ssize_t line, k, count = vectors.shape[0], width = vectors.shape[1]
    result = np.zeros(count + 1, np.int64), np.zeros(count, np.int64)
    cdef int64_t[::1] starts = result[0], lengths = result[1]
    cdef const char* first = data
    cdef const char* stop = first + len(data)
    cdef const char* at = first
    cdef const char* end
    assert data.endswith(b"\n")
    with nogil:
        for line in range(count):
            if at == stop:
                raise ValueError("there are fewer lines than rows")
            while not (is_blank(at[0]) or at[0] == b"\n"):
                at += 1
            lengths[line], k = at - first - starts[line], 0
            while True:
                while is_blank(at[0]):
                    at += 1
                end = read_number(at, &vectors[line, k]) if k < width else NULL
                if end == NULL or not (is_blank(end[0]) or end[0] == b"\n"):
                    break
                at, k = end, k + 1
            lengths[line] *= k == width and at[0] == b"\n"
            while at[0] != b"\n":
                at += 1
            at += 1
            starts[line + 1] = at - first
    return result
