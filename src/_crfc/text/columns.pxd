from libc.string cimport memcpy

from _crfc.text.cells cimport Text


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
