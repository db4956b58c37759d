"""Wapiti's small regular expressions, on code points or, as in Wapiti, on bytes.

They have ^ and $, ".", a greedy "?", a "*" that takes as little as it can, and the classes
\\a letter, \\d digit, \\l lower, \\u upper, \\p punctuation, \\s space and \\w letter or digit.
A capital negates a class, and a backslash makes any other character literal.
"""

cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memset

from _crfc.buffer cimport Buffer
from _crfc.text.cells cimport Text
from _crfc.text.characters cimport (
    DIGIT,
    INVISIBLE,
    LOWER,
    PUNCTUATION,
    SPACE,
    SYMBOL,
    UPPER,
    Kind,
    character,
    is_letter,
    next_code,
)

cdef enum:
    MAX_ITEMS = 200


@cython.final
cdef class Regex:
    def __init__(self, str pattern, bint is_bytewise=False):
        cdef Item* item = NULL
        if is_bytewise:
            pattern = pattern.encode("utf-8", "surrogatepass").decode("latin-1")
        self.program.is_bytewise = is_bytewise
        self.memory = Buffer()
        self.program.items = <Item*>self.memory.reserve(len(pattern) * sizeof(Item))
        self.program.at_start = pattern.startswith("^")
        characters = list(reversed(pattern[self.program.at_start:]))
        while characters:
            char = characters.pop()
            if char == "$" and not characters:
                self.program.at_end = True
            elif char in "?*":
                if item == NULL or item.repeat:
                    raise ValueError(f"{char} has nothing to repeat")
                item.repeat = ord(char)
            else:
                item = <Item*>self.memory.extend(sizeof(Item))
                item.kind, item.repeat = ord(".") if char == "." else 0, 0
                if char == "\\" and characters:
                    char = characters.pop()
                    item.kind = ord(char) if char in "adlupswADLUPSW" else 0
                item.code = ord(char)
                self.program.count += 1
        if self.program.count > MAX_ITEMS:
            raise ValueError(f"a regular expression has at most {MAX_ITEMS} items")


cdef inline uint32_t next_unit(const Program* program, const char** at) noexcept nogil:
    if not program.is_bytewise:
        return next_code(at)
    at[0] += 1
    return <unsigned char>(at[0] - 1)[0]


cdef int accepts(const Program* program, Item item, uint32_t code) except -1 nogil:
    if item.kind == 0 or item.kind == b".":
        return item.kind != 0 or code == <uint32_t>item.code
    cdef Kind kind = character(code).kind
    if program.is_bytewise and (code > 0x7F or 0x1C <= code <= 0x1F):  # in no class of C's
        kind = INVISIBLE
    cdef char name = item.kind | 0x20
    cdef bint member = (
        (name in b"aw" and is_letter(kind)) or (name in b"dw" and kind == DIGIT)
        or (name == b"l" and kind == LOWER) or (name == b"u" and kind == UPPER)
        or (name == b"p" and kind in (PUNCTUATION, SYMBOL)) or (name == b"s" and kind == SPACE))
    return member == (name == item.kind)


cdef Py_ssize_t match(const Program* program, Py_ssize_t index, Text text, Py_ssize_t at,
                      char* tried) except -2 nogil:
    """Where a match of the items from `index` on ends, or -1.

    A state that failed once would fail again, so `tried` keeps the time linear in the text.
    """
    cdef const char* after
    cdef Py_ssize_t end
    cdef Item item
    while index < program.count:
        if tried[at * program.count + index]:
            return -1
        tried[at * program.count + index] = True
        item, after = program.items[index], text.data + at
        if item.repeat == b"*":
            end = match(program, index + 1, text, at, tried)
            if end >= 0:
                return end
        if at < text.length and accepts(program, item, next_unit(program, &after)):
            if item.repeat != b"?":
                index, at = index + (item.repeat == 0), after - text.data
                continue
            end = match(program, index + 1, text, after - text.data, tried)
            if end >= 0:
                return end
        if item.repeat != b"?":
            return -1
        index += 1
    return -1 if program.at_end and at < text.length else at


cdef int search(const Program* program, Text text, Buffer scratch, Text* found) except -1 nogil:
    """Whether the text has a match. `found` is the leftmost, or empty."""
    cdef char* tried = scratch.reserve((text.length + 1) * program.count)
    cdef const char* start = text.data
    cdef Py_ssize_t end
    memset(tried, 0, (text.length + 1) * program.count)
    while True:
        end = match(program, 0, text, start - text.data, tried)
        if end >= 0 or program.at_start or start == text.data + text.length:
            found[0] = Text(start, text.data + end - start if end >= 0 else 0)
            return end >= 0
        next_unit(program, &start)
