"""Results as flat arrays, JSON and CSV, with no Python object for a token or an entity."""

from libc.math cimport rint
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, strlen

from _crfc import InputError

from _crfc.buffer cimport Buffer
from _crfc.text.cells cimport Cells, Text, add_cell, cell_at, join_cells, to_str
from _crfc.text.characters cimport next_code

cdef const char* HEX = "0123456789abcdef"


def join_tokens(Cells tokens not None, const int64_t[::1] starts, const int64_t[::1] ends,
                bytes joiner not None):
    """A cell for each range of tokens: their first column, joined."""
    cdef Cells joined = Cells(1)
    cdef Buffer scratch = Buffer()
    cdef Text between = Text(joiner, len(joiner))
    cdef Py_ssize_t k
    with nogil:
        for k in range(starts.shape[0]):
            join_cells(tokens, starts[k], ends[k], between, scratch)
            add_cell(joined, Text(scratch.data, scratch.size))
            joined.tokens += 1
    return joined


def slice_texts(Cells texts not None, const int64_t[::1] offsets, const int64_t[::1] starts,
                const int64_t[::1] ends):
    """A cell for each range of code points. Text s has ranges offsets[s] to offsets[s + 1].

    Within a text, the starts must ascend.
    """
    cdef Cells slices = Cells(1)
    cdef const char* start
    cdef const char* end
    cdef Py_ssize_t s, k, position, _
    with nogil:
        for s in range(texts.tokens):
            start, position = cell_at(texts, s, 0).data, 0
            for k in range(offsets[s], offsets[s + 1]):
                for _ in range(position, starts[k]):
                    next_code(&start)
                end, position = start, starts[k]
                for _ in range(position, ends[k]):
                    next_code(&end)
                add_cell(slices, Text(start, end - start))
                slices.tokens += 1
    return slices


cdef inline int put(Buffer out, Text text) except -1 nogil:
    if out.size + text.length > out.capacity:
        out.reserve(text.length)
    memcpy(out.data + out.size, text.data, text.length)
    out.size += text.length
    return 0


cdef inline int put_literal(Buffer out, const char* literal) except -1 nogil:
    return put(out, Text(literal, strlen(literal)))


cdef int put_string(Buffer out, Text text) except -1 nogil:
    """Quoted and escaped. A lone surrogate has no UTF-8, so it is escaped as well."""
    cdef const char* at = text.data
    cdef char* to = out.reserve(6 * text.length + 2)
    cdef uint8_t byte
    cdef int code, k
    to[0] = b'"'
    to += 1
    while at < text.data + text.length:
        byte = at[0]
        if byte < 0x20 and byte not in b"\t\n" or (byte == 0xED and <uint8_t>at[1] >= 0xA0):
            code = next_code(&at)
            to[0], to[1] = b"\\", b"u"
            for k in range(4):
                to[2 + k] = HEX[code >> 12 - 4 * k & 15]
            to += 6
            continue
        if byte in b'"\\\t\n':
            to[0] = b"\\"
            to += 1
            byte = <uint8_t>b"t" if byte == b"\t" else <uint8_t>b"n" if byte == b"\n" else byte
        to[0] = byte
        to += 1
        at += 1
    to[0] = b'"'
    out.size = to + 1 - out.data
    return 0


cdef int put_number(Buffer out, int64_t number, int decimals) except -1 nogil:
    """number / 10^decimals, for a number >= 0."""
    cdef char digits[24]
    cdef int first = 24
    while number or 24 - first <= decimals + (decimals > 0):
        first -= 1
        if decimals and first == 23 - decimals:
            digits[first] = b"."
        else:
            digits[first] = HEX[number % 10]
            number //= 10
    return out.append(&digits[first], 24 - first)


