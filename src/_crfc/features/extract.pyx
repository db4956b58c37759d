"""Expands templates to attribute ids by composing digests, without the GIL.

A template is a literal prefix and a body: cells, each followed by literal text. Templates such as
U1:%x[-1,0]/%x[0,0] and U2:%x[0,0]/%x[1,0] have the same body one row apart. Where a body has
cells that it has not had lately, it is hashed and looked up with each of its prefixes. Those ids
are an entry of the `Memo`, from which each template then takes its own.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.features.attributes cimport Attributes
from _crfc.hashing cimport Digest, concatenate, digest, multiply_add, power_of, scramble, to_key
from _crfc.table cimport Slot, Table, Vocabulary, find_all
from _crfc.text.cells cimport Cells, Text, cell_at, digest_at

cdef enum:
    ROWS_AT_ONCE = 256  # so that many look-ups wait for memory together
    COMMON_LENGTHS = 48
    MEMO_BITS = 13
    MEMO_IDS = 1 << 15  # then it starts afresh; a larger one would leave the cache


cdef struct Macro:
    Py_ssize_t row  # from the body's first macro
    Py_ssize_t slot  # the column's place among those in use
    Py_ssize_t at  # both, as a place in the memo's cells
    uint64_t multiplier
    Text suffix
    Digest suffix_digest


cdef struct Prefix:
    Text text
    uint64_t shifted[COMMON_LENGTHS]  # hash(text) * BASE^length


cdef struct Body:
    const Macro* macros
    const Prefix* prefixes
    Py_ssize_t count, prefix_count
    Py_ssize_t lowest, highest  # of the rows at which templates start it


cdef struct Template:
    Py_ssize_t body, row
    Py_ssize_t at  # both, as a place in the memo's entries
    uint32_t prefix


# A token in hand: its row in the memo, and its position in the tokens sequence[0] to sequence[1].
cdef struct Token:
    Py_ssize_t row, position
    const int64_t* sequence


cdef struct Cell:
    Digest digest
    uint64_t scrambled


cdef Text text_of(bytes literal) noexcept:
    return Text(literal, len(literal))


cdef inline Cell cell_of(Digest text) noexcept nogil:
    return Cell(text, scramble(text.value, text.length))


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

    def __cinit__(self, Extractor extractor not None):
        cdef Py_ssize_t cells = extractor.width * extractor.span
        self.ids, self.keys, self.scratch = new_buffer(), new_buffer(), new_buffer()
        self.cells = <Cell*>self.scratch.extend(
            cells * sizeof(Cell) + (1 + extractor.body_count) * extractor.span * sizeof(int32_t))
        self.missed = <int32_t*>(self.cells + cells)
        self.entries = <uint32_t*>self.missed + extractor.span + extractor.reach
        self.cells += extractor.reach

    cdef inline void forget(self) noexcept nogil:
        self.era, self.ids.size = self.era + 1, 0


@cython.final
cdef class Extractor:
    """Compiled templates. Each is (literals, macros), with n + 1 bytes around n (row, column).

    Tokens before position `first` get no attributes: edge templates start at 1. Beyond the
    sequence, cells are _B-1 and so on, but for the columns that have `markers`: five to stand
    before it and five after, of which the outermost repeat.
    """

    cdef list owned  # what the pointers point to
    cdef list idle  # Memos
    cdef Template* templates
    cdef Body* bodies
    cdef Text* markers  # by slot: what stands up to `reach` rows before and after a sequence
    cdef Cell* marker_cells
    cdef Py_ssize_t* used_columns
    cdef Py_ssize_t count, body_count, first, reach, span, width
    cdef readonly Py_ssize_t columns  # that a row must have

    def __init__(self, list templates, Py_ssize_t first, dict markers=None):
        cdef Py_ssize_t k
        cells = [cell for _, macros in templates for cell in macros]
        used = sorted({column for _, column in cells})
        self.count, self.first, self.width = len(templates), first, len(used)
        self.columns = max(used, default=-1) + 1
        self.reach = max([abs(row) for row, _ in cells], default=0)
        self.span = ROWS_AT_ONCE + 2 * self.reach
        self.owned, self.idle = [templates], []
        self.add_columns(used, markers or {})

        self.templates = <Template*>self.allocate(self.count * sizeof(Template))
        bodies = {}
        for k, (literals, macros) in enumerate(templates):
            start = macros[0][0] if macros else 0
            body = tuple([(row - start, used.index(column), suffix)
                          for (row, column), suffix in zip(macros, literals[1:], strict=True)])
            number, prefixes, starts = bodies.setdefault(body, (len(bodies), {}, []))
            starts.append(start)
            self.templates[k] = Template(number, start, number * self.span + start,
                                         prefixes.setdefault(literals[0], len(prefixes)))
        self.bodies = <Body*>self.allocate(len(bodies) * sizeof(Body))
        for body, (_, prefixes, starts) in bodies.items():
            self.add_body(body, list(prefixes), starts)

    cdef void* allocate(self, Py_ssize_t size) except NULL:
        cdef Buffer memory = new_buffer()
        self.owned.append(memory)
        return memory.extend(size)

    cdef int add_columns(self, list used, dict markers) except -1:
        cdef Py_ssize_t k, n, size = 2 * self.reach
        self.markers = <Text*>self.allocate(self.width * size * sizeof(Text))
        self.marker_cells = <Cell*>self.allocate(self.width * size * sizeof(Cell))
        self.used_columns = <Py_ssize_t*>self.allocate(self.width * sizeof(Py_ssize_t))
        usual = [f"_B{k:+}".encode() for k in range(-self.reach, self.reach + 1) if k]
        self.owned += (usual, markers)
        for k, column in enumerate(used):
            self.used_columns[k], own = column, markers.get(column)
            for n in range(size):
                marker = own[min(max(n - self.reach + 5, 0), 9)] if own else usual[n]
                self.markers[k * size + n] = text_of(marker)
                self.marker_cells[k * size + n] = cell_of(digest(marker, len(marker)))
        return 0

    cdef int add_body(self, tuple body, list literals, list starts) except -1:
        cdef Macro* macros = <Macro*>self.allocate(len(body) * sizeof(Macro))
        cdef Prefix* prefixes = <Prefix*>self.allocate(len(literals) * sizeof(Prefix))
        cdef Py_ssize_t k, length
        cdef uint64_t value
        for k, (row, slot, suffix) in enumerate(body):
            macros[k] = Macro(row, slot, slot * self.span + row, scramble(k, 0) | 1,
                              text_of(suffix), digest(suffix, len(suffix)))
        for k, literal in enumerate(literals):
            prefixes[k].text, value = text_of(literal), digest(literal, len(literal)).value
            for length in range(COMMON_LENGTHS):
                prefixes[k].shifted[length] = to_key(multiply_add(value, power_of(length), 0))
        self.bodies[self.body_count] = Body(macros, prefixes, len(body), len(literals),
                                            min(starts), max(starts))
        self.body_count += 1
        return 0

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

    cdef void read_cells(self, Cells cells, const int64_t* sequence, Py_ssize_t first,
                         Py_ssize_t rows, Cell* out) noexcept nogil:
        cdef Py_ssize_t t, c, column, reach = self.reach, token = sequence[0] + first
        cdef Py_ssize_t before = sequence[0] - token, after = sequence[1] - token
        cdef const Cell* markers
        for c in range(self.width):
            column, markers = self.used_columns[c], self.marker_cells + (2 * c + 1) * reach
            for t in range(-reach, before):
                out[t] = markers[t - before]
            for t in range(max(-reach, before), min(rows + reach, after)):
                out[t] = cell_of(digest_at(cells, token + t, column))
            for t in range(after, rows + reach):
                out[t] = markers[t - after]
            out += self.span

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

    cdef int spell(self, const Template* template, Cells cells, const int64_t* sequence,
                   Py_ssize_t position, Buffer out) except -1 nogil:
        """Append an attribute's name. This happens once per distinct attribute."""
        cdef const Body* body = self.bodies + template.body
        cdef Text text = body.prefixes[template.prefix].text
        cdef const Macro* macro
        cdef const Text* after
        cdef Py_ssize_t m, t, length = sequence[1] - sequence[0]
        out.append(text.data, text.length)
        for m in range(body.count):
            macro = body.macros + m
            t = position + template.row + macro.row
            after = self.markers + (2 * macro.slot + 1) * self.reach
            text = (after[t] if t < 0 else after[t - length] if t >= length
                    else cell_at(cells, sequence[0] + t, self.used_columns[macro.slot]))
            out.append(text.data, text.length)
            out.append(macro.suffix.data, macro.suffix.length)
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


cdef inline Digest hash_body(const Macro* macros, Py_ssize_t count,
                             const Cell* cells) noexcept nogil:
    """Without its power."""
    cdef Py_ssize_t m, length = 0
    cdef uint64_t value = 0
    cdef Digest cell
    for m in range(count):
        cell = cells[macros[m].at].digest
        value = concatenate(value, cell) if m else cell.value
        if macros[m].suffix.length:
            value = concatenate(value, macros[m].suffix_digest)
        length += cell.length + macros[m].suffix.length
    return Digest(to_key(value), 0, length)


cdef inline uint64_t key_of(const Prefix* prefix, Digest body) noexcept nogil:
    return to_key(prefix.shifted[body.length] + body.value if body.length < COMMON_LENGTHS
                  else multiply_add(prefix.shifted[0], power_of(body.length), body.value))
