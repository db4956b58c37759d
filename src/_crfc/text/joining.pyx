"""Joins the pieces that the `words` tokeniser made, by rules that were learnt from tokens.

A rule is a string, and the table holds its key. In a rule, a run of letters or digits is written as
LETTER or DIGIT, by its character next to the punctuation. crfc/features/joining.py learns them.
"""

from libc.stdint cimport int64_t, uint64_t

from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.hashing cimport concatenate, digest, to_key
from _crfc.table cimport Slots, Table, probe
from _crfc.text.cells cimport Cells, Text, add_cell
from _crfc.text.characters cimport DIGIT as DIGIT_KIND
from _crfc.text.characters cimport PUNCTUATION, character, next_code

cdef enum:
    LONGEST_EXCEPTION = 8  # pieces

# No piece starts with a control character. An EXCEPTION is a token that the other rules would cut,
# and a CLITIC one that they would leave on its word.
LETTER, DIGIT, EXCEPTION, CLITIC = "\1", "\2", "\3", "\4"


# Pieces `first` to `last`, which have no space between them, and so lie side by side in `text`.
cdef struct Chunk:
    const char* text
    const int64_t* bounds
    Py_ssize_t first
    Py_ssize_t last
    Slots rules


cdef inline Text pieces(Chunk* chunk, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    return Text(chunk.text + chunk.bounds[first], chunk.bounds[last] - chunk.bounds[first])


cdef inline Text last_character(Text text) noexcept nogil:
    cdef Py_ssize_t size = 1
    while text.data[text.length - size] & 0xC0 == 0x80:
        size += 1
    return Text(text.data + text.length - size, size)


cdef inline int first_kind(Text text) except -1 nogil:
    return character(next_code(&text.data)).kind


cdef inline bint has_rule(Chunk* chunk, Text a, Text b, Text c) noexcept nogil:
    cdef uint64_t value = concatenate(digest(a.data, a.length).value, digest(b.data, b.length))
    return probe(chunk.rules, to_key(concatenate(value, digest(c.data, c.length)))).id >= 0


cdef int class_of(Chunk* chunk, Py_ssize_t k, bint is_before) except -1 nogil:
    """The byte of LETTER or DIGIT for piece k; 0 if it is neither, or lies outside the chunk."""
    if not chunk.first <= k < chunk.last or first_kind(pieces(chunk, k, k + 1)) > DIGIT_KIND:
        return 0
    cdef Text piece = pieces(chunk, k, k + 1)
    return 1 + (first_kind(last_character(piece) if is_before else piece) == DIGIT_KIND)


cdef bint joins(Chunk* chunk, Py_ssize_t k) except -1 nogil:
    """Whether piece k belongs with the one before it."""
    cdef Text before = pieces(chunk, k - 1, k), after = pieces(chunk, k, k + 1)
    cdef bint follows_mark = first_kind(before) >= PUNCTUATION
    cdef bint is_mark = first_kind(after) >= PUNCTUATION
    if follows_mark == is_mark:
        return is_mark and has_rule(chunk, before, after, Text("", 0))
    k -= follows_mark
    cdef char left = class_of(chunk, k - 1, True), right = class_of(chunk, k + 1, False)
    return (right if follows_mark else left) != 0 and has_rule(
        chunk, Text(&left, left > 0), pieces(chunk, k, k + 1), Text(&right, right > 0))


cdef Py_ssize_t token_end(Chunk* chunk, Py_ssize_t first) except -1 nogil:
    """The piece after the token that starts at `first`."""
    cdef Py_ssize_t k, end = first + 1
    while end < chunk.last and joins(chunk, end):
        end += 1
    for k in range(min(first + LONGEST_EXCEPTION, chunk.last), end, -1):
        if has_rule(chunk, Text("\3", 1), pieces(chunk, first, k), Text("", 0)):
            return k
    return end


cdef Py_ssize_t clitic_cut(Chunk* chunk, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """The bytes of the token before it is cut as l'|homme, John|'s or do|n't; else 0."""
    cdef Text mark = Text("\4", 1), head, tail
    if last - first < 3:
        return 0
    head, tail = pieces(chunk, first, last - 2), pieces(chunk, last - 2, last)
    if has_rule(chunk, mark, tail, Text("", 0)):
        return head.length
    if has_rule(chunk, mark, last_character(head), tail):
        return head.length - last_character(head).length
    head = pieces(chunk, first, first + 2)
    return head.length if has_rule(chunk, mark, head, Text("", 0)) else 0


cdef int add_token(Cells tokens, Buffer places, Text text, int64_t start,
                   int64_t end) except -1 nogil:
    cdef int64_t* place = <int64_t*>grow(places, 2 * sizeof(int64_t))
    place[0], place[1] = start, end
    tokens.tokens += 1
    return add_cell(tokens, text)


def join(Cells cells not None, Buffer old_places not None, Table rules not None):
    """Tokens and their places, from those of the pieces."""
    cdef Cells tokens = Cells(1)
    cdef Buffer places = new_buffer()
    cdef const int64_t* offsets = <int64_t*>cells.offsets.data
    cdef const int64_t* old = <int64_t*>old_places.data
    cdef Chunk chunk = Chunk(cells.text.data, <int64_t*>cells.bounds.data, 0, 0, rules.slots)
    cdef Py_ssize_t s, k, end, cut, start, first = 0
    cdef Text text
    with nogil:
        for s in range(cells.sequences):
            while first < offsets[s + 1]:
                if first == chunk.last:
                    chunk.first, chunk.last = first, first + 1
                    while (chunk.last < offsets[s + 1]
                           and old[2 * chunk.last] == old[2 * chunk.last - 1]):
                        chunk.last += 1
                end = token_end(&chunk, first)
                text, start = pieces(&chunk, first, end), old[2 * first]
                cut = clitic_cut(&chunk, first, end)
                if cut:
                    for k in range(cut):
                        start += text.data[k] & 0xC0 != 0x80
                    add_token(tokens, places, Text(text.data, cut), old[2 * first], start)
                add_token(tokens, places, Text(text.data + cut, text.length - cut), start,
                          old[2 * end - 1])
                first = end
            tokens.end_sequence()
    return tokens, places
