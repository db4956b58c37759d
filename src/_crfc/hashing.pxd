# The attribute hash. It is part of the model format and must never change:
#
#     hash(b[0..n)) = sum of (b[i] + 1) * BASE^(n - 1 - i)   modulo 2^61 - 1
#
# Since hash(a + b) = hash(a) * BASE^len(b) + hash(b), an attribute's key comes from the
# digests of its pieces, and its string is never built.

from libc.stdint cimport uint64_t

from _crfc.simd cimport multiply_high


cdef struct Digest:
    uint64_t value
    uint64_t power  # BASE^length
    Py_ssize_t length


cdef inline uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c) noexcept nogil:
    """a * b + c modulo 2^61 - 1, left at most 7 above the modulus. 2^61 is congruent to 1."""
    cdef uint64_t low = a * b
    cdef uint64_t total = (low & 0x1FFFFFFFFFFFFFFFULL) + (low >> 61 | multiply_high(a, b) << 3) + c
    return (total & 0x1FFFFFFFFFFFFFFFULL) + (total >> 61)


cdef inline uint64_t concatenate(uint64_t prefix, Digest piece) noexcept nogil:
    return multiply_add(prefix, piece.power, piece.value)


cdef inline uint64_t to_key(uint64_t value) noexcept nogil:
    """Finish the reduction, so that equal strings give equal bits."""
    return value - 0x1FFFFFFFFFFFFFFFULL if value >= 0x1FFFFFFFFFFFFFFFULL else value


cdef Digest digest(const char* text, Py_ssize_t length) noexcept nogil
cdef uint64_t power_of(Py_ssize_t length) noexcept nogil
