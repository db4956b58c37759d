cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from _crfc.buffer cimport Buffer
from _crfc.text.cells cimport Text


cpdef enum Category:  # as bits; every character is in exactly one
    IS_UPPER = 1
    IS_LOWER = 2
    IS_CASELESS_LETTER = 4
    IS_DECIMAL = 8
    IS_OTHER_NUMBER = 16
    IS_UNDERSCORE = 32
    IS_OTHER_PUNCTUATION = 64  # symbols too
    IS_SPACE = 128
    IS_OTHER = 256


cpdef enum Operation:
    CONSUME  # the next character, if it is in the set
    SPLIT  # go on at `yes` and, with less priority, at `no`
    MATCH
    NEXT_IN_SET  # this and the rest are conditions, which choose between `yes` and `no`
    PREVIOUS_IN_SET
    AT_START
    AT_END
    AT_END_OF_LAST_LINE  # at the end, or before a line feed that ends the text


cdef struct CharacterSet:
    uint64_t ascii[2]  # a bit for each ASCII member
    const uint32_t* bounds  # of ranges, ascending: each first code, then the code past its last
    int32_t count  # of bounds
    int32_t categories
    bint is_negated


cdef struct State:
    Operation operation
    int32_t yes  # the number of a state, or -1 to fail
    int32_t no
    const CharacterSet* members


cdef struct Program:
    const State* states
    Py_ssize_t count
    int32_t entry
    Py_ssize_t suffix_length
    bint is_anchored
    bint is_bytewise


@cython.final
cdef class Regex:
    cdef Buffer states, sets, bounds
    cdef Program program


cdef int search(const Program* program, Text text, Buffer scratch, Text* found) except -1 nogil
