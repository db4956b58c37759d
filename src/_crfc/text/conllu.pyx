"""CoNLL-U: UTF-8 with "\\n" line ends to `Cells`, and back with fields filled in."""

from libc.stdint cimport int32_t
from libc.string cimport memchr

from _crfc import InputError

from _crfc.buffer cimport Buffer
from _crfc.text.cells cimport Cells, Text, add_cell, cell_at

cdef enum:
    FIELDS = 10
    FORM = 1


cdef enum Line:
    GAP
    WORD
    OTHER  # a comment, a multiword token's range or an empty node


cdef int read_line(const char** at, const char* stop, Py_ssize_t number,
                   Text* fields) except -1 nogil:
    """Advance past a line and say what it is. A word's fields are stored."""
    cdef const char* start = at[0]
    cdef const char* end = <const char*>memchr(start, b"\n", stop - start)
    cdef const char* tab
    cdef Py_ssize_t k, count = 0
    at[0] = end + 1
    while start < end and start[0] in b" \t":
        start += 1
    while start < end and (end - 1)[0] in b" \t":
        end -= 1
    if start == end:
        return GAP
    if start[0] == b"#":
        return OTHER
    while start <= end:
        tab = <const char*>memchr(start, b"\t", end - start)
        if tab == NULL:
            tab = end
        if count < FIELDS:
            fields[count] = Text(start, tab - start)
        count += 1
        start = tab + 1
    if count != FIELDS:
        with gil:
            raise InputError(f"expected {FIELDS} fields separated by tabs, found {count}",
                             number, None)
    for k in range(fields[0].length):
        if k and fields[0].data[k] in b"-.":
            return OTHER
        if not b"0" <= fields[0].data[k] <= b"9":
            with gil:
                raise InputError("expected a word's number in the first field", number, None)
    return WORD


def parse(bytes data, const int32_t[::1] label_fields):
    """Two cells per word: its form, and its `label_fields` joined by "+".

    An InputError gives the line's index, from 0, in place of a sequence.
    """
    assert data.endswith(b"\n")
    cdef Cells cells = Cells(2)
    cdef Buffer label = Buffer()
    cdef const char* at = data
    cdef const char* stop = at + len(data)
    cdef Text fields[FIELDS]
    cdef Py_ssize_t k, number = 0, closed = 0
    cdef int line
    with nogil:
        while at < stop:
            line = read_line(&at, stop, number, fields)
            number += 1
            if line == WORD:
                label.size = 0
                label.reserve(0)
                for k in range(label_fields.shape[0]):
                    label.append(b"+", k > 0)
                    label.append(fields[label_fields[k]].data, fields[label_fields[k]].length)
                add_cell(cells, fields[FORM])
                add_cell(cells, Text(label.data, label.size))
                cells.tokens += 1
            if (line == GAP or at == stop) and cells.tokens > closed:
                cells.end_sequence()
                closed = cells.tokens
    return cells


def fill(bytes data, const int32_t[::1] label_fields, Cells labels, const int32_t[::1] path):
    """The text that `parse` accepted, with word k's label fields from row path[k] of `labels`."""
    cdef Buffer out = Buffer()
    cdef const char* at = data
    cdef const char* stop = at + len(data)
    cdef const char* start
    cdef Text fields[FIELDS]
    cdef Py_ssize_t k, word = 0
    with nogil:
        while at < stop:
            start = at
            if read_line(&at, stop, 0, fields) != WORD:
                out.append(start, at - start)
                continue
            for k in range(label_fields.shape[0]):
                fields[label_fields[k]] = cell_at(labels, path[word], k)
            for k in range(FIELDS):
                out.append(fields[k].data, fields[k].length)
                out.extend(1)[0] = b"\t" if k < FIELDS - 1 else b"\n"
            word += 1
    return out
