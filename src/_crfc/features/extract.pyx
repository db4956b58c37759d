"""Expands templates to attribute keys by composing digests, without the GIL.

A template is a literal prefix and a body: cells, each followed by literal text. Templates such as
U1:%x[-1,0]/%x[0,0] and U2:%x[0,0]/%x[1,0] have the same body one row apart, so each distinct
body is hashed once per row. What the prefix adds depends only on the body's length.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from _crfc.buffer cimport Buffer, new_buffer
from _crfc.features.attributes cimport Attributes
from _crfc.hashing cimport Digest, concatenate, digest, multiply_add, power_of, to_key
from _crfc.table cimport Table, Vocabulary, find_all
from _crfc.text.cells cimport Cells, Text, cell_at, digest_at

cdef enum:
    ROWS_AT_ONCE = 128
    COMMON_LENGTHS = 48


cdef struct Macro:
    Py_ssize_t row  # from the body's first macro
    Py_ssize_t slot  # the column's place among those in use
    Text suffix
    Digest suffix_digest


cdef struct Body:
    const Macro* macros
    Py_ssize_t count
    Py_ssize_t lowest  # of the rows at which templates start it
    Py_ssize_t highest


cdef struct Hashed:
    uint64_t value
    Py_ssize_t length


cdef struct Template:
    Py_ssize_t body
    Py_ssize_t row
    Text prefix
    uint64_t shifted[COMMON_LENGTHS]  # hash(prefix) * BASE^length


cdef Text text_of(bytes literal) noexcept:
    return Text(literal, len(literal))


@cython.final
cdef class Extractor:
    """Compiled templates. Each is (literals, macros), with n + 1 bytes around n (row, column).

    Tokens before position `first` get no attributes: edge templates start at 1. Beyond the
    sequence, cells are _B-1 and so on, but for the columns that have `markers`: five to stand
    before it and five after, of which the outermost repeat.
    """

    cdef list owned  # what the pointers point to
    cdef Template* templates
    cdef Body* bodies
    cdef Text* markers  # by slot: what stands up to `reach` rows before and after a sequence
    cdef Digest* marker_digests
    cdef Py_ssize_t* used_columns
    cdef Py_ssize_t count, body_count, first, reach, width
    cdef readonly Py_ssize_t columns  # that a row must have

    def __init__(self, list templates, Py_ssize_t first, dict markers=None):
        cdef Py_ssize_t k, n, length, size
        cdef Template* template
        cdef uint64_t prefix_value
        cells = [cell for _, macros in templates for cell in macros]
        used = sorted({column for _, column in cells})
        self.count, self.first, self.width = len(templates), first, len(used)
        self.columns = max(used, default=-1) + 1
        self.reach = max([abs(row) for row, _ in cells], default=0)
        self.owned, size = [templates], 2 * self.reach
        self.markers = <Text*>self.allocate(self.width * size * sizeof(Text))
        self.marker_digests = <Digest*>self.allocate(self.width * size * sizeof(Digest))
        usual = [f"_B{k:+}".encode() for k in range(-self.reach, self.reach + 1) if k]
        self.owned += (usual, markers)
        self.used_columns = <Py_ssize_t*>self.allocate(self.width * sizeof(Py_ssize_t))
        for k, column in enumerate(used):
            self.used_columns[k] = column
            own = markers.get(column) if markers else None
            for n in range(size):
                marker = own[min(max(n - self.reach + 5, 0), 9)] if own else usual[n]
                self.markers[k * size + n] = text_of(marker)
                self.marker_digests[k * size + n] = digest(marker, len(marker))

        self.templates = <Template*>self.allocate(self.count * sizeof(Template))
        self.bodies = <Body*>self.allocate(self.count * sizeof(Body))
        numbers = {}
        for k, (literals, macros) in enumerate(templates):
            template = self.templates + k
            template.row, template.prefix = macros[0][0] if macros else 0, text_of(literals[0])
            body = tuple([(row - template.row, column, suffix)
                          for (row, column), suffix in zip(macros, literals[1:], strict=True)])
            template.body = numbers.setdefault(body, len(numbers))
            if template.body == self.body_count:
                self.add_body(body, template.row, used)
            self.bodies[template.body].lowest = min(self.bodies[template.body].lowest, template.row)
            self.bodies[template.body].highest = max(self.bodies[template.body].highest,
                                                     template.row)
            prefix_value = digest(template.prefix.data, template.prefix.length).value
            for length in range(COMMON_LENGTHS):
                template.shifted[length] = to_key(multiply_add(prefix_value, power_of(length), 0))

    cdef void* allocate(self, Py_ssize_t size) except NULL:
        cdef Buffer memory = new_buffer()
        self.owned.append(memory)
        return memory.extend(size)

    cdef int add_body(self, tuple body, Py_ssize_t row, list used) except -1:
        cdef Macro* macros = <Macro*>self.allocate(len(body) * sizeof(Macro))
        cdef Py_ssize_t m
        for m, (offset, column, suffix) in enumerate(body):
            macros[m].row, macros[m].slot = offset, used.index(column)
            macros[m].suffix = text_of(suffix)
            macros[m].suffix_digest = digest(macros[m].suffix.data, macros[m].suffix.length)
        self.bodies[self.body_count] = Body(macros, len(body), row, row)
        self.body_count += 1
        return 0

    def look_up(self, Cells cells not None, Table table not None):
        """The ids of the attributes that a model knows."""
        return self.extract(cells, table, None)

    def collect(self, Cells cells not None, Vocabulary vocabulary not None):
        """The ids of all attributes, adding new ones to the vocabulary."""
        return self.extract(cells, None, vocabulary)

    cdef Attributes extract(self, Cells cells, Table table, Vocabulary vocabulary):
        assert cells.columns >= self.columns
        cdef Attributes found = Attributes(cells.offsets, False)
        cdef Py_ssize_t most = min(cells.tokens, ROWS_AT_ONCE), span = most + 2 * self.reach
        cdef Py_ssize_t digest_size = span * self.width * sizeof(Digest)
        cdef Py_ssize_t hashed_size = span * self.body_count * sizeof(Hashed)
        cdef Buffer scratch = new_buffer()
        cdef char* memory = scratch.extend(digest_size + hashed_size + most * self.count * 8)
        cdef Digest* digests = <Digest*>memory + self.reach * self.width
        cdef Hashed* hashed = <Hashed*>(memory + digest_size) + self.reach * self.body_count
        cdef uint64_t* keys = <uint64_t*>(memory + digest_size + hashed_size)
        cdef const int64_t* offsets = <int64_t*>cells.offsets.data
        cdef Py_ssize_t counts[ROWS_AT_ONCE]
        cdef Py_ssize_t s, t, length, rows
        with nogil:
            for t in range(most):
                counts[t] = self.count
            found.offsets.reserve(cells.tokens * sizeof(int64_t))
            found.ids.reserve(cells.tokens * self.count * sizeof(int32_t))
            for s in range(cells.sequences):
                t, length = 0, offsets[s + 1] - offsets[s]
                while t < min(self.first, length):
                    found.end_token()
                    t += 1
                while t < length:
                    rows = min(length - t, ROWS_AT_ONCE)
                    self.hash_cells(cells, offsets + s, t, rows, digests)
                    self.hash_bodies(digests, rows, hashed)
                    self.add_prefixes(hashed, rows, keys)
                    if table is not None:
                        found.look_up(table, keys, NULL, counts, rows)
                    else:
                        self.add(found, vocabulary, keys, cells, offsets + s, t, rows)
                    t += rows
        return found

    cdef inline Text cell(self, Cells cells, const int64_t* sequence, Py_ssize_t t,
                          Py_ssize_t slot) noexcept nogil:
        """Position t of the tokens sequence[0] to sequence[1], or a marker outside them."""
        cdef const Text* after = self.markers + (2 * slot + 1) * self.reach
        if t < 0:
            return after[t]
        if sequence[0] + t >= sequence[1]:
            return after[sequence[0] + t - sequence[1]]
        return cell_at(cells, sequence[0] + t, self.used_columns[slot])

    cdef void hash_cells(self, Cells cells, const int64_t* sequence, Py_ssize_t first,
                         Py_ssize_t rows, Digest* digests) noexcept nogil:
        cdef Py_ssize_t t, c, column, width = self.width, token = sequence[0] + first
        cdef Py_ssize_t before = sequence[0] - token, after = sequence[1] - token
        cdef const Digest* markers
        for c in range(width):
            column, markers = self.used_columns[c], self.marker_digests + (2 * c + 1) * self.reach
            for t in range(-self.reach, before):
                digests[t * width + c] = markers[t - before]
            for t in range(max(-self.reach, before), min(rows + self.reach, after)):
                digests[t * width + c] = digest_at(cells, token + t, column)
            for t in range(after, rows + self.reach):
                digests[t * width + c] = markers[t - after]

    cdef void hash_bodies(self, const Digest* digests, Py_ssize_t rows,
                          Hashed* hashed) noexcept nogil:
        cdef Py_ssize_t b, width = self.width, stride = self.body_count
        cdef Body body
        for b in range(stride):
            body = self.bodies[b]
            # The usual counts become constants, which unrolls the loop over the macros.
            if body.count == 1:
                hash_body(body, 1, digests, width, rows, hashed + b, stride)
            elif body.count == 2:
                hash_body(body, 2, digests, width, rows, hashed + b, stride)
            else:
                hash_body(body, body.count, digests, width, rows, hashed + b, stride)

    cdef void add_prefixes(self, const Hashed* hashed, Py_ssize_t rows,
                           uint64_t* keys) noexcept nogil:
        """Write the keys, token by token."""
        cdef Py_ssize_t k, t, count = self.count, stride = self.body_count
        cdef const Template* template
        cdef const Hashed* body
        for k in range(count):
            template = self.templates + k
            body = hashed + template.row * stride + template.body
            for t in range(rows):
                keys[t * count + k] = to_key(
                    template.shifted[body.length] + body.value
                    if body.length < COMMON_LENGTHS
                    else multiply_add(template.shifted[0], power_of(body.length), body.value))
                body += stride

    cdef int add(self, Attributes found, Vocabulary vocabulary, const uint64_t* keys, Cells cells,
                 const int64_t* sequence, Py_ssize_t first, Py_ssize_t rows) except -1 nogil:
        cdef Py_ssize_t t, k
        cdef int32_t* ids = <int32_t*>found.ids.reserve(rows * self.count * sizeof(int32_t))
        find_all(vocabulary.slots, keys, rows * self.count, ids)
        for t in range(rows):
            for k in range(self.count):
                if ids[k] < 0:
                    ids[k] = vocabulary.add(keys[k])
                    if vocabulary.lacks_name():
                        self.spell(self.templates + k, cells, sequence, first + t,
                                   vocabulary.name_buffer)
                        vocabulary.end_name()
            ids += self.count
            keys += self.count
            found.ids.size += self.count * sizeof(int32_t)
            found.end_token()
        return 0

    cdef int spell(self, const Template* template, Cells cells, const int64_t* sequence,
                   Py_ssize_t t, Buffer out) except -1 nogil:
        """Append an attribute's name. This happens once per distinct attribute."""
        cdef Body body = self.bodies[template.body]
        cdef Py_ssize_t m
        cdef Text text
        out.append(template.prefix.data, template.prefix.length)
        for m in range(body.count):
            text = self.cell(cells, sequence, t + template.row + body.macros[m].row,
                             body.macros[m].slot)
            out.append(text.data, text.length)
            out.append(body.macros[m].suffix.data, body.macros[m].suffix.length)
        return 0


cdef inline void hash_body(Body body, Py_ssize_t count, const Digest* digests, Py_ssize_t width,
                           Py_ssize_t rows, Hashed* out, Py_ssize_t stride) noexcept nogil:
    cdef Py_ssize_t t, m, length
    cdef uint64_t value
    cdef const Macro* macro
    cdef Digest cell
    for t in range(body.lowest, rows + body.highest):
        value = length = 0
        for m in range(count):
            macro = body.macros + m
            cell = digests[(t + macro.row) * width + macro.slot]
            value = concatenate(value, cell) if m else cell.value
            if macro.suffix.length:
                value = concatenate(value, macro.suffix_digest)
            length += cell.length + macro.suffix.length
        out[t * stride] = Hashed(to_key(value), length)
