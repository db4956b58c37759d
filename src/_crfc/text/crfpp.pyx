"""Column files as CRF++ reads them, and as crf_test prints them."""

from libc.stdint cimport int32_t, int64_t
from libc.stdio cimport snprintf
from libc.string cimport memchr

from _crfc import InputError

from _crfc.buffer cimport Buffer
from _crfc.text.cells cimport Cells, Text, add_cell, cell_at
from _crfc.text.columns cimport is_blank, split_line, write


def parse_crfpp(const unsigned char[::1] data, Py_ssize_t columns, bint exact):
    """Whole lines of `columns` cells. A line that starts with a blank ends the sequence.

    Rows may be wider unless `exact`. Returns their first cells, each whole row as one cell with
    tabs in it, and the index of each line whose text was thus passed over.
    """
    cdef Cells cells = Cells(columns), rows = Cells(1)
    cdef Buffer field_buffer = Buffer(), joined = Buffer()
    cdef const char* start = <const char*>&data[0]
    cdef const char* stop = start + data.shape[0]
    cdef const char* end
    cdef Text* fields
    cdef Py_ssize_t count, c, line = 0, closed = 0
    assert data[data.shape[0] - 1] == b"\n"
    passed_over = []
    while start < stop:
        end = <const char*>memchr(start, b"\n", stop - start)
        fields = <Text*>field_buffer.reserve(((end - start) // 2 + 1) * sizeof(Text))
        count = split_line(start, end, fields, end - start)
        if count and is_blank(start[0]):
            passed_over.append(line)
        elif count:
            if count < columns or (exact and count > columns):
                raise InputError(f"expected {columns} columns, found {count}", line, None)
            joined.size = 0
            for c in range(count):
                if c < columns:
                    add_cell(cells, fields[c])
                joined.append(fields[c].data, fields[c].length + 1)
                joined.data[joined.size - 1] = b"\t"
            add_cell(rows, Text(joined.data, joined.size - 1))
            rows.tokens = cells.tokens = cells.tokens + 1
        if (count == 0 or is_blank(start[0]) or end + 1 == stop) and cells.tokens > closed:
            cells.end_sequence()
            rows.end_sequence()
            closed = cells.tokens
        start = end + 1
        line += 1
    return cells, rows, passed_over


cdef inline char* write_probability(char* out, double probability, char separator) noexcept nogil:
    """As %f does."""
    cdef int k, millionths = <int>(min(probability, 1) * 1e6 + 0.5) if probability > 0 else 0
    for k in range(7, 1, -1):
        out[k], millionths = 48 + millionths % 10, millionths // 10
    out[0], out[1], out[8] = 48 + millionths, b".", separator
    return out + 9


def format_crf_test(Cells rows, Cells labels, const int64_t[::1] sequences,
                    const int32_t[::1] paths, const double[::1] probabilities, bint is_ranked,
                    const float[:, ::1] marginals, int verbosity):
    """What crf_test prints for consecutive paths, each through one of the `sequences`.

    Without `probabilities`, paths have no heading. `marginals` are read if `verbosity` is set.
    """
    cdef Buffer result = Buffer()
    cdef const int64_t* offsets = <int64_t*>rows.offsets.data
    cdef Py_ssize_t n, token, label, rank = 0, done = 0
    cdef Py_ssize_t room = 2 * labels.text.size + 11 * labels.tokens + 16
    cdef char* out
    with nogil:
        for n in range(sequences.shape[0]):
            if probabilities is not None:
                rank = rank + 1 if n and sequences[n] == sequences[n - 1] else 0
                out = result.reserve(40)
                out += snprintf(out, 30, "# %zd ", rank) if is_ranked else snprintf(out, 30, "# ")
                result.size = write_probability(out, probabilities[n], b"\n") - result.data
            for token in range(offsets[sequences[n]], offsets[sequences[n] + 1]):
                out = result.reserve(cell_at(rows, token, 0).length + room)
                out = write(out, cell_at(rows, token, 0), b"\t")
                out = write(out, cell_at(labels, paths[done], 0), b"/")
                if verbosity:
                    out = write_probability(out, marginals[token, paths[done]], b"\t")
                for label in range(labels.tokens if verbosity > 1 else 0):
                    out = write(out, cell_at(labels, label, 0), b"/")
                    out = write_probability(out, marginals[token, label], b"\t")
                (out - 1)[0] = b"\n"
                result.size, done = out - result.data, done + 1
            result.append(b"\n", 1)
    return result
