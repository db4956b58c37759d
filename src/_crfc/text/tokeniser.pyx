"""Raw text to tokens, with their places in it."""

from libc.stdint cimport int64_t

from _crfc.buffer cimport Buffer, new_buffer
from _crfc.text.cells cimport Cells, Text, add_cell, cell_at
from _crfc.text.characters cimport (
    DIGIT,
    INVISIBLE,
    SPACE,
    SYMBOL,
    Kind,
    character,
    is_attached,
    next_code,
)


cdef inline int add_token(Cells tokens, Buffer places, const char* start, const char* end,
                          int64_t first, int64_t last) except -1 nogil:
    cdef int64_t* place = <int64_t*>places.extend(2 * sizeof(int64_t))
    place[0], place[1] = first, last
    tokens.tokens += 1
    return add_cell(tokens, Text(start, end - start))


cdef int split_words(Text text, Kind last_joining, Cells tokens,
                     Buffer places) except -1 nogil:
    """A run of the kinds up to `last_joining` is a token, as is any other but a space."""
    cdef const char* at = text.data
    cdef const char* start = NULL
    cdef const char* end = NULL
    cdef const char* here
    cdef int64_t first = 0, last = 0, position = 0
    cdef bint in_word = False
    cdef Kind kind
    while at < text.data + text.length:
        here = at
        kind = character(next_code(&at)).kind
        position += 1
        if kind == INVISIBLE:  # part of a token only if more of the token follows
            continue
        if not (start and (is_attached(kind) or (in_word and kind <= last_joining))):
            if start:
                add_token(tokens, places, start, end, first, last)
            start, first, in_word = here, position - 1, kind <= last_joining
            if kind == SPACE:
                start = NULL
        end, last = at, position
    if start:
        add_token(tokens, places, start, end, first, last)
    return 0


def split(Cells texts not None, str tokeniser):
    """Each cell becomes a sequence. Also returns int64 (start, end) code points for each word.

    With "characters" every code point is a token, and its place is its position.
    """
    cdef bint words = tokeniser != "characters"
    cdef Kind last_joining = SYMBOL if tokeniser == "spaces" else DIGIT
    cdef Cells tokens = Cells(1)
    cdef Buffer places = new_buffer()
    cdef const char* at
    cdef const char* start
    cdef Py_ssize_t k
    cdef Text text
    with nogil:
        for k in range(texts.tokens):
            text = cell_at(texts, k, 0)
            at = text.data
            if words:
                split_words(text, last_joining, tokens, places)
            while not words and at < text.data + text.length:
                start = at
                next_code(&at)
                add_cell(tokens, Text(start, at - start))
                tokens.tokens += 1
            tokens.end_sequence()
    return tokens, places
