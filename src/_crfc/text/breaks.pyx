"""The white space of raw text at which one linear chain ends and the next begins."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.text.cells cimport Cells, Text, cell_at
from _crfc.text.characters cimport HAN, SPACE, UNSPACED, Kind, character, next_code


cdef enum:  # each counts as the weaker ones too
    AT_SPACE = 1
    AT_LINE = 2
    AT_PARAGRAPH = 3

BREAKS = {"space": AT_SPACE, "line": AT_LINE, "paragraph": AT_PARAGRAPH}


cdef inline bint is_line_break(uint32_t code) noexcept nogil:
    return 10 <= code <= 13 or code == 0x85 or code | 1 == 0x2029


cdef bint has_line_break(const uint8_t* text, Py_ssize_t size) noexcept nogil:
    """Without a branch, so that the compiler uses vectors. It reads two bytes past the end."""
    cdef Py_ssize_t k
    cdef uint8_t found = 0
    for k in range(size):
        found |= ((<uint8_t>(text[k] - 10) < 4) | ((text[k] == 0xC2) & (text[k + 1] == 0x85))
                  | ((text[k] == 0xE2) & (text[k + 1] == 0x80) & ((text[k + 2] | 1) == 0xA9)))
    return found


cdef inline int end_chain(Buffer chains, Buffer gaps, int64_t token, bint is_gap) except -1 nogil:
    if token > (<int64_t*>chains.data)[gaps.size]:
        (<int64_t*>grow(chains, sizeof(int64_t)))[0] = token
        grow(gaps, 1)[0] = is_gap
    return 0


def find_chains(Cells texts not None, Buffer offsets not None, Buffer places, int weakest):
    """The `chains` and `gaps` of a Batch, cut at breaks of at least this strength. None if none.

    Text s has the tokens offsets[s] to offsets[s + 1], and `places` has the (start, end) of each.
    Without `places` each character is a token, and a break is a chain of its own.
    """
    if weakest > AT_SPACE and not has_line_break(<uint8_t*>texts.text.data, texts.text.size):
        return None
    cdef Buffer chains = new_buffer(), gaps = new_buffer()
    cdef const int64_t* firsts = <int64_t*>offsets.data
    cdef const char* at
    cdef Py_ssize_t s, token, position, lines
    cdef uint32_t code, previous
    cdef int strength
    cdef bint is_cut = False
    cdef Text text
    (<int64_t*>grow(chains, sizeof(int64_t)))[0] = 0
    with nogil:
        for s in range(texts.tokens):
            text = cell_at(texts, s, 0)
            at, token, position, lines, code = text.data, firsts[s], -1, 0, 0
            while at < text.data + text.length:
                previous, position = code, position + 1
                code = next_code(&at)
                if character(code).kind != SPACE:
                    lines = 0
                    continue
                strength = AT_SPACE
                if is_line_break(code):
                    lines += (previous != 13 or code != 10) + (code == 0x2029)
                    strength = AT_LINE if lines == 1 else AT_PARAGRAPH
                if strength < weakest:
                    continue
                if places is None:
                    end_chain(chains, gaps, firsts[s] + position, False)
                    end_chain(chains, gaps, firsts[s] + position + 1, True)
                    is_cut = True
                    continue
                while token < firsts[s + 1] and (<int64_t*>places.data)[2 * token] < position:
                    token += 1
                end_chain(chains, gaps, token, False)
                is_cut |= firsts[s] < token < firsts[s + 1]
            end_chain(chains, gaps, firsts[s + 1], False)
    return (chains, gaps) if is_cut else None


cdef int count_parts(Text token, bint by_characters) except -1 nogil:
    """A token's words between spaces; with `by_characters`, each of an unspaced script is one."""
    cdef const char* at = token.data
    cdef int parts = 0
    cdef bint in_word = False, stands_alone
    cdef Kind kind
    while at < token.data + token.length and parts < 3:
        kind = character(next_code(&at)).kind
        stands_alone = by_characters and HAN <= kind <= UNSPACED
        parts += stands_alone or (kind != SPACE and not in_word)
        in_word = kind != SPACE and not stands_alone
    return parts


def count_phrases(Cells cells not None, bint by_characters):
    """How many tokens have several parts, as a text has and a word or a character has not."""
    cdef Py_ssize_t token, count = 0
    with nogil:
        for token in range(cells.tokens):
            count += count_parts(cell_at(cells, token, 0), by_characters) > 1
    return count


def first_list_of_texts(Cells cells not None, bint by_characters):
    """The first sequence that is mostly such tokens, or -1. Two words alone may be a name."""
    cdef const int64_t* offsets = <int64_t*>cells.offsets.data
    cdef Py_ssize_t s, token, length, others
    cdef int parts = 0
    for s in range(cells.sequences):
        length, others = offsets[s + 1] - offsets[s], 0
        for token in range(offsets[s], offsets[s + 1]):
            parts = count_parts(cell_at(cells, token, 0), by_characters)
            others += parts < 2
            if 2 * others > length or others > 3:
                break
        else:
            if length > 1 or (length and parts > 2 - by_characters):
                return s
    return -1
