"""Column files: UTF-8 with "\\n" line ends to `Cells`, and back with labels added."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memchr, memcmp

from _crfc.buffer cimport Buffer
from _crfc.text.cells cimport Cells, Text, add_cell, cell_at, to_str


cdef inline Text stripped(const char* start, const char* end) noexcept nogil:
    while start < end and start[0] == b" ":
        start += 1
    while start < end and (end - 1)[0] == b" ":
        end -= 1
    return Text(start, end - start)


cdef inline Py_ssize_t split_at_tabs(const char* at, const char* end, Text* fields,
                                     Py_ssize_t room, bint keeps_empty) noexcept nogil:
    """Like `split_line`, but a field may have spaces inside it."""
    cdef Py_ssize_t count = 0
    cdef const char* start
    cdef Text field
    while at < end and is_blank((end - 1)[0]):
        end -= 1
    while at < end:
        start = at
        while at < end and at[0] != b"\t":
            at += 1
        field = stripped(start, at)
        if field.length or keeps_empty:
            if count < room:
                fields[count] = field
            count += 1
        at += 1
    return count


cdef inline bint is_document_start(Text field) noexcept nogil:
    return field.length == 10 and memcmp(field.data, b"-DOCSTART-", 10) == 0


cdef Py_ssize_t split_oddly(const char* start, const char* end, Text* fields, Py_ssize_t columns,
                            bint has_tabs) noexcept nogil:
    """For a line that the file's own separator did not split into `columns` fields."""
    cdef Py_ssize_t c, count = split_line(start, end, fields, columns)
    if count == columns - 1 and count and is_blank(start[0]):  # the token is that blank
        for c in range(count, 0, -1):
            fields[c] = fields[c - 1]
        fields[0] = Text(start, 1) if is_blank(start[1]) else Text(b" ", 1)
        return columns
    if count > columns and has_tabs:
        if split_at_tabs(start, end, fields, columns, False) == columns:
            return columns
        split_line(start, end, fields, columns)
    return count


cdef class Sequences:
    """The result of a parse, and how far it has come. Lines count from 0."""

    def __cinit__(self, Py_ssize_t columns):
        self.cells, self.lines, self.remarks, self.faults = Cells(columns), Buffer(), [], []

    cdef int close(self) except -1 nogil:
        """End any open sequence. One with a fault is left out."""
        if self.is_faulty:
            self.cells.tokens, self.is_faulty = self.closed, False
            self.cells.bounds.size = (self.closed * self.cells.columns + 1) * sizeof(int64_t)
            self.cells.text.size = (<int64_t*>(self.cells.bounds.data + self.cells.bounds.size))[-1]
        elif self.cells.tokens > self.closed:
            self.cells.end_sequence()
            self.closed = self.cells.tokens
            self.lines.append(&self.first_line, sizeof(int64_t))
        return 0

    cdef int add_remark(self, str text) except -1:
        self.close()
        self.remarks.append((self.cells.sequences, text))
        return 0

    cdef int add_fault(self, Py_ssize_t line, str cause) except -1:
        self.is_faulty = True
        self.faults.append((line, cause))
        return 0


def parse(const unsigned char[::1] data, Py_ssize_t columns, bint has_tabs, is_comment):
    """Parse whole lines of `columns` cells each. With `has_tabs`, a cell may hold spaces.

    `is_comment(line, fits, opens)` judges a line that starts with "#", if it does not fit the
    columns or would open a sequence. Comments and -DOCSTART- lines become remarks.
    """
    cdef Sequences result = Sequences(columns)
    if data.shape[0] == 0:
        return result
    assert data[data.shape[0] - 1] == b"\n"
    cdef Cells cells = result.cells
    cdef Buffer field_buffer = Buffer()
    cdef Text* fields = <Text*>field_buffer.extend(columns * sizeof(Text))
    cdef const char* start = <const char*>&data[0]
    cdef const char* stop = start + data.shape[0]
    cdef const char* end
    cdef Py_ssize_t count, c, line = 0
    cdef bint is_row, opens
    with nogil:
        cells.text.reserve(data.shape[0])
        while start < stop:
            end = <const char*>memchr(start, b"\n", stop - start)
            count = (split_at_tabs(start, end, fields, columns, True) if has_tabs
                     else split_line(start, end, fields, columns))
            if count and count != columns:
                count = split_oddly(start, end, fields, columns, has_tabs)
            is_row, opens = count > 0, cells.tokens == result.closed
            if not is_row:
                result.close()
            elif is_document_start(fields[0]) or (
                    count == columns > 1 and is_document_start(fields[1])):
                is_row = False
                with gil:
                    result.add_remark(to_str(Text(start, end - start)))
            elif (count != columns or (opens and start[0] == b"#") or fields[0].length == 0
                  or is_blank(fields[0].data[0])):
                with gil:
                    text, is_row = to_str(Text(start, end - start)), False
                    if text.isspace():
                        result.close()
                    elif start[0] == b"#" and is_comment(text, count == columns, opens):
                        result.add_remark(text)
                    elif count != columns:
                        result.add_fault(line, f"expected {columns} columns, found {count}")
                    else:
                        is_row = True
            if is_row:
                if opens:
                    result.first_line = line
                if fields[0].length == 0:  # a space that an editor or a script stripped
                    fields[0] = Text(b" ", 1)
                for c in range(columns):
                    add_cell(cells, fields[c])
                cells.tokens += 1
            start = end + 1
            line += 1
        result.close()
    return result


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
