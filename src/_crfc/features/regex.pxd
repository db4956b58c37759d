cimport cython
from libc.stdint cimport int32_t

from _crfc.buffer cimport Buffer
from _crfc.text.cells cimport Text


cdef struct Item:
    int32_t code  # the literal's code point
    char kind  # 0 for a literal, "." or a class letter
    char repeat  # 0, "?" or "*"


cdef struct Program:
    const Item* items
    Py_ssize_t count
    bint at_start
    bint at_end
    bint is_bytewise


@cython.final
cdef class Regex:
    cdef Buffer memory
    cdef Program program


cdef int search(const Program* program, Text text, Buffer scratch, Text* found) except -1 nogil
