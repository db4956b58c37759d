"""Sequences of rows of strings, packed so that they can be read without the GIL."""

cimport cython
from cpython.exc cimport PyErr_Clear
from cpython.ref cimport PyObject
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memchr

from collections.abc import Mapping, Set

import numpy as np

from _crfc import InputError

from _crfc.borrowed cimport as_utf8, is_str, is_tuple, list_item, tuple_item, tuple_size
from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.hashing cimport digest, to_key
from _crfc.simd cimport prefetch
from _crfc.table cimport Vocabulary


cdef enum:
    AHEAD = 8  # sequences


cdef struct Column:
    const int64_t* bounds
    const char* text


cdef str to_str(Text text):
    return PyUnicode_DecodeUTF8(text.data, text.length, "surrogatepass")


cdef object as_list(object items, str expected, Py_ssize_t sequence, object token):
    """Accept any ordered collection that is not text."""
    if type(items) is list or type(items) is tuple:
        return items
    if (isinstance(items, (str, bytes, Mapping, Set)) or not hasattr(items, "__iter__")
            or getattr(items, "ndim", 1) == 0):
        raise InputError(f"expected {expected}, found {type(items).__name__}", sequence, token)
    return list(items)


@cython.final
@cython.no_gc
cdef class Cells:
    """A table of tokens by columns, cut into sequences."""

    def __cinit__(self, Py_ssize_t columns):
        cdef int64_t zero = 0
        self.columns = columns
        self.text, self.bounds, self.offsets = new_buffer(), new_buffer(), new_buffer()
        self.bounds.append(&zero, sizeof(zero))
        self.offsets.append(&zero, sizeof(zero))

    cdef int end_sequence(self) except -1 nogil:
        cdef int64_t end = self.tokens
        self.sequences += 1
        return self.offsets.append(&end, sizeof(end))

    cdef int64_t* share(self, Buffer offsets) except NULL:
        """Take on these sequences, and return the numbers of their cells for the caller to set."""
        self.offsets, self.sequences = offsets, offsets.size // sizeof(int64_t) - 1
        self.tokens = (<int64_t*>offsets.data)[self.sequences]
        self.numbers, self.digests = new_buffer(), new_buffer()
        return <int64_t*>self.numbers.extend(self.tokens * self.columns * sizeof(int64_t))

    def select(self, const int64_t[::1] sequences, const int64_t[::1] columns):
        """A copy of these sequences and columns, in the given order."""
        cdef Cells chosen = Cells(columns.shape[0])
        cdef const int64_t* offsets = <int64_t*>self.offsets.data
        cdef Py_ssize_t s, token, c
        with nogil:
            for s in range(sequences.shape[0]):
                for token in range(offsets[sequences[s]], offsets[sequences[s] + 1]):
                    for c in range(columns.shape[0]):
                        add_cell(chosen, cell_at(self, token, columns[c]))
                    chosen.tokens += 1
                chosen.end_sequence()
        return chosen

    def recut(self, offsets):
        """The same tokens, cut into sequences at other int64 offsets."""
        cdef Cells other = Cells(self.columns)
        other.text, other.bounds, other.tokens = self.text, self.bounds, self.tokens
        other.numbers, other.digests, other.lease = self.numbers, self.digests, self.lease
        other.offsets, other.sequences = Buffer.of(offsets), len(offsets) - 1
        return other

    def extend(self, Cells other not None):
        """Add the sequences of another table. This one must be new: nothing may have viewed it."""
        cdef const int64_t* offsets = <int64_t*>other.offsets.data
        cdef Py_ssize_t s, token, c
        assert self.numbers is None and other is not self
        assert other.columns == self.columns or not other.tokens
        with nogil:
            for s in range(other.sequences):
                for token in range(offsets[s], offsets[s + 1]):
                    for c in range(self.columns):
                        add_cell(self, cell_at(other, token, c))
                    self.tokens += 1
                self.end_sequence()

    def __reduce__(self):
        every = np.arange(self.sequences)
        columns = [self.select(every, np.array([c])).buffers() for c in range(self.columns)]
        arrays = [(np.frombuffer(a, np.int64), np.frombuffer(b, np.uint8)) for a, b in columns]
        return pack_columns, (arrays, np.frombuffer(self.offsets, np.int64))

    def rows(self, Py_ssize_t sequence):
        """One sequence as a list of tuples."""
        cdef const int64_t* offsets = <int64_t*>self.offsets.data
        cdef Py_ssize_t token, c
        if not 0 <= sequence < self.sequences:
            raise IndexError(sequence)
        return [
            tuple([to_str(cell_at(self, token, c)) for c in range(self.columns)])
            for token in range(offsets[sequence], offsets[sequence + 1])
        ]

    def string(self, Py_ssize_t token):
        """The cell in the first column."""
        if not 0 <= token < self.tokens:
            raise IndexError(token)
        return to_str(cell_at(self, token, 0))

    def strings(self, Py_ssize_t column=0):
        """A column's cells, through all sequences."""
        cdef Py_ssize_t token
        if not 0 <= column < self.columns:
            raise IndexError(column)
        return [to_str(cell_at(self, token, column)) for token in range(self.tokens)]

    def buffers(self):
        """The cells' int64 bounds and their UTF-8, as Arrow lays out large strings."""
        assert self.numbers is None
        return self.bounds, self.text

    def distinct(self, Py_ssize_t column):
        """(a column's distinct strings in order of appearance, each token's index in them)."""
        cdef Vocabulary seen = Vocabulary()
        indices = np.empty(self.tokens, np.int32)
        cdef int32_t[::1] index = indices
        cdef Py_ssize_t token
        cdef Text cell
        with nogil:
            for token in range(self.tokens):
                cell = cell_at(self, token, column)
                index[token] = seen.add(to_key(digest(cell.data, cell.length).value))
                if seen.lacks_name():
                    seen.name_buffer.append(cell.data, cell.length)
                    seen.end_name()
        cdef const int64_t* bounds = <int64_t*>seen.bound_buffer.data
        strings = [
            to_str(Text(seen.name_buffer.data + bounds[token], bounds[token + 1] - bounds[token]))
            for token in range(seen.size)
        ]
        return strings, indices


