"""Templates, compiled so that an attribute's key comes from the digests of its cells.

A template is a literal prefix and a body: cells, each followed by literal text. Templates such as
U1:%x[-1,0]/%x[0,0] and U2:%x[0,0]/%x[1,0] have the same body one row apart. What a prefix adds to
the body's hash depends only on the body's length.
"""

from libc.stdint cimport int64_t, uint64_t

from _crfc.buffer cimport Buffer, new_buffer
from _crfc.hashing cimport Digest, digest, multiply_add, power_of, scramble, to_key
from _crfc.text.cells cimport Cells, Text, cell_at, digest_at


cdef Text text_of(bytes literal) noexcept:
    return Text(literal, len(literal))


cdef inline Cell cell_of(Digest text) noexcept nogil:
    return Cell(text, scramble(text.value, text.length))


cdef class Templates:
    """Each is (literals, macros), with n + 1 bytes around n (row, column).

    Tokens before position `first` get no attributes: edge templates start at 1. Beyond the
    sequence, cells are _B-1 and so on, but for the columns that have `markers`: five to stand
    before it and five after, of which the outermost repeat.
    """

    def __init__(self, list templates, Py_ssize_t first, dict markers=None):
        cdef Py_ssize_t k
        cells = [cell for _, macros in templates for cell in macros]
        used = sorted({column for _, column in cells})
        self.count, self.first, self.width = len(templates), first, len(used)
        self.columns = max(used, default=-1) + 1
        self.reach = max([abs(row) for row, _ in cells], default=0)
        self.span = ROWS_AT_ONCE + 2 * self.reach
        self.owned = [templates]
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

    cdef void read_cells(self, Cells cells, const int64_t* sequence, Py_ssize_t first,
                         Py_ssize_t rows, Cell* out) noexcept nogil:
        """Some tokens from position `first` on, and the rows within reach: a span a column."""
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
