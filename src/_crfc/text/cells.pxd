cimport cython
from cpython.exc cimport PyErr_Clear
from cpython.ref cimport PyObject
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from _crfc.borrowed cimport as_utf8
from _crfc.buffer cimport Buffer, grow
from _crfc.hashing cimport Digest, digest_padded


cdef struct Text:
    const char* data
    Py_ssize_t length


@cython.final
cdef class Cells:
    cdef Buffer text  # the cells' UTF-8, row by row, with nothing between them
    cdef Buffer bounds  # int64: cell k is text[bounds[k] : bounds[k + 1]]
    cdef readonly Buffer offsets  # int64: sequence s is tokens offsets[s] to offsets[s + 1]
    # Unless these are None, tokens share cells: row by row, the int64 k of each; and by k, Digests.
    cdef Buffer numbers, digests
    cdef object lease  # on the buffers of shared cells, if they go on to serve others
    cdef readonly Py_ssize_t columns, tokens, sequences

    cdef int end_sequence(self) except -1 nogil
    cdef int64_t* share(self, Buffer offsets) except NULL


cdef inline Text cell_at(Cells cells, Py_ssize_t token, Py_ssize_t column) noexcept nogil:
    cdef Py_ssize_t k = token * cells.columns + column
    cdef const int64_t* bounds = <int64_t*>cells.bounds.data + (
        k if cells.numbers is None else (<int64_t*>cells.numbers.data)[k])
    return Text(cells.text.data + bounds[0], bounds[1] - bounds[0])


cdef inline Digest digest_at(Cells cells, Py_ssize_t token, Py_ssize_t column) noexcept nogil:
    if cells.numbers is not None:
        return (<Digest*>cells.digests.data)[
            (<int64_t*>cells.numbers.data)[token * cells.columns + column]]
    cdef Text text = cell_at(cells, token, column)
    return digest_padded(text.data, text.length)


cdef inline void copy_text(char* out, Text text) noexcept nogil:
    """Most are a few bytes, for which overlapping moves beat a call."""
    cdef Py_ssize_t n = text.length
    if 0 < n < 4:
        out[0], out[n >> 1], out[n - 1] = text.data[0], text.data[n >> 1], text.data[n - 1]
    elif 4 <= n <= 8:
        memcpy(out, text.data, 4)
        memcpy(out + n - 4, text.data + n - 4, 4)
    else:
        memcpy(out, text.data, n)


cdef inline int add_cell(Cells cells, Text cell) except -1 nogil:
    cdef Py_ssize_t end = cells.text.size + cell.length
    if end > cells.text.capacity or cells.bounds.size + 8 > cells.bounds.capacity:
        cells.text.reserve(cell.length)
        cells.bounds.reserve(8)
    copy_text(cells.text.data + cells.text.size, cell)
    (<int64_t*>(cells.bounds.data + cells.bounds.size))[0] = cells.text.size = end
    cells.bounds.size += 8
    return 0


cdef inline int64_t add_shared(Cells cells, Text cell) except -1 nogil:
    """Add a cell for tokens to share, and return its number."""
    add_cell(cells, cell)
    (<Digest*>grow(cells.digests, sizeof(Digest)))[0] = digest_padded(
        cells.text.data + cells.text.size - cell.length, cell.length)
    return cells.digests.size // sizeof(Digest) - 1


cdef inline object utf8(object string, Text* out):
    """Point `out` at a str's UTF-8, and return the object that owns those bytes."""
    cdef bytes encoded
    out.data = as_utf8(<PyObject*>string, &out.length)
    if out.data:
        return string
    PyErr_Clear()  # a lone surrogate; `try` would slow down every other string
    encoded = string.encode("utf-8", "surrogatepass")
    out[0] = Text(encoded, len(encoded))
    return encoded


cdef inline int join_cells(Cells cells, Py_ssize_t start, Py_ssize_t end, Text joiner,
                           Buffer out) except -1 nogil:
    """Set `out` to the first column of these tokens."""
    cdef Py_ssize_t token
    cdef Text cell
    out.size = 0
    for token in range(start, end):
        if token > start:
            copy_text(grow(out, joiner.length), joiner)
        cell = cell_at(cells, token, 0)
        copy_text(grow(out, cell.length), cell)
    return 0


cdef str to_str(Text text)
cdef object as_list(object items, str expected, Py_ssize_t sequence, object token)
