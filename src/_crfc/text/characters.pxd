from libc.stdint cimport int64_t, uint8_t, uint32_t

from _crfc.simd cimport atomic_read
from _crfc.text.cells cimport Text


cpdef enum Kind:
    UPPER
    LOWER
    LETTER  # without case
    DIGIT
    HAN
    HAN_NUMERAL
    HIRAGANA
    KATAKANA
    UNSPACED  # a letter of another script that is written without spaces, such as Thai
    PUNCTUATION
    SYMBOL
    SPACE
    MARK
    INVISIBLE


cdef struct Character:
    Kind kind
    Text lower  # both NULL where that is the character itself
    Text normal


cdef enum:
    PAGE = 64
    PAGES = 0x110000 // PAGE

cdef int64_t addresses[PAGES]  # of each page's Characters, or 0

cdef int load_page(uint32_t number) except -1 with gil


cdef inline const Character* character(uint32_t code) except NULL nogil:
    while not atomic_read(&addresses[code // PAGE]):
        load_page(code // PAGE)
    return <const Character*><size_t>addresses[code // PAGE] + code % PAGE


cdef inline uint32_t next_code(const char** at) noexcept nogil:
    """Read one code point of well-formed UTF-8, in which surrogates are allowed."""
    cdef const uint8_t* bytes = <const uint8_t*>at[0]
    if bytes[0] < 0x80:
        at[0] += 1
        return bytes[0]
    cdef int k, size = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0)
    cdef uint32_t code = bytes[0] & 0x7F >> size
    for k in range(1, size):
        code = code << 6 | bytes[k] & 0x3F
    at[0] += size
    return code


cdef inline bint is_letter(Kind kind) noexcept nogil:
    return kind <= UNSPACED and kind != DIGIT


cdef inline bint is_attached(Kind kind) noexcept nogil:
    """Whether a character belongs to the one before it."""
    return kind >= MARK
