"""Attributes of whole candidate spans: their text, their rivals, and the rest of the document."""

cimport cython
from libc.math cimport logf
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.entities.spans cimport Span, count_of
from _crfc.features.emitter cimport (
    Emitter,
    Parts,
    add_hidden,
    add_part,
    add_suffix,
    add_word,
    emit,
    emit_part,
    end_item,
)
from _crfc.features.mentions cimport CASES, NO_LETTER, Documents, key_within
from _crfc.hashing cimport concatenate
from _crfc.table cimport Vocabulary, probe
from _crfc.text.cells cimport digest_at

from _crfc.features.mentions import CASE_NAMES

cdef enum:
    LEVELS = 6  # of a probability
    LONGEST = 12  # tokens; a longer span has this length, and only so many inner tokens count
    REACH = 40  # candidates on each side, among which rivals and neighbours are sought

cdef enum Relation:
    SAME_PLACE
    AROUND
    WITHIN
    ACROSS
    RELATIONS

cdef enum:  # where each kind of part begins in PARTS
    LOG_ODDS
    BIAS
    SPACE
    TEXT
    FIRST
    LAST
    INNER
    BEFORE
    AFTER
    STARTS
    ENDS
    FOLLOWS
    PRECEDES
    LEFT_EDGE
    RIGHT_EDGE
    ENDS_OF
    SUFFIX
    SAME_START
    SAME_END
    ANY_TYPE
    LEFT_NEIGHBOUR
    RIGHT_NEIGHBOUR
    LEVEL
    LENGTH = LEVEL + LEVELS
    RIVAL = LENGTH + LONGEST
    CASE = RIVAL + 4 * RELATIONS
    ELSEWHERE = CASE + 3 * CASES * CASES
    TYPE = ELSEWHERE + 7 * LEVELS  # a part for each type follows that for any type

PREFIX = "span:"
BIAS_NAME, LOG_ODDS_NAME = f"{PREFIX}any:bias", f"{PREFIX}any:log odds"
LEVEL_NAMES = ["under 2%", "2 to 10%", "10 to 30%", "30 to 60%", "60 to 90%", "over 90%"]
PARTS = [
    "log odds", "bias", " ", "its whole text", "first token:", "last token:", "inner token:",
    "token before:", "token after:", "starts with:", "ends with:", "follows:", "precedes:",
    "left edge:", "right edge:", "first and last:", "suffix:", "rivals with its start",
    "rivals with its end", "rivals in its place", "follows an entity, ", "precedes an entity, ",
    *[f"probability {level}" for level in LEVEL_NAMES],
    *[f"length {n + 1}" for n in range(LONGEST)],
    *[f"{relation} a {likely}span of " for relation in ("coincides with", "lies within", "contains",
                                                        "crosses")
      for likely in ("", "likelier ", "likely ", "likely, likelier ")],
    *[f"{where} {a}, then {b}" for where in ("at its left edge", "at its right edge", "its ends")
      for a in CASE_NAMES for b in CASE_NAMES],
    *[f"{what} {level}" for what in (
        "same text elsewhere, this type", "same text elsewhere, any type",
        "first token elsewhere, this type", "last token elsewhere, this type",
        "first token elsewhere, another type", "last token elsewhere, another type",
        "its long form, this type") for level in LEVEL_NAMES],
]


def parts_with(type_names):
    return Parts([*PARTS, *[f"{PREFIX}{name}:" for name in ("any", *type_names)],
                  "the same type", "another type"])


cdef inline int level_of(float probability) noexcept nogil:
    return ((probability > 0.02) + (probability > 0.1) + (probability > 0.3) + (probability > 0.6)
            + (probability > 0.9))


cdef inline float log_odds(float probability) noexcept nogil:
    return logf((probability + 1e-3) / (1 - min(probability, 1) + 1e-3))


@cython.final
cdef class Sums:
    """Numbers that add up by key."""

    cdef Vocabulary keys
    cdef Buffer totals

    def __cinit__(self):
        self.keys, self.totals = Vocabulary(), new_buffer()

    cdef float add(self, uint64_t key, float amount) except -1 nogil:
        """Returns the total."""
        cdef int32_t number = self.keys.add(key)
        if number == self.totals.size // <Py_ssize_t>sizeof(float):
            (<float*>grow(self.totals, sizeof(float)))[0] = 0
        (<float*>self.totals.data)[number] += amount
        return (<float*>self.totals.data)[number]

    cdef float get(self, uint64_t key) noexcept nogil:
        cdef int32_t number = probe(self.keys.slots, key).id
        return 0 if number < 0 else (<float*>self.totals.data)[number]


