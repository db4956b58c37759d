cimport cython
from cpython.exc cimport PyErr_Clear
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from _crfc.buffer cimport Buffer


cdef extern from "Python.h":
    const char* PyUnicode_AsUTF8AndSize(object string, Py_ssize_t* size) noexcept


cdef struct Text:
    const char* data
    Py_ssize_t length


@cython.final
cdef class Cells:
    cdef Buffer text  # the cells' UTF-8, row by row, with nothing between them
    cdef Buffer bounds  # int64: cell k is text[bounds[k] : bounds[k + 1]]
    cdef readonly Buffer offsets  # int64: sequence s is tokens offsets[s] to offsets[s + 1]
    cdef readonly Py_ssize_t columns, tokens, sequences

    cdef int end_sequence(self) except -1 nogil


cdef inline Text cell_at(Cells cells, Py_ssize_t token, Py_ssize_t column) noexcept nogil:
    cdef const int64_t* bounds = <int64_t*>cells.bounds.data + token * cells.columns + column
    return Text(cells.text.data + bounds[0], bounds[1] - bounds[0])


cdef inline int add_cell(Cells cells, Text cell) except -1 nogil:
    cdef Py_ssize_t end = cells.text.size + cell.length, n = cell.length
    if end > cells.text.capacity or cells.bounds.size + 8 > cells.bounds.capacity:
        cells.text.reserve(n)
        cells.bounds.reserve(8)
    cdef char* out = cells.text.data + cells.text.size
    # Most cells are a few bytes, for which overlapping moves beat a call.
    if 0 < n < 4:
        out[0], out[n >> 1], out[n - 1] = cell.data[0], cell.data[n >> 1], cell.data[n - 1]
    elif 4 <= n <= 8:
        memcpy(out, cell.data, 4)
        memcpy(out + n - 4, cell.data + n - 4, 4)
    else:
        memcpy(out, cell.data, n)
    (<int64_t*>(cells.bounds.data + cells.bounds.size))[0] = cells.text.size = end
    cells.bounds.size += 8
    return 0


cdef inline object utf8(object string, Text* out):
    """Point `out` at a str's UTF-8, and return the object that owns those bytes."""
    cdef bytes encoded
    out.data = PyUnicode_AsUTF8AndSize(string, &out.length)
    if out.data:
        return string
    PyErr_Clear()  # a lone surrogate; `try` would slow down every other string
    encoded = string.encode("utf-8", "surrogatepass")
    out[0] = Text(encoded, len(encoded))
    return encoded


cdef str to_str(Text text)
cdef object as_list(object items, str expected, Py_ssize_t sequence, object token)
