cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from _crfc.buffer cimport Buffer
from _crfc.hashing cimport multiply_add, to_key
from _crfc.text.cells cimport Cells


cdef enum:  # how a token is written
    NO_LETTER
    LOWER_CASE
    TITLE_CASE
    UPPER_CASE
    MIXED_CASE  # or in a script without case
    CASES


cdef struct Token:
    uint8_t case
    bint starts_chain
    bint starts_sentence  # or follows a colon or a quotation mark, where capitals say as little
    int64_t long_form  # the last token of what this abbreviation stands for, or -1


@cython.final
cdef class Documents:
    cdef Cells cells, words
    cdef Buffer memory
    cdef Token* tokens  # with one more after the last
    cdef const int64_t* starts
    cdef Buffer offsets
    cdef Py_ssize_t count

    cdef int read_tokens(self) except -1 nogil
    cdef int find_abbreviations(self, Py_ssize_t document) except -1 nogil
    cdef int64_t long_form_of(self, Py_ssize_t bracket, Py_ssize_t first,
                              Py_ssize_t end) except -2 nogil
    cdef bint has_sentences(self, Py_ssize_t document) noexcept nogil


cdef inline uint64_t key_within(Py_ssize_t group, uint64_t value) noexcept nogil:
    """A hash that differs from group to group, so that one table can serve them all."""
    return to_key(multiply_add(group + 1, 0x1D8E4E27C47D124FULL, value))
