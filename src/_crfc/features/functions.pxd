cimport cython
from libc.stdint cimport int64_t

from _crfc.buffer cimport Buffer
from _crfc.features.regex cimport Program
from _crfc.table cimport Slots
from _crfc.text.cells cimport Cells, Text


cpdef enum Function:
    LOWER
    NORM
    DIGITS
    NOSPACE
    ASCII_LOWER  # on any bytes
    SHAPE
    PREFIX
    SUFFIX
    CLASS
    IN
    TEST
    MATCH
    FIRST  # this and the rest depend on the token's position
    LAST
    AFTERPUNCT
    AT  # the cell of token N, from 1, or from -1 at the end


cdef struct Call:
    Function function
    Py_ssize_t number
    Slots members
    const Program* regex


cdef struct Calls:
    const Call* first
    Py_ssize_t count
    Py_ssize_t column  # in which those that depend on the position look around


@cython.final
cdef class Scratch:
    cdef Buffer even, odd  # functions write to these in turn, reading the other
    cdef Buffer regex


cdef Text affix(Text text, Py_ssize_t characters, bint from_end) noexcept nogil
cdef int apply(Calls calls, Cells cells, const int64_t* sequence, int64_t token, Scratch scratch,
               Text* result) except -1 nogil
