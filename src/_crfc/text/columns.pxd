from libc.stdint cimport int64_t
from libc.string cimport memcpy

from _crfc.buffer cimport Buffer
from _crfc.text.cells cimport Cells, Text


cdef class Sequences:
    cdef readonly Cells cells
    cdef readonly Buffer lines  # int64: that of each sequence's first token
    cdef readonly list remarks  # (sequences before it, text) of each line that is no token
    cdef readonly list faults  # (line, cause)
    cdef Py_ssize_t closed  # the tokens of the ended sequences
    cdef int64_t first_line  # of the open sequence
    cdef bint is_faulty

    cdef int close(self) except -1 nogil
    cdef int add_remark(self, str text) except -1
    cdef int add_fault(self, Py_ssize_t line, str cause) except -1


cdef inline bint is_blank(char byte) noexcept nogil:
    return byte == b" " or byte == b"\t"


cdef inline Py_ssize_t split_line(const char* at, const char* end, Text* fields,
                                  Py_ssize_t room) noexcept nogil:
    """Count the fields of a line that "\\n" ends, and store the first `room` of them."""
    cdef Py_ssize_t count = 0
    cdef const char* start
    while True:
        while is_blank(at[0]):
            at += 1
        if at == end:
            return count
        start = at
        while <unsigned char>at[0] > 32 or not (at == end or is_blank(at[0])):
            at += 1
        if count < room:
            fields[count] = Text(start, at - start)
        count += 1


cdef inline char* write(char* out, Text text, char separator) noexcept nogil:
    # Both buffers can be overrun by a vector, and a fixed size needs no call.
    if text.length <= 16:
        memcpy(out, text.data, 16)
    else:
        memcpy(out, text.data, text.length)
    out[text.length] = separator
    return out + text.length + 1
