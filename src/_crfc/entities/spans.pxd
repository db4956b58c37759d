from libc.stdint cimport int32_t, int64_t

from _crfc.buffer cimport Buffer


cdef struct Span:
    int64_t start
    int64_t end
    int32_t type
    float probability


cdef inline Py_ssize_t count_of(Buffer spans) noexcept nogil:
    return spans.size // <Py_ssize_t>sizeof(Span)


cdef inline int add_span(Buffer spans, Span span) except -1 nogil:
    (<Span*>spans.extend(sizeof(Span)))[0] = span
    return 0
