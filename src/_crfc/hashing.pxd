# The attribute hash. It is part of the model format and must never change:
#
#     hash(b[0..n)) = sum of (b[i] + 1) * BASE^(n - 1 - i)   modulo 2^61 - 1
#
# Since hash(a + b) = hash(a) * BASE^len(b) + hash(b), an attribute's key comes from the
# digests of its pieces, and its string is never built.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from _crfc.simd cimport multiply_high


cdef struct Digest:
    uint64_t value
    uint64_t power  # BASE^length
    Py_ssize_t length


cdef inline uint64_t fold(uint64_t x) noexcept nogil:
    """x modulo 2^61 - 1, left at most 7 above the modulus. 2^61 is congruent to 1."""
    return (x & 0x1FFFFFFFFFFFFFFFULL) + (x >> 61)


cdef inline uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c) noexcept nogil:
    """a * b + c, folded."""
    cdef uint64_t low = a * b
    return fold((low & 0x1FFFFFFFFFFFFFFFULL) + (low >> 61 | multiply_high(a, b) << 3) + c)


cdef inline uint64_t concatenate(uint64_t prefix, Digest piece) noexcept nogil:
    return multiply_add(prefix, piece.power, piece.value)


cdef inline uint64_t to_key(uint64_t value) noexcept nogil:
    """Finish the reduction, so that equal strings give equal bits."""
    return value - 0x1FFFFFFFFFFFFFFFULL if value >= 0x1FFFFFFFFFFFFFFFULL else value


cdef enum:
    GROUP = 8  # bytes, whose terms below 2^61 a 64-bit sum can hold


cdef struct Tables:
    uint64_t terms[GROUP][256]  # [place][byte]: byte * BASE^place
    uint64_t ones[GROUP + 1]  # [length]: the hash of that many zero bytes
    uint64_t powers[GROUP + 1]
    uint64_t secrets[2]


cdef Tables tables

cdef Digest digest(const char* text, Py_ssize_t length) noexcept nogil
cdef uint64_t power_of(Py_ssize_t length) noexcept nogil


cdef inline Digest digest_word(uint64_t word, Py_ssize_t length) noexcept nogil:
    """The digest of the first 1 to 8 bytes of a little-endian word, without a branch."""
    cdef uint64_t total = 0
    cdef int place
    word <<= 8 * (GROUP - length)
    for place in range(GROUP):
        total += tables.terms[place][word >> 8 * (GROUP - 1 - place) & 0xFF]
    return Digest(fold(fold(total) + tables.ones[length]), tables.powers[length], length)


cdef inline Digest digest_padded(const char* text, Py_ssize_t length) noexcept nogil:
    """`digest` for text that at least 8 readable bytes follow."""
    cdef uint64_t word = 0
    if not 0 < length <= GROUP:
        return digest(text, length)
    memcpy(&word, text, GROUP)
    return digest_word(word, length)


# Keys for memos, which differ from process to process. A memo outlives a call, so one input must
# not be able to plant a collision for another.

cdef inline uint64_t scramble(uint64_t a, uint64_t b) noexcept nogil:
    a, b = a ^ tables.secrets[0], b ^ tables.secrets[1]
    return a * b ^ multiply_high(a, b)


cdef inline uint64_t scramble_padded(const char* text, Py_ssize_t length,
                                     uint64_t seed) noexcept nogil:
    """Of text that at least 8 readable bytes follow."""
    cdef uint64_t word = 0, state = seed + length
    memcpy(&word, text, GROUP)
    while length > GROUP:
        state, text, length = scramble(word, state), text + GROUP, length - GROUP
        memcpy(&word, text, GROUP)
    return scramble(word << 8 * (GROUP - length) if length else 0, state)
