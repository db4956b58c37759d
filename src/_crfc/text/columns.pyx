"""Column files: UTF-8 with "\\n" line ends to `Cells`, and back with labels added."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memchr, memcmp

from _crfc import InputError

from _crfc.buffer cimport Buffer
from _crfc.text.cells cimport Cells, Text, add_cell, cell_at, to_str


def parse(const unsigned char[::1] data, Py_ssize_t columns):
    """Parse whole lines of `columns` cells each.

    Returns the cells, and for each -DOCSTART- line the pair (sequences before it, the line).
    An InputError gives the line's index, from 0, in place of a sequence.
    """
    cdef Cells cells = Cells(columns)
    if data.shape[0] == 0:
        return cells, []
    assert data[data.shape[0] - 1] == b"\n"
    cdef Buffer field_buffer = Buffer()
    # fields[-1] is for a token that is itself a space or a tab.
    cdef Text* fields = <Text*>field_buffer.extend((columns + 1) * sizeof(Text)) + 1
    cdef const char* start = <const char*>&data[0]
    cdef const char* stop = start + data.shape[0]
    cdef const char* end
    cdef Py_ssize_t count, c, first, line = 0, closed = 0
    cdef bint is_row
    documents = []
    with nogil:
        cells.text.reserve(data.shape[0])
        while start < stop:
            end = <const char*>memchr(start, b"\n", stop - start)
            count = split_line(start, end, fields, columns)
            first, is_row = 0, count > 0
            if is_row and fields[0].length == 10 and memcmp(fields[0].data, b"-DOCSTART-", 10) == 0:
                is_row = False
                with gil:
                    documents.append((cells.sequences + (cells.tokens > closed),
                                      to_str(Text(start, end - start))))
            elif is_row and count != columns:
                with gil:
                    is_row = not to_str(Text(start, end - start)).isspace()
                    if is_row and not (count == columns - 1 and is_blank(start[0])
                                       and is_blank(start[1])):
                        raise InputError(f"expected {columns} columns, found {count}", line, None)
                first = -1
                fields[first] = Text(start, 1)
            if is_row:
                for c in range(first, first + columns):
                    add_cell(cells, fields[c])
                cells.tokens += 1
            elif cells.tokens > closed:
                cells.end_sequence()
                closed = cells.tokens
            start = end + 1
            line += 1
        if cells.tokens > closed:
            cells.end_sequence()
    return cells, documents


def format_rows(Cells cells, Py_ssize_t first, Py_ssize_t last, Cells labels,
                const int32_t[:, ::1] paths):
    """Sequences first to last as text: cells, then labels[paths[k, token]], joined by tabs.

    An empty line follows each sequence. `labels` has one column.
    """
    cdef Buffer result = Buffer()
    cdef const int64_t* offsets = <int64_t*>cells.offsets.data
    cdef const int64_t* bounds = <int64_t*>cells.bounds.data
    cdef Py_ssize_t s, token, c, longest = 0
    cdef char* out
    with nogil:
        for token in range(labels.tokens):
            longest = max(longest, cell_at(labels, token, 0).length)
        out = result.reserve(
            bounds[offsets[last] * cells.columns] - bounds[offsets[first] * cells.columns]
            + (offsets[last] - offsets[first]) * (cells.columns + paths.shape[0] * (longest + 1))
            + last - first)
        for s in range(first, last):
            for token in range(offsets[s], offsets[s + 1]):
                for c in range(cells.columns):
                    out = write(out, cell_at(cells, token, c), b"\t")
                for c in range(paths.shape[0]):
                    out = write(out, cell_at(labels, paths[c, token], 0), b"\t")
                (out - 1)[0] = b"\n"
            out[0] = b"\n"
            out += 1
        result.size = out - result.data
    return result
