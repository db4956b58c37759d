"""Runs the automaton of a regular expression, on code points or, as in Wapiti, on bytes.

Backtracking is quickest on ordinary tokens, so it goes first, with a small stack and a budget of
steps. If it exhausts either, Pike's method takes over, which gives the same match. So the time is
at most proportional to states times characters, and the memory depends on the states alone.
"""

cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from _crfc.buffer cimport Buffer, new_buffer
from _crfc.text.cells cimport Text
from _crfc.text.characters cimport (
    DIGIT,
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


cdef extern from "Python.h":
    bint is_decimal "Py_UNICODE_ISDECIMAL" (uint32_t code) noexcept nogil  # reads constant tables


cdef enum:
    IDEOGRAPHIC_ZERO = 0x3007  # a number to Unicode, though its Kind is that of a Han character
    NO_CHARACTER = 0x110000  # before and after the text
    MAX_CHOICES = 64  # that backtracking holds at once
    GAVE_UP = 2


cdef struct Choice:
    int32_t state
    uint32_t previous  # character
    const char* at


cdef struct Path:
    Py_ssize_t state
    const char* start  # of its match


@cython.final
cdef class Regex:
    """A state is (operation, yes, no, the number of a set), and a set (bounds, categories, whether
    it is negated). Every cycle of states must consume a character.

    Unless it is -1, `suffix_length` says that a match lies in the last so many characters.
    """

    def __init__(self, states, int entry, sets, Py_ssize_t suffix_length, bint is_bytewise):
        cdef CharacterSet* members
        cdef State* state
        cdef uint32_t code
        self.states, self.sets, self.bounds = new_buffer(), new_buffer(), new_buffer()
        self.sets.reserve(len(sets) * sizeof(CharacterSet))
        self.bounds.reserve(sum([len(bounds) for bounds, _, _ in sets]) * sizeof(uint32_t))
        for bounds, categories, is_negated in sets:
            members = <CharacterSet*>self.sets.extend(sizeof(CharacterSet))
            members.bounds, members.count = <uint32_t*>self.bounds.reserve(0), len(bounds)
            members.categories, members.is_negated = categories, is_negated
            for code in bounds:
                self.bounds.append(&code, sizeof(code))
            members.ascii[0] = members.ascii[1] = 0
            for code in range(128):
                members.ascii[code >> 6] |= <uint64_t>look_up(members, code) << (code & 63)
        for operation, yes, no, number in states:
            state = <State*>self.states.extend(sizeof(State))
            state[0] = State(operation, yes, no, <CharacterSet*>self.sets.data + <int>number)
        state = <State*>self.states.data
        is_anchored = entry < 0 or state[entry].operation == AT_START and state[entry].no < 0
        self.program = Program(state, len(states), entry, suffix_length, is_anchored, is_bytewise)


cdef int category_of(uint32_t code) except -1 nogil:
    cdef Kind kind = character(code).kind
    if kind == DIGIT or code == IDEOGRAPHIC_ZERO:
        return IS_DECIMAL if is_decimal(code) else IS_OTHER_NUMBER
    if is_letter(kind):
        return IS_UPPER if kind == UPPER else IS_LOWER if kind == LOWER else IS_CASELESS_LETTER
    if kind == PUNCTUATION or kind == SYMBOL:
        return IS_UNDERSCORE if code == b"_" else IS_OTHER_PUNCTUATION
    return IS_SPACE if kind == SPACE else IS_OTHER


cdef int look_up(const CharacterSet* members, uint32_t code) except -1 nogil:
    cdef int32_t middle, low = 0, high = members.count
    while low < high:
        middle = (low + high) >> 1
        if members.bounds[middle] <= code:
            low = middle + 1
        else:
            high = middle
    cdef bint is_listed = low & 1 or members.categories and members.categories & category_of(code)
    return (is_listed != 0) != members.is_negated


cdef inline int contains(const CharacterSet* members, uint32_t code) except -1 nogil:
    if code < 128:
        return members.ascii[code >> 6] >> (code & 63) & 1
    return code != NO_CHARACTER and look_up(members, code)


cdef inline int holds(const State* state, uint32_t previous, uint32_t code,
                      bint is_last) except -1 nogil:
    """Whether a state's condition is true between two characters."""
    if state.operation == AT_START:
        return previous == NO_CHARACTER
    if state.operation == AT_END:
        return code == NO_CHARACTER
    if state.operation == AT_END_OF_LAST_LINE:
        return code == NO_CHARACTER or code == b"\n" and is_last
    return contains(state.members, code if state.operation == NEXT_IN_SET else previous)


cdef inline uint32_t read(const Program* program, const char** at, const char* end) noexcept nogil:
    if at[0] == end:
        return NO_CHARACTER
    if not program.is_bytewise:
        return next_code(at)
    at[0] += 1
    return <unsigned char>(at[0] - 1)[0]


cdef inline const char* step_back(const Program* program, Text text,
                                  Py_ssize_t count) noexcept nogil:
    """Where the last `count` characters start, or NULL if there are fewer."""
    while count and text.length:
        text.length -= 1
        count -= program.is_bytewise or text.data[text.length] & 0xC0 != 0x80
    return <const char*>NULL if count else text.data + text.length


cdef int search(const Program* program, Text text, Buffer scratch, Text* found) except -1 nogil:
    """Whether the text has a match. `found` is the leftmost, or empty."""
    found[0] = Text(text.data, 0)
    cdef int result = backtrack(program, text, found)
    return advance_together(program, text, scratch, found) if result == GAVE_UP else result


cdef inline int backtrack(const Program* program, Text text, Text* found) except -1 nogil:
    cdef Choice choices[MAX_CHOICES]
    cdef const char* start = text.data
    cdef const char* end = text.data + text.length
    cdef const char* after
    cdef const State* state
    cdef Py_ssize_t depth = 0, budget = (text.length + 1) * program.count
    cdef int32_t number = program.entry
    cdef uint32_t code, previous = NO_CHARACTER
    if program.suffix_length >= 0 and text.length:
        # $ also matches before a last line feed, and one more character is the previous one.
        after = step_back(program, text, program.suffix_length + ((end - 1)[0] == b"\n") + 1)
        if after:
            start = after
            previous = read(program, &start, end)
    cdef const char* at = start
    while True:
        while number >= 0:
            state, budget = program.states + number, budget - 1
            if state.operation == SPLIT:
                if depth == MAX_CHOICES or budget < 0:
                    return GAVE_UP
                choices[depth] = Choice(state.no, previous, at)
                depth, number = depth + 1, state.yes
            elif state.operation == CONSUME:
                previous = read(program, &at, end)
                number = state.yes if contains(state.members, previous) else -1
            elif state.operation == MATCH:
                found[0] = Text(start, at - start)
                return True
            else:
                after = at
                code = read(program, &after, end)
                number = state.yes if holds(state, previous, code, after == end) else state.no
        if depth:
            depth -= 1
            number, previous, at = choices[depth].state, choices[depth].previous, choices[depth].at
        elif program.is_anchored or start == end:
            return False
        else:
            previous = read(program, &start, end)
            number, at = program.entry, start


cdef int advance_together(const Program* program, Text text, Buffer scratch,
                          Text* found) except -1 nogil:
    """Pike's method: all paths take each character together, in the order in which backtracking
    would try them. Of two paths that reach one state, only the first goes on.
    """
    cdef const State* states = program.states
    cdef Py_ssize_t room = program.count + 1
    cdef Path* paths = <Path*>scratch.reserve(room * (2 * sizeof(Path) + 2 * sizeof(Py_ssize_t)))
    cdef Path* advanced = paths + room  # the paths that have consumed the next character
    cdef Py_ssize_t* postponed = <Py_ssize_t*>(advanced + room)  # a stack of SPLITs' second states
    cdef Py_ssize_t* visited = postponed + room  # the last step at which each state was reached
    cdef const char* at = text.data
    cdef const char* after = at
    cdef const char* end = text.data + text.length
    cdef const State* state
    cdef Py_ssize_t k, number, depth, count = 0, advanced_count, step = 0
    cdef uint32_t code, previous = NO_CHARACTER
    cdef bint is_true, is_found = False, may_start = True
    memset(visited, 0, room * sizeof(Py_ssize_t))
    while may_start or count:
        code = read(program, &after, end)
        if may_start:
            paths[count] = Path(program.entry, at)
            count, may_start = count + 1, not program.is_anchored and at != end
        step, advanced_count, k = step + 1, 0, 0
        while k < count:
            number, depth = paths[k].state, 0
            while True:
                if number >= 0 and visited[number] != step:
                    visited[number], state = step, states + number
                    if state.operation == CONSUME:
                        if contains(state.members, code):
                            advanced[advanced_count] = Path(state.yes, paths[k].start)
                            advanced_count += 1
                    elif state.operation == SPLIT:
                        postponed[depth], depth, number = state.no, depth + 1, state.yes
                        continue
                    elif state.operation == MATCH:
                        # Only the paths that have advanced already can give a better match.
                        found[0] = Text(paths[k].start, at - paths[k].start)
                        is_found, may_start, count = True, False, 0
                        break
                    else:
                        is_true = holds(state, previous, code, after == end)
                        number = state.yes if is_true else state.no
                        continue
                if not depth:
                    break
                depth -= 1
                number = postponed[depth]
            k += 1
        paths, advanced, count = advanced, paths, advanced_count
        at, previous = after, code
    return is_found
