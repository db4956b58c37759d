"""What the rest of its document says about a word: its other mentions, and what it abbreviates."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.features.attributes cimport Attributes
from _crfc.features.emitter cimport (
    Emitter,
    Parts,
    add_part,
    add_suffix,
    add_word,
    emit,
    emit_part,
    end_item,
)
from _crfc.hashing cimport to_key
from _crfc.kernels cimport Lists
from _crfc.table cimport Table, Vocabulary, probe
from _crfc.text.cells cimport Cells, Text, cell_at, digest_at
from _crfc.text.characters cimport LOWER, UPPER, Kind, character, is_letter, next_code

cdef enum:
    NEAREST = 2  # mentions on each side
    LONGEST_ABBREVIATION = 10  # bytes
    MOST_ABBREVIATIONS = 64  # in a document; later ones are passed over, which bounds the time
    STYLES = 2 * CASES  # a case, at the start of a sentence or not

    # Where each kind of part begins in PARTS.
    MENTIONS = 0
    WRITTEN = MENTIONS + 3 * STYLES
    AMID = WRITTEN + STYLES * STYLES
    SAME_BEFORE = AMID + CASES * CASES * CASES
    SAME_AFTER = SAME_BEFORE + 2
    AFTER_WORD = SAME_AFTER + 2
    BEFORE_WORD = AFTER_WORD + 1
    ABBREVIATION = BEFORE_WORD + 1
    LONG_FORM = ABBREVIATION + 1
    LONG_FORM_SUFFIX = LONG_FORM + 1
    NO_TERM = LONG_FORM_SUFFIX + 1  # a part for each list of terms follows

PREFIX = "document:"
CASE_NAMES = ["no letter", "lower case", "capitalised", "capitals", "mixed case"]
STYLE_NAMES = [case + start for case in CASE_NAMES for start in ("", " at a sentence's start")]
PARTS = [
    *[f"{style}, {count}" for count in ("only once", "twice", "often") for style in STYLE_NAMES],
    *[f"{own}, elsewhere {other}" for own in STYLE_NAMES for other in STYLE_NAMES],
    *[f"elsewhere {b} between {a} and {c}"
      for a in CASE_NAMES for b in CASE_NAMES for c in CASE_NAMES],
    "elsewhere after another word", "elsewhere after the same word",
    "elsewhere before another word", "elsewhere before the same word",
    "elsewhere after:", "elsewhere before:",
    "abbreviation", "abbreviation of a phrase that ends in:",
    "abbreviation of a phrase with the suffix:", "abbreviation of no known term",
]


def parts_with(list_names):
    return Parts([PREFIX + text for text in (
        *PARTS, *[f"abbreviation of a term in:{name}" for name in list_names])])


cdef int case_of(Text text) except -1 nogil:
    cdef const char* at = text.data
    cdef Kind kind = character(next_code(&at)).kind if text.length else <Kind>0
    if not (text.length and is_letter(kind)):
        return NO_LETTER
    cdef bint has_lower = False, is_longer = at < text.data + text.length
    while kind == UPPER and not has_lower and at < text.data + text.length:
        has_lower |= character(next_code(&at)).kind == LOWER
    if kind == UPPER:
        return UPPER_CASE if is_longer and not has_lower else TITLE_CASE
    return LOWER_CASE if kind == LOWER else MIXED_CASE


cdef inline char mark_of(Cells cells, Py_ssize_t token) noexcept nogil:
    """The byte of a token that has only one, or else 0."""
    cdef Text text = cell_at(cells, token, 0)
    return text.data[0] if text.length == 1 else 0


def may_have_sentences(Cells cells not None, Buffer offsets not None):
    """False if each document is surely one sentence. The arguments are those of `Documents`."""
    cdef const int64_t* starts = <int64_t*>offsets.data
    cdef const int64_t* chains = <int64_t*>cells.offsets.data
    cdef Py_ssize_t d, t, count = offsets.size // sizeof(int64_t) - 1
    cdef Text mark
    for d in range(count):
        while chains[0] <= starts[d] < starts[d + 1]:
            chains += 1
        if starts[d] < starts[d + 1] > chains[0]:
            return True
        for t in range(starts[d] + 1, starts[d + 1]):
            mark = cell_at(cells, t - 1, 0)  # unless it starts in visible ASCII, it may fold to one
            if mark.length and (mark.data[0] in b".!?" or not 32 < <uint8_t>mark.data[0] < 127):
                if case_of(cell_at(cells, t, 0)) > LOWER_CASE:
                    return True
    return False


@cython.final
cdef class Documents:
    """`cells` are tokens by chain, and `words` the same folded. Document d starts at offsets[d]."""

    def __init__(self, Cells cells not None, Cells words not None, Buffer offsets not None):
        cdef Py_ssize_t d
        self.cells, self.words, self.offsets, self.memory = cells, words, offsets, new_buffer()
        self.starts, self.count = <int64_t*>offsets.data, offsets.size // sizeof(int64_t) - 1
        assert cells.tokens == words.tokens == self.starts[self.count]
        with nogil:
            self.tokens = <Token*>self.memory.extend((cells.tokens + 1) * sizeof(Token))
            self.read_tokens()
            for d in range(self.count):
                self.find_abbreviations(d)

    cdef int read_tokens(self) except -1 nogil:
        cdef const int64_t* chains = <int64_t*>self.cells.offsets.data
        cdef Py_ssize_t t
        cdef char before = 0
        for t in range(self.cells.tokens):
            self.tokens[t] = Token(case_of(cell_at(self.cells, t, 0)), False,
                                   before in b'.!?:"', -1)
            before = mark_of(self.words, t)
        self.tokens[self.cells.tokens] = Token(NO_LETTER, True, True, -1)
        for t in range(self.cells.sequences):
            self.tokens[chains[t]].starts_chain = self.tokens[chains[t]].starts_sentence = True
        return 0

    cdef int find_abbreviations(self, Py_ssize_t document) except -1 nogil:
        """Every mention of SF in a document that has "long form (SF)" points to that long form."""
        cdef Py_ssize_t t, k, first = self.starts[document], end = self.starts[document + 1]
        cdef uint64_t keys[MOST_ABBREVIATIONS]
        cdef int64_t long_forms[MOST_ABBREVIATIONS]
        cdef uint64_t key
        cdef Py_ssize_t count = 0
        for t in range(first + 1, end - 2):
            if count < MOST_ABBREVIATIONS and mark_of(self.words, t) == b"(":
                long_forms[count] = self.long_form_of(t, first, end)
                keys[count] = to_key(digest_at(self.cells, t + 1, 0).value)
                count += long_forms[count] >= 0
        for t in range(first, end if count else first):
            if self.tokens[t].case and cell_at(self.cells, t, 0).length <= LONGEST_ABBREVIATION:
                key = to_key(digest_at(self.cells, t, 0).value)
                for k in reversed(range(count)):
                    if keys[k] == key:
                        self.tokens[t].long_form = long_forms[k]
        return 0

    cdef int64_t long_form_of(self, Py_ssize_t bracket, Py_ssize_t first,
                              Py_ssize_t end) except -2 nogil:
        """The token before the bracket, if a word close before starts as the short form does."""
        cdef Text short = cell_at(self.cells, bracket + 1, 0)
        cdef Py_ssize_t t, size = short.length, close = bracket + 2
        if mark_of(self.words, close) == b"-" and close + 2 < end:  # as in IL-2
            size, close = size + cell_at(self.cells, close + 1, 0).length, close + 2
        if (mark_of(self.words, close) not in b"),;" or short.length > LONGEST_ABBREVIATION
                or self.tokens[bracket + 1].case == NO_LETTER
                or self.tokens[bracket - 1].case == NO_LETTER
                or digest_at(self.cells, bracket + 1, 0).value  # it has no capital
                == digest_at(self.words, bracket + 1, 0).value):
            return -1
        short = cell_at(self.words, bracket + 1, 0)
        for t in range(max(bracket - min(size, 20) - 6, first), bracket):
            if short.length and cell_at(self.words, t, 0).length and (
                    cell_at(self.words, t, 0).data[0] == short.data[0]):
                return bracket - 1
        return -1

    cdef bint has_sentences(self, Py_ssize_t document) noexcept nogil:
        cdef Py_ssize_t t
        for t in range(self.starts[document] + 1, self.starts[document + 1]):
            if self.tokens[t].starts_chain or (
                    self.tokens[t].case > LOWER_CASE and mark_of(self.words, t - 1) in b".!?"):
                return True
        return False

    def context(self, Parts parts not None, Table common not None, known,
                Attributes attributes not None, const int32_t[::1] lists):
        """Each token's attributes, and how many tokens have another mention.

        A `common` word has none, nor has any word of a document with one sentence. A token with
        the attribute n, among its `attributes` so far, ends a term of list lists[n], unless -1.
        """
        cdef Emitter out = Emitter(parts, self.words, known, False)
        cdef Lists earlier = attributes.lists_from(0)
        cdef Buffer memory = new_buffer(), latest = new_buffer()
        cdef Vocabulary seen = Vocabulary()
        cdef Py_ssize_t d, t, repeated = 0
        cdef int64_t* links  # each token's previous and next mention: -1 for none, -2 if left out
        cdef int64_t* last
        cdef uint64_t key
        cdef int32_t number
        cdef bint counts
        with nogil:
            links = <int64_t*>memory.extend(2 * self.cells.tokens * sizeof(int64_t))
            for d in range(self.count):
                counts = self.has_sentences(d)
                for t in range(self.starts[d], self.starts[d + 1]):
                    links[2 * t] = links[2 * t + 1] = -2
                    key = to_key(digest_at(self.words, t, 0).value)
                    if counts and self.tokens[t].case and probe(common.slots, key).id < 0:
                        number = seen.add(key_within(d, key))
                        if number == latest.size // <Py_ssize_t>sizeof(int64_t):
                            (<int64_t*>grow(latest, sizeof(int64_t)))[0] = -1
                        last = <int64_t*>latest.data + number
                        links[2 * t], links[2 * t + 1] = last[0], -1
                        if last[0] >= 0:
                            links[2 * last[0] + 1] = t
                        last[0] = t
            for t in range(self.cells.tokens):
                if links[2 * t] > -2:
                    repeated += describe(self, links, t, out) > 0
                    if self.tokens[t].long_form >= 0:
                        describe_long_form(self.tokens[t].long_form, earlier, &lists[0], out)
                end_item(out)
        return out.finish(), repeated


cdef inline int style_of(Token token) noexcept nogil:
    return 2 * token.case + token.starts_sentence


cdef inline int64_t word_beside(Documents documents, Py_ssize_t t, bint is_after) noexcept nogil:
    """The token before or after t, or -1 at the edge of a sentence."""
    if is_after:
        return -1 if documents.tokens[t + 1].starts_chain else t + 1
    return -1 if documents.tokens[t].starts_sentence else t - 1


cdef int describe(Documents documents, const int64_t* links, Py_ssize_t t,
                  Emitter out) except -1 nogil:
    """Emit a token's attributes, and return how many other mentions they come from."""
    cdef const Token* tokens = documents.tokens
    cdef int64_t other, own_word, other_word
    cdef int direction, side, count = 0
    cdef int cases[2]
    for direction in range(2):
        other = t
        for _ in range(NEAREST):
            other = links[2 * other + direction]
            if other < 0:
                break
            count += 1
            emit_part(out, WRITTEN + style_of(tokens[t]) * STYLES + style_of(tokens[other]))
            for side in range(2):
                own_word = word_beside(documents, t, side)
                other_word = word_beside(documents, other, side)
                cases[side] = NO_LETTER if other_word < 0 else tokens[other_word].case
                add_part(out, AFTER_WORD + side)
                if other_word >= 0:
                    add_word(out, other_word)
                emit(out)
                emit_part(out, SAME_BEFORE + 2 * side + (
                    own_word >= 0 and other_word >= 0
                    and digest_at(out.words, own_word, 0).value
                    == digest_at(out.words, other_word, 0).value))
            emit_part(out, AMID + (cases[0] * CASES + tokens[other].case) * CASES + cases[1])
    emit_part(out, MENTIONS + min(count, 2) * STYLES + style_of(tokens[t]))
    return count


cdef int describe_long_form(int64_t last, Lists earlier, const int32_t* lists,
                            Emitter out) except -1 nogil:
    cdef Py_ssize_t k
    cdef bint is_term = False
    emit_part(out, ABBREVIATION)
    add_part(out, LONG_FORM)
    add_word(out, last)
    emit(out)
    add_part(out, LONG_FORM_SUFFIX)
    add_suffix(out, last, 3)
    emit(out)
    for k in range(earlier.offsets[last], earlier.offsets[last + 1]):
        if lists[earlier.ids[k]] >= 0:
            emit_part(out, NO_TERM + 1 + lists[earlier.ids[k]])
            is_term = True
    return 0 if is_term else emit_part(out, NO_TERM)
