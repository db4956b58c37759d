"""Each token's attribute ids by its templates, without the GIL.

Where a body has cells that it has not had lately, it is hashed and looked up with each of its
prefixes. Those ids are an entry of a `Memo`, from which each template then takes its own.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.features.attributes cimport Attributes
from _crfc.features.templates cimport (
    ROWS_AT_ONCE,
    Body,
    Cell,
    Template,
    Templates,
    hash_body,
    key_of,
)
from _crfc.hashing cimport Digest, scramble
from _crfc.table cimport Slot, Table, Vocabulary, find_all
from _crfc.text.cells cimport Cells

cdef enum:
    MEMO_BITS = 13
    MEMO_IDS = 1 << 15  # then it starts afresh; a larger one would leave the cache


# A token in hand: its row in the memo, and its position in the tokens sequence[0] to sequence[1].
cdef struct Token:
    Py_ssize_t row, position
    const int64_t* sequence


@cython.final
@cython.no_gc
cdef class Memo:
    """The ids in one table of the bodies that were met lately. One call at a time uses it."""

    cdef Table table
    cdef uint64_t era  # part of each key, so that a new one empties the slots
    cdef Slot slots[1 << MEMO_BITS]  # from a body's cells to the start of its entry in `ids`
    cdef Buffer ids, keys, scratch
    cdef Cell* cells  # of the rows in hand, by column
    cdef uint32_t* entries  # of those rows, by body
    cdef int32_t* missed
    cdef Token tokens[ROWS_AT_ONCE]
    cdef Py_ssize_t count  # of tokens

    def __cinit__(self, Templates templates not None):
        cdef Py_ssize_t cells = templates.width * templates.span
        self.ids, self.keys, self.scratch = new_buffer(), new_buffer(), new_buffer()
        self.cells = <Cell*>self.scratch.extend(
            cells * sizeof(Cell) + (1 + templates.body_count) * templates.span * sizeof(int32_t))
        self.missed = <int32_t*>(self.cells + cells)
        self.entries = <uint32_t*>self.missed + templates.span + templates.reach
        self.cells += templates.reach

    cdef inline void forget(self) noexcept nogil:
        self.era, self.ids.size = self.era + 1, 0


@cython.final
cdef class Extractor(Templates):
    cdef list idle  # Memos

    def __cinit__(self):
        self.idle = []

    def look_up(self, Cells cells not None, Table table not None):
        """The ids of the attributes that a model knows."""
        cdef Memo memo
        try:
            memo = self.idle.pop()
        except IndexError:
            memo = Memo(self)
        if memo.table is not table:
            memo.table = table
            memo.forget()
        found = self.extract(cells, memo, None)
        self.idle.append(memo)
        return found

    def collect(self, Cells cells not None, Vocabulary vocabulary not None):
        """The ids of all attributes, adding new ones to the vocabulary."""
        return self.extract(cells, Memo(self), vocabulary)

    cdef Attributes extract(self, Cells cells, Memo memo, Vocabulary vocabulary):
        assert cells.columns >= self.columns
        cdef Attributes found = Attributes(cells.offsets, False)
        cdef const int64_t* offsets = <int64_t*>cells.offsets.data
        cdef Py_ssize_t s, t, length, row = 0, count
        with nogil:
            found.offsets.reserve(cells.tokens * sizeof(int64_t))
            found.ids.reserve(cells.tokens * self.count * sizeof(int32_t))
            for s in range(cells.sequences):
                t, length = 0, offsets[s + 1] - offsets[s]
                while t < length:
                    if row and row + length > ROWS_AT_ONCE:
                        self.finish(found, memo, vocabulary, cells)
                        row = 0
                    count = min(length - t, ROWS_AT_ONCE)
                    self.read_cells(cells, offsets + s, t, count, memo.cells + row)
                    for _ in range(count):
                        memo.tokens[memo.count] = Token(row, t, offsets + s)
                        memo.count, row, t = memo.count + 1, row + 1, t + 1
                    row += 2 * self.reach
            if row:
                self.finish(found, memo, vocabulary, cells)
        return found

    cdef int finish(self, Attributes found, Memo memo, Vocabulary vocabulary,
                    Cells cells) except -1 nogil:
        """Add the attributes of the tokens in hand."""
        cdef Py_ssize_t b, new = 0, rows = memo.tokens[memo.count - 1].row + 1
        cdef const Body* body
        if memo.ids.size > MEMO_IDS * <Py_ssize_t>sizeof(int32_t):
            memo.forget()
        memo.keys.reserve(self.span * self.count * sizeof(uint64_t))
        for b in range(self.body_count):
            body = self.bodies + b
            # The usual counts become constants, which unrolls the loops over the macros.
            if body.count == 1:
                new = recall(memo, body[0], b, 1, self.span, rows, new)
            elif body.count == 2:
                new = recall(memo, body[0], b, 2, self.span, rows, new)
            elif body.count == 3:
                new = recall(memo, body[0], b, 3, self.span, rows, new)
            else:
                new = recall(memo, body[0], b, body.count, self.span, rows, new)
        cdef int32_t* new_ids = <int32_t*>memo.ids.extend(new * sizeof(int32_t))
        if vocabulary is None:
            memo.table.find_keys(<uint64_t*>memo.keys.data, new, new_ids)
            self.add_known(found, memo)
        else:
            find_all(vocabulary.slots, <uint64_t*>memo.keys.data, new, new_ids)
            self.add_all(found, memo, vocabulary, cells)
        memo.count = 0
        return 0

    cdef int add_known(self, Attributes found, Memo memo) except -1 nogil:
        cdef int64_t* offsets = <int64_t*>found.offsets.extend(memo.count * sizeof(int64_t))
        cdef int32_t* ids = <int32_t*>found.ids.data
        cdef const int32_t* known = <int32_t*>memo.ids.data
        cdef const Template* templates = self.templates
        cdef const uint32_t* entries
        cdef Py_ssize_t t, k, count = self.count, kept = found.ids.size // sizeof(int32_t)
        cdef int32_t id
        for t in range(memo.count):
            entries = memo.entries + memo.tokens[t].row
            for k in range(count if memo.tokens[t].position >= self.first else 0):
                ids[kept] = id = known[entries[templates[k].at] + templates[k].prefix]
                kept += <uint32_t>~id >> 31
            offsets[t] = kept
        found.ids.size = kept * sizeof(int32_t)
        return 0

    cdef int add_all(self, Attributes found, Memo memo, Vocabulary vocabulary,
                     Cells cells) except -1 nogil:
        cdef Py_ssize_t t, k, count
        cdef Token token
        cdef const Template* template
        cdef const Body* body
        cdef int32_t* id
        cdef int32_t* ids
        for t in range(memo.count):
            token = memo.tokens[t]
            count = self.count if token.position >= self.first else 0
            ids = <int32_t*>grow(found.ids, count * sizeof(int32_t))
            for k in range(count):
                template = self.templates + k
                id = (<int32_t*>memo.ids.data + memo.entries[template.at + token.row]
                      + template.prefix)
                if id[0] < 0:
                    body = self.bodies + template.body
                    id[0] = vocabulary.add(key_of(body.prefixes + template.prefix, hash_body(
                        body.macros, body.count, memo.cells + token.row + template.row)))
                    if vocabulary.lacks_name():
                        self.spell(template, cells, token.sequence, token.position,
                                   vocabulary.name_buffer)
                        vocabulary.end_name()
                ids[k] = id[0]
            found.end_token()
        return 0


cdef inline Py_ssize_t recall(Memo memo, Body body, Py_ssize_t number, Py_ssize_t count,
                              Py_ssize_t span, Py_ssize_t rows, Py_ssize_t new) noexcept nogil:
    """Set a body's entries, and add the keys of the new ones to the `new` that are waiting.

    Hit or miss is unpredictable, so it makes a mask and not a branch.
    """
    cdef int32_t* missed = memo.missed
    cdef uint32_t* entries = memo.entries + number * span
    cdef uint64_t* keys = <uint64_t*>memo.keys.data
    cdef const Cell* cells = memo.cells
    cdef int32_t miss, free = memo.ids.size // sizeof(int32_t) + new
    cdef Py_ssize_t t, k, misses = 0
    cdef uint64_t key, seed = scramble(number, memo.era + 1)
    cdef Slot* slot
    cdef Digest whole
    for t in range(body.lowest, rows + body.highest):
        key = seed
        for k in range(count):
            key += cells[t + body.macros[k].at].scrambled * body.macros[k].multiplier
        slot = &memo.slots[key >> 64 - MEMO_BITS]
        miss = -<int32_t>(slot.key != key)
        entries[t] = slot.id = slot.id + (free - slot.id & miss)
        slot.key, missed[misses] = key, t
        misses -= miss
        free += body.prefix_count & miss
    for t in range(misses):
        whole = hash_body(body.macros, count, cells + missed[t])
        for k in range(body.prefix_count):
            keys[new + k] = key_of(body.prefixes + k, whole)
        new += body.prefix_count
    return new
