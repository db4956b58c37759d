"""CoNLL-U: UTF-8 with "\\n" line ends to `Cells`, and back with fields filled in."""

from libc.stdint cimport int32_t
from libc.string cimport memchr

from _crfc.buffer cimport Buffer
from _crfc.text.cells cimport Cells, Text, add_cell, cell_at, to_str
from _crfc.text.columns cimport Sequences

cdef enum:
    FIELDS = 10
    FORM = 1


cdef enum Line:
    GAP
    WORD
    COMMENT
    OTHER  # a multiword token's range or an empty node
    MISCOUNTED
    UNNUMBERED


cdef int read_line(const char** at, const char* stop, Text* fields) noexcept nogil:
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
        return COMMENT
    while start <= end:
        tab = <const char*>memchr(start, b"\t", end - start)
        if tab == NULL:
            tab = end
        if count < FIELDS:
            fields[count] = Text(start, tab - start)
        count += 1
        start = tab + 1
    if count != FIELDS:
        return MISCOUNTED
    for k in range(fields[0].length):
        if k and fields[0].data[k] in b"-.":
            return OTHER
        if not b"0" <= fields[0].data[k] <= b"9":
            return UNNUMBERED
    return WORD


def parse(bytes data, const int32_t[::1] label_fields):
    """Two cells per word: its form, and its `label_fields` joined by "+".

    The comments before a sentence become remarks.
    """
    assert data.endswith(b"\n")
    cdef Sequences result = Sequences(2)
    cdef Cells cells = result.cells
    cdef Buffer label = Buffer()
    cdef const char* at = data
    cdef const char* stop = at + len(data)
    cdef const char* start
    cdef Text fields[FIELDS]
    cdef Py_ssize_t k, number = 0
    cdef int line
    with nogil:
        while at < stop:
            start = at
            line = read_line(&at, stop, fields)
            if line == WORD:
                if cells.tokens == result.closed:
                    result.first_line = number
                label.size = 0
                label.reserve(0)
                for k in range(label_fields.shape[0]):
                    label.append(b"+", k > 0)
                    label.append(fields[label_fields[k]].data, fields[label_fields[k]].length)
                add_cell(cells, fields[FORM])
                add_cell(cells, Text(label.data, label.size))
                cells.tokens += 1
            elif line == GAP:
                result.close()
            elif line != OTHER:
                with gil:
                    text = to_str(Text(start, at - start - 1))
                    if line == MISCOUNTED:
                        found = text.strip().count("\t") + 1
                        cause = f"expected {FIELDS} fields separated by tabs, found {found}"
                        result.add_fault(number, cause)
                    elif line == UNNUMBERED:
                        result.add_fault(number, "expected a word's number in the first field")
                    elif cells.tokens == result.closed:
                        result.add_remark(text)
            number += 1
        result.close()
    return result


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
            if read_line(&at, stop, fields) != WORD:
                out.append(start, at - start)
                continue
            for k in range(label_fields.shape[0]):
                fields[label_fields[k]] = cell_at(labels, path[word], k)
            for k in range(FIELDS):
                out.append(fields[k].data, fields[k].length)
                out.extend(1)[0] = b"\t" if k < FIELDS - 1 else b"\n"
            word += 1
    return out
