"""Finds long numbers, and writes their digits as zeros."""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memchr, memset

from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.text.cells cimport Cells, Text, add_cell, cell_at, copy_text
from _crfc.text.characters cimport DIGIT, SPACE, Character, character, is_attached, next_code

cdef enum:
    LONG = 6  # digits
    WIDEST_SEPARATOR = 3  # characters, as in "555 - 0100"


cdef inline bint is_separator(uint32_t code, const Character* found) noexcept nogil:
    if found.normal.length == 1:  # a full-width form
        code = found.normal.data[0]
    return found.kind == SPACE or 0x2010 <= code <= 0x2015 or (
        code < 0x80 and <char>code in b"-./()")


cdef bint flag_column(Cells cells, Py_ssize_t column, bint across_tokens,
                      uint8_t* flags) except -1 nogil:
    """Flag the tokens that hold digits of a long number, and return whether there are any."""
    cdef const int64_t* offsets = <int64_t*>cells.offsets.data
    cdef Py_ssize_t s, token, digits, separators = 0, first = 0
    cdef const Character* found
    cdef const char* at
    cdef uint32_t code
    cdef bint has_any = False
    cdef Text cell
    for s in range(cells.sequences):
        digits = 0
        for token in range(offsets[s], offsets[s + 1]):
            cell = cell_at(cells, token, column)
            at, digits = cell.data, digits * across_tokens
            while at < cell.data + cell.length:
                code = next_code(&at)
                if 0x3A <= code < 0x80 or 0x3400 <= code < 0xA000:  # most text, without a look-up
                    digits = 0
                    continue
                found = character(code)
                if found.kind == DIGIT:
                    first = first if digits else token
                    digits, separators = digits + 1, 0
                    if digits >= LONG:
                        memset(flags + first, 1, token + 1 - first)
                        first, has_any = token, True
                elif digits and not is_attached(found.kind):
                    separators += 1
                    digits *= separators <= WIDEST_SEPARATOR and is_separator(code, found)
    return has_any


cdef int add_zeroed(Cells cells, Text cell, Buffer scratch) except -1 nogil:
    cdef const char* at = cell.data
    cdef Text piece
    scratch.size = 0
    while at < cell.data + cell.length:
        piece.data = at
        if character(next_code(&at)).kind == DIGIT:
            piece = Text("0", 1)
        else:
            piece.length = at - piece.data
        copy_text(grow(scratch, piece.length), piece)
    return add_cell(cells, Text(scratch.data, scratch.size))


cdef int copy_cells(Cells target, Cells source, Py_ssize_t first,
                    Py_ssize_t count) except -1 nogil:
    """Append consecutive cells at once. The source's tokens must not share theirs."""
    cdef const int64_t* bounds = <int64_t*>source.bounds.data + first
    cdef int64_t* ends = <int64_t*>target.bounds.extend(count * sizeof(int64_t))
    cdef int64_t shift = target.text.size - bounds[0]
    cdef Py_ssize_t k
    for k in range(count):
        ends[k] = bounds[k + 1] + shift
    return target.text.append(source.text.data + bounds[0], bounds[count] - bounds[0])


def zero_long_numbers(Cells cells not None, tuple columns not None, bint across_tokens):
    """The cells, with zeros for the digits of each token of a long number in these columns.

    A number in column 0 may run on `across_tokens`, and the other columns of its tokens may repeat
    it.
    """
    cdef Buffer flags = new_buffer(), scratch = new_buffer()
    cdef Py_ssize_t s, token, c, length, size = cells.tokens
    cdef bint is_kept, has_any = False
    cdef uint8_t* flag = <uint8_t*>flags.extend(cells.columns * size + cells.columns)
    cdef uint8_t* is_chosen = flag + cells.columns * size
    memset(flag, 0, flags.size)
    for c in columns:
        if 0 <= c < cells.columns:
            with nogil:
                is_chosen[c] = True
                has_any |= flag_column(cells, c, across_tokens and c == 0, flag + c * size)
    if not has_any:
        return cells
    cdef Cells zeroed = Cells(cells.columns)
    cdef const int64_t* offsets = <int64_t*>cells.offsets.data
    with nogil:
        for s in range(cells.sequences):
            token, length = offsets[s], offsets[s + 1] - offsets[s]
            is_kept = cells.numbers is None
            for c in range(cells.columns):
                is_kept &= memchr(flag + c * size + token, 1, length) == NULL
            if is_kept:
                copy_cells(zeroed, cells, token * cells.columns, length * cells.columns)
            for token in range(offsets[s], offsets[s if is_kept else s + 1]):
                for c in range(cells.columns):
                    if is_chosen[c] and (flag[token] or flag[c * size + token]):
                        add_zeroed(zeroed, cell_at(cells, token, c), scratch)
                    else:
                        add_cell(zeroed, cell_at(cells, token, c))
            zeroed.tokens = offsets[s + 1]
            zeroed.end_sequence()
    return zeroed
