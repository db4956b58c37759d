"""What each template function makes of a cell."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport strlen

from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.features.regex cimport search
from _crfc.hashing cimport digest, to_key
from _crfc.table cimport probe
from _crfc.text.cells cimport Cells, Text, cell_at, copy_text
from _crfc.text.characters cimport (
    DIGIT,
    HAN,
    HAN_NUMERAL,
    PUNCTUATION,
    SPACE,
    SYMBOL,
    Character,
    character,
    is_attached,
    next_code,
)

cdef const char* SHAPES = b"XxLdHNhkL"  # by Kind, for letters and digits
# Wapiti's cells before and after a sequence, four bytes each. The outermost repeat.
cdef const char* MARKERS = b"_x-#_x-4_x-3_x-2_x-1_x+1_x+2_x+3_x+4_x+#"
WAPITI_MARKERS = [MARKERS[k:k + 4].decode() for k in range(0, 40, 4)]


cdef inline Text word(const char* text) noexcept nogil:
    return Text(text, strlen(text))


cdef inline Text truth(bint value) noexcept nogil:
    return Text("true", 4) if value else Text("false", 5)


cdef int rewrite(Function function, Text text, Buffer out) except -1 nogil:
    """Append the result of a function that goes character by character."""
    cdef const char* at = text.data
    cdef const Character* found
    cdef Text piece
    cdef char last_shape = 0
    cdef char* lowered
    cdef Py_ssize_t k
    if function == ASCII_LOWER:
        lowered = out.extend(text.length)
        for k in range(text.length):
            lowered[k] = at[k] + 32 * (b"A" <= at[k] <= b"Z")
        return 0
    while at < text.data + text.length:
        piece.data = at
        found = character(next_code(&at))
        piece.length = at - piece.data
        if function == LOWER and found.lower.data:
            piece = found.lower
        elif function == NORM and found.normal.data:
            piece = found.normal
        elif function == DIGITS and found.kind == DIGIT:
            piece = Text("0", 1)
        elif function == NOSPACE and found.kind == SPACE:
            continue
        elif function == SHAPE:
            if is_attached(found.kind):
                continue
            if found.kind < PUNCTUATION:
                piece = Text(SHAPES + <int>found.kind, 1)
                if piece.data[0] == last_shape:
                    continue
            last_shape = piece.data[0]
        copy_text(grow(out, piece.length), piece)
    return 0


cdef const char* class_of(Text text) except NULL nogil:
    cdef const char* at = text.data
    cdef const char* result = NULL
    cdef const char* name
    cdef const Character* found
    while at < text.data + text.length:
        found = character(next_code(&at))
        if is_attached(found.kind):
            continue
        name = "letter"
        if found.kind == DIGIT:
            name = "digit"
        elif found.kind == HAN or found.kind == HAN_NUMERAL:
            name = "han"
        elif found.kind == PUNCTUATION or found.kind == SYMBOL:
            name = "punctuation"
        elif found.kind == SPACE:
            name = "space"
        if result and result[0] != name[0]:
            return "mixed"
        result = name
    return result if result else <const char*>"none"


cdef Text affix(Text text, Py_ssize_t characters, bint from_end) noexcept nogil:
    cdef Py_ssize_t size = 0
    cdef const char* at = text.data
    while characters and size < text.length:
        if from_end:
            size += 1
            characters -= text.data[text.length - size] & 0xC0 != 0x80
        else:
            next_code(&at)
            size, characters = at - text.data, characters - 1
    return Text(text.data + text.length - size, size) if from_end else Text(text.data, size)


cdef Text cell_of(Cells cells, const int64_t* sequence, Py_ssize_t number,
                  Py_ssize_t column) noexcept nogil:
    cdef int64_t token = sequence[1] + number if number < 0 else sequence[0] + number - 1
    if token < sequence[0]:
        return Text(MARKERS + 4 * max(5 + token - sequence[0], 0), 4)
    if token >= sequence[1]:
        return Text(MARKERS + 4 * min(5 + token - sequence[1], 9), 4)
    return cell_at(cells, token, column)


@cython.final
@cython.no_gc
cdef class Scratch:
    def __cinit__(self):
        self.even, self.odd, self.regex = new_buffer(), new_buffer(), new_buffer()


cdef int apply(Calls calls, Cells cells, const int64_t* sequence, int64_t token, Scratch scratch,
               Text* result) except -1 nogil:
    """Change `result`, which comes from a token among sequence[0] to sequence[1]."""
    cdef Text found, text = result[0]
    cdef const Call* call
    cdef bint is_even = False
    cdef Py_ssize_t k
    for k in range(calls.count):
        call = calls.first + k
        if call.function <= SHAPE:
            is_even = not is_even
            if is_even:
                rewrite_into(call.function, &text, scratch.even)
            else:
                rewrite_into(call.function, &text, scratch.odd)
        elif call.function == PREFIX or call.function == SUFFIX:
            text = affix(text, call.number, call.function == SUFFIX)
        elif call.function == CLASS:
            text = word(class_of(text))
        elif call.function == IN:
            text = truth(probe(call.members, to_key(digest(text.data, text.length).value)).id >= 0)
        elif call.function == TEST:
            text = truth(search(call.regex, text, scratch.regex, &found))
        elif call.function == MATCH:
            search(call.regex, text, scratch.regex, &text)
        elif call.function == AT:
            text = cell_of(cells, sequence, call.number, calls.column)
        elif call.function == AFTERPUNCT:
            text = truth(token > sequence[0]
                         and class_of(cell_at(cells, token - 1, calls.column))[0] == b"p")
        else:
            text = truth(token == (sequence[0] if call.function == FIRST else sequence[1] - 1))
    result[0] = text
    return 0


cdef inline int rewrite_into(Function function, Text* text, Buffer out) except -1 nogil:
    out.size = 0
    rewrite(function, text[0], out)
    text[0] = Text(out.data, out.size)
    return 0