@cython.final
cdef class Describer:
    """Every sum has a key within its document, so that no other document can affect it."""

    cdef Documents documents
    cdef Emitter out
    cdef Sums sums
    cdef const Span* spans
    cdef Py_ssize_t count, types
    cdef int64_t first, end  # tokens of the current chain

    cdef inline uint64_t word(self, Py_ssize_t token) noexcept nogil:
        return digest_at(self.documents.words, token, 0).value

    cdef inline uint64_t key(self, Py_ssize_t document, int kind, int32_t type,
                             uint64_t value) noexcept nogil:
        """Kinds: 0 and 1 for the mentions of a word and of a text; 2 for a place."""
        return key_within((document * 3 + kind) * (self.types + 2) + type + 2, value)

    cdef uint64_t text(self, Span span) noexcept nogil:
        cdef uint64_t value = 0
        cdef Py_ssize_t t
        for t in range(span.start, span.end):
            value = concatenate(value, digest_at(self.documents.words, t, 0))
        return value

    cdef int add_up(self, Py_ssize_t d, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
        """The type -1 stands for any type, and -2 counts mentions."""
        cdef Py_ssize_t k, t, is_shared
        cdef uint64_t text
        cdef int32_t type
        cdef Span span
        for k in range(first, last):
            span, text = self.spans[k], self.text(self.spans[k])
            if self.sums.add(self.key(d, 2, -2, text + span.start), 1) == 1:
                self.sums.add(self.key(d, 1, -2, text), 1)
            for is_shared in range(2):
                type = -1 if is_shared else span.type
                self.sums.add(self.key(d, 1, type, text), span.probability)
                for t in range(span.start, span.end):
                    self.sums.add(self.key(d, 0, type, self.word(t)), span.probability)
                    self.sums.add(self.key(d, 2, type, t), span.probability)
        for t in range(self.documents.starts[d], self.documents.starts[d + 1]):
            if self.sums.get(self.key(d, 0, -1, self.word(t))):
                self.sums.add(self.key(d, 0, -2, self.word(t)), 1)
        return 0

    cdef int begin(self, int32_t type, Py_ssize_t part) except -1 nogil:
        add_part(self.out, TYPE + 1 + type)
        return add_part(self.out, part)

    cdef int both(self, int32_t type, Py_ssize_t part, float value=1) except -1 nogil:
        """An attribute for the span's type, and one that all types share."""
        self.begin(type, part)
        emit(self.out, value)
        self.begin(-1, part)
        return emit(self.out, value)

    cdef int tokens(self, int32_t type, Py_ssize_t part, int64_t a, int64_t b=-2) except -1 nogil:
        """An attribute that names one token or two. Beyond the chain they are empty."""
        self.begin(type, part)
        if self.first <= a < self.end:
            add_word(self.out, a)
        if b > -2:
            add_part(self.out, SPACE)
            if self.first <= b < self.end:
                add_word(self.out, b)
        return emit(self.out)

    cdef inline int case(self, int64_t token) noexcept nogil:
        return self.documents.tokens[token].case if self.first <= token < self.end else NO_LETTER

    cdef int describe_text(self, Span span) except -1 nogil:
        cdef int64_t t, s = span.start, e = span.end - 1
        cdef int32_t type, is_shared
        for is_shared in range(2):
            type = -1 if is_shared else span.type
            self.begin(type, TEXT)
            add_hidden(self.out, self.text(span))  # a model names no entity in full
            emit(self.out)
            self.tokens(type, FIRST, s)
            self.tokens(type, LAST, e)
            self.tokens(type, BEFORE, s - 1)
            self.tokens(type, AFTER, e + 1)
        type = span.type
        self.tokens(type, FOLLOWS, s - 2, s - 1)
        self.tokens(type, PRECEDES, e + 1, e + 2)
        self.tokens(type, LEFT_EDGE, s - 1, s)
        self.tokens(type, RIGHT_EDGE, e, e + 1)
        if e > s:
            self.tokens(type, STARTS, s, s + 1)
            self.tokens(type, ENDS, e - 1, e)
            self.tokens(type, ENDS_OF, s, e)
        for t in range(s + 1, min(e, s + LONGEST)):
            self.tokens(type, INNER, t)
        self.begin(type, SUFFIX)
        add_suffix(self.out, e, 3)
        emit(self.out)
        self.both(type, LENGTH + min(e - s, LONGEST - 1))
        self.both(type, CASE + self.case(s - 1) * CASES + self.case(s))
        self.both(type, CASE + (CASES + self.case(e)) * CASES + self.case(e + 1))
        return self.both(type, CASE + (2 * CASES + self.case(s)) * CASES + self.case(e))

    cdef float describe_rivals(self, Py_ssize_t k) except -1 nogil:
        """Returns the probability that the span's tokens are an entity of any type."""
        cdef Span other, span = self.spans[k]
        cdef float same_start = 0, same_end = 0, same_place = 0
        cdef float strongest[2 * RELATIONS]  # for each relation: of the same type, and of another
        cdef Py_ssize_t n, kind
        cdef Relation relation
        memset(strongest, 0, sizeof(strongest))
        for n in range(max(k - REACH, 0), min(k + REACH + 1, self.count)):
            other = self.spans[n]
            if n == k or other.start < self.first or other.start >= self.end:
                continue
            if other.end <= span.start or span.end <= other.start:
                if other.probability > 0.5:
                    self.describe_neighbour(span, other)
                continue
            if other.start == span.start and other.end == span.end:
                relation = SAME_PLACE
                same_place += other.probability
            else:
                relation = (AROUND if other.start <= span.start and span.end <= other.end
                            else WITHIN if span.start <= other.start and other.end <= span.end
                            else ACROSS)
                same_start += other.probability * (other.start == span.start)
                same_end += other.probability * (other.end == span.end)
            kind = 2 * relation + (other.type != span.type)
            strongest[kind] = max(strongest[kind], other.probability)
        for kind in range(2 * RELATIONS):
            for n in range(2 if strongest[kind] else 0):
                self.begin(span.type if n else -1, RIVAL + kind // 2 * 4
                           + (strongest[kind] > span.probability) + 2 * (strongest[kind] > 0.5))
                emit_part(self.out, TYPE + 1 + self.types + kind % 2)
        self.both(span.type, SAME_START, same_start)
        self.both(span.type, SAME_END, same_end)
        self.both(span.type, ANY_TYPE, same_place)
        return same_place + span.probability

    cdef int describe_neighbour(self, Span span, Span other) except -1 nogil:
        """A likely entity with at most one token between, as in a list."""
        cdef bint is_after = other.start >= span.end
        cdef int64_t gap = other.start - span.end if is_after else span.start - other.end
        if gap > 1:
            return 0
        self.begin(-1, LEFT_NEIGHBOUR + is_after)
        add_part(self.out, TYPE + 1 + self.types + (other.type != span.type))
        if gap:
            add_part(self.out, SPACE)
            add_word(self.out, span.end if is_after else other.end)
        return emit(self.out)

    cdef int elsewhere(self, int32_t type, int what, float total, float mentions) except -1 nogil:
        return mentions > 0 and self.both(type, ELSEWHERE + what * LEVELS
                                          + level_of(total / mentions))

    cdef int describe_mentions(self, Py_ssize_t d, Span span, float any_type) except -1 nogil:
        """The first pass's mean probabilities for the other mentions of the text and its ends."""
        cdef uint64_t text = self.text(span)
        cdef float own, all, mentions = self.sums.get(self.key(d, 1, -2, text)) - 1
        cdef int64_t t
        cdef int side
        own = self.sums.get(self.key(d, 1, span.type, text)) - span.probability
        self.elsewhere(span.type, 0, own, mentions)
        self.elsewhere(span.type, 1, self.sums.get(self.key(d, 1, -1, text)) - any_type, mentions)
        for side in range(2):
            t = span.end - 1 if side else span.start
            mentions = self.sums.get(self.key(d, 0, -2, self.word(t))) - 1
            own = (self.sums.get(self.key(d, 0, span.type, self.word(t)))
                   - self.sums.get(self.key(d, 2, span.type, t)))
            all = (self.sums.get(self.key(d, 0, -1, self.word(t)))
                   - self.sums.get(self.key(d, 2, -1, t)))
            self.elsewhere(span.type, 2 + side, own, mentions)
            self.elsewhere(span.type, 4 + side, all - own, mentions)
        t = self.documents.tokens[span.start].long_form
        return self.elsewhere(span.type, 6, self.sums.get(self.key(d, 2, span.type, t)), t >= 0)

    cdef int describe_all(self) except -1 nogil:
        cdef const int64_t* chain = <int64_t*>self.documents.cells.offsets.data
        cdef Py_ssize_t d, k, first, last = 0
        cdef Span span
        for d in range(self.documents.count):
            first = last
            while last < self.count and self.spans[last].start < self.documents.starts[d + 1]:
                last += 1
            if last > first:
                self.add_up(d, first, last)
            for k in range(first, last):
                span = self.spans[k]
                while chain[1] <= span.start:
                    chain += 1
                self.first, self.end = chain[0], chain[1]
                self.both(span.type, BIAS)
                self.both(span.type, LOG_ODDS, log_odds(span.probability))
                self.both(span.type, LEVEL + level_of(span.probability))
                self.describe_text(span)
                self.describe_mentions(d, span, self.describe_rivals(k))
                end_item(self.out)
        return 0


def describe(Documents documents not None, Buffer spans not None, Parts parts not None, known):
    """A list of attributes for each of the Spans, which are in order of their starts."""
    cdef Describer describer = Describer()
    describer.documents, describer.sums = documents, Sums()
    describer.out = Emitter(parts, documents.words, known, True)
    describer.spans, describer.count = <Span*>spans.data, count_of(spans)
    describer.types = parts.texts.tokens - TYPE - 3
    with nogil:
        describer.describe_all()
    return describer.out.finish()