cdef int add_strings(Cells cells, Text* texts, Py_ssize_t count, list owners) except -1:
    """Add the rows of a sequence. Each Text points to a Python object to begin with."""
    cdef Py_ssize_t k, size = 0, end = cells.text.size
    cdef PyObject* string
    for k in range(count):
        string = <PyObject*>texts[k].data
        texts[k].data = as_utf8(string, &texts[k].length)
        if texts[k].data == NULL:
            PyErr_Clear()
            if not isinstance(<object>string, str):
                raise InputError(f"expected a string, found {type(<object>string).__name__} "
                                 f"{<object>string!r:.40}", cells.sequences, k // cells.columns)
            owners.append(utf8(<object>string, texts + k))
        size += texts[k].length
    cdef char* out = cells.text.extend(size) - end
    cdef int64_t* bounds = <int64_t*>cells.bounds.extend(count * sizeof(int64_t))
    for k in range(count):
        copy_text(out + end, texts[k])
        bounds[k] = end = end + texts[k].length
    return 0


cdef void prefetch_rows(tuple sequences) noexcept:
    """Otherwise each short sequence waits for memory by itself."""
    cdef Py_ssize_t t
    for sequence in sequences:
        if type(sequence) is list:
            for t in range(min(len(<list>sequence), 64)):
                prefetch(<char*>list_item(sequence, t) + 16)


def pack_rows(sequences, Py_ssize_t columns, bint exact):
    """Pack the first `columns` cells of each row. A string is a row of one cell.

    Rows may be wider unless `exact`, but within a sequence all must be equally wide. Cells that
    are wide enough are returned as they are.
    """
    if type(sequences) is Cells:
        if (<Cells>sequences).columns < columns:
            raise InputError(f"expected {columns} columns, found {sequences.columns}", 0, 0)
        return sequences
    cdef Cells cells = Cells(columns)
    cdef Py_ssize_t position, width, c, first_width = 0
    cdef PyObject* row
    cdef const char* string
    cdef Text* texts
    cdef Buffer scratch = new_buffer()
    cdef bint is_string
    cdef tuple every = tuple(sequences)
    for sequence in every:
        if cells.sequences % AHEAD == 1:
            prefetch_rows(every[cells.sequences + AHEAD:cells.sequences + 2 * AHEAD])
        # Unlike a list's, the items of a tuple can safely be borrowed.
        rows = tuple(as_list(sequence, "a list of tokens", cells.sequences, None))
        copies, scratch.size = [], 0
        texts = <Text*>grow(scratch, len(rows) * columns * sizeof(Text))
        for position in range(len(rows)):
            row = tuple_item(<PyObject*>rows, position)
            is_string = not is_tuple(row) and is_str(row)
            if not is_string and not is_tuple(row):
                copy = tuple(as_list(<object>row, "a string or a row of strings", cells.sequences,
                                     position))
                copies.append(copy)
                row = <PyObject*>copy
            width = 1 if is_string else tuple_size(row)
            if position == 0:
                first_width = columns if exact else max(width, columns)
            if width != first_width:
                raise InputError(f"expected {first_width} columns, found {width}",
                                 cells.sequences, position)
            for c in range(columns):
                string = <const char*>(row if is_string else tuple_item(row, c))
                texts[position * columns + c].data = string
                prefetch(string + 32)  # amid what will be read
        add_strings(cells, texts, len(rows) * columns, copies)
        cells.tokens += len(rows)
        cells.end_sequence()
    return cells


def pack_strings(*sequences):
    """One column."""
    return pack_rows(sequences, 1, True)


def pack_columns(list columns, const int64_t[::1] offsets):
    """Sequences cut at `offsets`, from each column's (bounds, UTF-8), which must be sound."""
    cdef Cells cells = Cells(len(columns))
    cdef Buffer scratch = new_buffer()
    cdef Column* sources = <Column*>scratch.extend(len(columns) * sizeof(Column))
    cdef const int64_t[::1] bounds
    cdef const unsigned char[::1] text
    cdef Py_ssize_t s, token, c
    for c, (bounds, text) in enumerate(columns):
        assert bounds.shape[0] > offsets[offsets.shape[0] - 1]
        sources[c] = Column(&bounds[0], <const char*>(&text[0] if text.shape[0] else NULL))
    with nogil:
        for s in range(offsets.shape[0] - 1):
            for token in range(offsets[s], offsets[s + 1]):
                for c in range(cells.columns):
                    add_cell(cells, Text(sources[c].text + sources[c].bounds[token],
                                         sources[c].bounds[token + 1] - sources[c].bounds[token]))
                cells.tokens += 1
            cells.end_sequence()
    return cells


def pack_lines(bytes data not None):
    """One sequence, with a cell for each line that "\\n" ends."""
    cdef Cells cells = Cells(1)
    cdef const char* start = data
    cdef const char* stop = start + len(data)
    cdef const char* end
    with nogil:
        while (end := <const char*>memchr(start, b"\n", stop - start)):
            add_cell(cells, Text(start, end - start))
            cells.tokens += 1
            start = end + 1
        cells.end_sequence()
    return cells
