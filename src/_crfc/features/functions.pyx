"""Template functions. They make new columns, which templates then read like any others."""

cimport cython
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport strlen

from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.features.regex cimport Program, Regex, search
from _crfc.hashing cimport Digest, digest, scramble_padded, to_key
from _crfc.table cimport Slots, Table, probe
from _crfc.text.cells cimport Cells, Text, add_shared, cell_at, copy_text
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


cpdef enum Function:
    LOWER
    NORM
    DIGITS
    NOSPACE
    ASCII_LOWER  # on any bytes
    SHAPE
    PREFIX
    SUFFIX
    CLASS
    IN
    TEST
    MATCH
    FIRST  # this and the rest depend on the token's position
    LAST
    AFTERPUNCT
    AT  # the cell of token N, from 1, or from -1 at the end


cdef enum:
    MEMO_BITS = 14
    MEMO_BYTES = 1 << 20  # beyond which it is not kept for the next call


cdef struct Call:
    Function function
    Py_ssize_t number
    Slots members
    const Program* regex


cdef struct Source:
    Py_ssize_t column
    Py_ssize_t parent  # an earlier source that makes its first calls, or -1
    const Call* calls  # the others
    Py_ssize_t count
    bint is_positional
    Py_ssize_t rank  # among the adjacent sources of its column that are not positional


cdef struct Remembered:
    uint64_t key
    int64_t first  # the number of its first derived cell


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
cdef class Memo:
    """What was derived from the cells that were met lately. One call at a time uses it."""

    cdef Remembered slots[1 << MEMO_BITS]
    cdef Buffer text, bounds, digests  # as in Cells
    cdef Buffer even, odd, regex  # functions write to the first two in turn, reading the other

    def __cinit__(self, Cells empty not None):
        self.text, self.bounds, self.digests = empty.text, empty.bounds, empty.digests
        self.even, self.odd, self.regex = new_buffer(), new_buffer(), new_buffer()


@cython.final
@cython.no_gc
cdef class Lease:
    """Makes a memo idle again when nothing reads its cells any longer."""

    cdef Memo memo
    cdef list idle

    def __dealloc__(self):
        if self.memo is not None and self.memo.text.size + self.memo.digests.size < MEMO_BYTES:
            self.idle.append(self.memo)


cdef int64_t evaluate(const Source* source, Cells cells, const int64_t* sequence, int64_t token,
                      Memo memo, Cells derived) except -1 nogil:
    """Add a token's cell for this source to `derived`, and return its number."""
    cdef Text found, text = cell_at(cells, token, source.column)
    cdef const Call* call
    cdef bint is_even = False
    cdef Py_ssize_t k
    if source.parent >= 0:  # the result may be a part of that cell, which must not move
        derived.text.reserve(cell_at(derived, token, source.parent).length)
        text = cell_at(derived, token, source.parent)
    for k in range(source.count):
        call = source.calls + k
        if call.function <= SHAPE:
            is_even = not is_even
            if is_even:
                rewrite_into(call.function, &text, memo.even)
            else:
                rewrite_into(call.function, &text, memo.odd)
        elif call.function == PREFIX or call.function == SUFFIX:
            text = affix(text, call.number, call.function == SUFFIX)
        elif call.function == CLASS:
            text = word(class_of(text))
        elif call.function == IN:
            text = truth(probe(call.members, to_key(digest(text.data, text.length).value)).id >= 0)
        elif call.function == TEST:
            text = truth(search(call.regex, text, memo.regex, &found))
        elif call.function == MATCH:
            search(call.regex, text, memo.regex, &text)
        elif call.function == AT:
            text = cell_of(cells, sequence, call.number, source.column)
        elif call.function == AFTERPUNCT:
            text = truth(token > sequence[0]
                         and class_of(cell_at(cells, token - 1, source.column))[0] == b"p")
        else:
            text = truth(token == (sequence[0] if call.function == FIRST else sequence[1] - 1))
    return add_shared(derived, text)


cdef inline int rewrite_into(Function function, Text* text, Buffer out) except -1 nogil:
    out.size = 0
    rewrite(function, text[0], out)
    text[0] = Text(out.data, out.size)
    return 0


@cython.final
cdef class Deriver:
    """Each source is (column, parent, calls), and each call (function, int, Table, Regex or None).

    Sources that read the same column should be adjacent.
    """

    cdef Buffer memory
    cdef object owned
    cdef list idle  # Memos
    cdef Source* sources
    cdef Py_ssize_t count

    def __init__(self, list sources):
        cdef Py_ssize_t k, parent, rank = 0
        cdef Call* call
        self.owned, self.count, self.memory, self.idle = sources, len(sources), new_buffer(), []
        self.memory.reserve(self.count * sizeof(Source)
                            + sum([len(calls) for _, _, calls in sources]) * sizeof(Call))
        self.sources = <Source*>self.memory.extend(self.count * sizeof(Source))
        for k, (column, parent, calls) in enumerate(sources):
            rank = rank if k and column == self.sources[k - 1].column else 0
            self.sources[k] = Source(column, parent, <Call*>self.memory.reserve(0), len(calls),
                                     parent >= 0 and self.sources[parent].is_positional, rank)
            for function, argument in calls:
                call = <Call*>self.memory.extend(sizeof(Call))
                call.function = function
                self.sources[k].is_positional |= call.function >= FIRST
                if isinstance(argument, Table):
                    call.members = (<Table>argument).slots
                elif isinstance(argument, Regex):
                    call.regex = &(<Regex>argument).program
                elif argument is not None:
                    call.number = argument
            rank += not self.sources[k].is_positional

    def derive(self, Cells cells not None):
        """A column for each source."""
        cdef Cells derived = Cells(self.count)
        cdef Memo memo
        cdef Py_ssize_t last, first = 0
        derived.share(cells.offsets)
        try:
            memo = self.idle.pop()
        except IndexError:
            memo = Memo(derived)
        derived.text, derived.bounds, derived.digests = memo.text, memo.bounds, memo.digests
        with nogil:
            for last in range(1, self.count + 1):
                if last == self.count or self.sources[last].column != self.sources[first].column:
                    self.derive_from_column(first, last, cells, memo, derived)
                    first = last
        cdef Lease lease = Lease.__new__(Lease)
        lease.memo, lease.idle, derived.lease = memo, self.idle, lease
        return derived

    cdef int derive_from_column(self, Py_ssize_t first, Py_ssize_t last, Cells cells, Memo memo,
                                Cells derived) except -1 nogil:
        cdef const int64_t* sequence = <int64_t*>cells.offsets.data
        cdef int64_t* numbers = <int64_t*>derived.numbers.data
        cdef const Source* sources = self.sources
        cdef Py_ssize_t token, k, column = sources[first].column
        cdef Remembered* slot
        cdef uint64_t key
        cdef Text text
        for token in range(cells.tokens):
            while sequence[1] <= token:
                sequence += 1
            text = cell_at(cells, token, column)
            key = scramble_padded(text.data, text.length, <uint64_t>first << 48)
            slot = &memo.slots[key >> 64 - MEMO_BITS]
            if slot.key != key:
                slot[0] = Remembered(key, memo.digests.size // sizeof(Digest))
                for k in range(first, last):
                    if not sources[k].is_positional:
                        numbers[k] = evaluate(sources + k, cells, sequence, token, memo, derived)
            for k in range(first, last):
                numbers[k] = (evaluate(sources + k, cells, sequence, token, memo, derived)
                              if sources[k].is_positional else slot.first + sources[k].rank)
            numbers += self.count
        return 0