def format_json(Cells heads not None, bint are_texts, const uint8_t[::1] is_null,
                const int64_t[::1] offsets, Cells names not None, const int32_t[:, ::1] labels,
                Cells texts, const int64_t[::1] starts, const int64_t[::1] ends,
                const float[::1] probabilities):
    """A line for each head, which is a text or an open object that awaits its last member.

    Line s lists items offsets[s] to offsets[s + 1]: entities if there are `starts`, or else
    tokens if there are `texts`, or else labels alone. Several rows of `labels` make each a list.
    """
    cdef Buffer out = Buffer()
    cdef bint are_entities = starts is not None
    cdef Py_ssize_t s, k, layer, layers = labels.shape[0]
    assert heads.tokens == is_null.shape[0] == offsets.shape[0] - 1
    with nogil:
        for s in range(heads.tokens):
            if are_texts:
                put_literal(out, '{"text": ')
                put_string(out, cell_at(heads, s, 0))
                put_literal(out, ", ")
            else:
                put(out, cell_at(heads, s, 0))
            if is_null[s]:
                put_literal(out, '"predicted": null}\n')
                continue
            put_literal(out, '"predicted": [')
            for k in range(offsets[s], offsets[s + 1]):
                if k > offsets[s]:
                    put_literal(out, ", ")
                if are_entities:
                    put_literal(out, '{"start": ')
                    put_number(out, starts[k], 0)
                    put_literal(out, ', "end": ')
                    put_number(out, ends[k], 0)
                    put_literal(out, ', "label": ')
                elif texts is not None:
                    put_literal(out, '{"text": ')
                    put_string(out, cell_at(texts, k, 0))
                    put_literal(out, ', "label": ')
                if layers > 1:
                    put_literal(out, "[")
                for layer in range(layers):
                    if layer:
                        put_literal(out, ", ")
                    put_string(out, cell_at(names, labels[layer, k], 0))
                if layers > 1:
                    put_literal(out, "]")
                if are_entities:
                    put_literal(out, ', "text": ')
                    put_string(out, cell_at(texts, k, 0))
                    put_literal(out, ', "probability": ')
                    put_number(out, <int64_t>rint(<double>probabilities[k] * 10000), 4)
                if texts is not None:
                    put_literal(out, "}")
            put_literal(out, "]}\n")
    return out


def number_cells(const int64_t[::1] numbers, int decimals):
    """A cell for each number / 10^decimals. None may be negative."""
    cdef Cells cells = Cells(1)
    cdef Buffer digits = Buffer()
    cdef Py_ssize_t k
    with nogil:
        for k in range(numbers.shape[0]):
            digits.size = 0
            put_number(digits, numbers[k], decimals)
            add_cell(cells, Text(digits.data, digits.size))
            cells.tokens += 1
    return cells


cdef bint needs_guard(Text cell) noexcept nogil:
    """Whether a spreadsheet would take the cell for a formula, or a reader for a guarded cell."""
    cdef Py_ssize_t k = 0, points = 0
    while k < cell.length and cell.data[k] == b"'":
        k += 1
    if k + 1 >= cell.length or cell.data[k] not in b"=+-@\t\r":
        return False
    if cell.data[0] != b"-":
        return True
    for k in range(1, cell.length):  # a negative number is harmless
        points += cell.data[k] == b"."
        if points > 1 or not (b"0" <= cell.data[k] <= b"9" or cell.data[k] == b"."):
            return True
    return False


cdef int put_cell(Buffer out, Text cell, bint is_alone) except -1 nogil:
    """Returns 0 if the cell holds NUL or a lone surrogate, which no text file can."""
    cdef bint is_guarded = needs_guard(cell)
    cdef bint is_quoted = is_alone if cell.length == 0 else (
        cell.data[0] == b" " or cell.data[cell.length - 1] == b" "
        or (cell.length > 1 and cell.data[0] == b"0" and cell.data[1] != b"."))
    cdef Py_ssize_t k
    cdef uint8_t byte
    for k in range(cell.length):
        byte = cell.data[k]
        if byte == 0 or (byte == 0xED and <uint8_t>cell.data[k + 1] >= 0xA0):
            return 0
        is_quoted |= byte in b'",;\t\r\n'
    cdef char* to = out.reserve(2 * cell.length + 3)
    to[0] = b'"'
    to += is_quoted
    to[0] = b"'"
    to += is_guarded
    for k in range(cell.length):
        to[0] = to[1] = cell.data[k]
        to += 1 + (cell.data[k] == b'"')
    to[0] = b'"'
    out.size = to + is_quoted - out.data
    return 1


def format_table(list columns, char separator):
    """CSV or TSV, from Cells of one column each. An apostrophe keeps a formula as text.

    An InputError has the cell that cannot be written.
    """
    cdef Buffer out = Buffer()
    cdef Cells column
    cdef Py_ssize_t row, rows = columns[0].tokens
    assert all([column.tokens == rows for column in columns])
    for row in range(rows):
        for column in columns:
            if not put_cell(out, cell_at(column, row, 0), len(columns) == 1):
                raise InputError(to_str(cell_at(column, row, 0)), row, None)
            put(out, Text(&separator, 1))
        out.size -= 1
        put_literal(out, "\r\n")
    return out
