from libc.stdint cimport int64_t, uint32_t, uint64_t

from _crfc.buffer cimport Buffer
from _crfc.hashing cimport Digest, concatenate, multiply_add, power_of, to_key
from _crfc.text.cells cimport Cells, Text


cdef enum:
    ROWS_AT_ONCE = 256  # so that many look-ups wait for memory together
    COMMON_LENGTHS = 48


cdef struct Macro:
    Py_ssize_t row  # from the body's first macro
    Py_ssize_t slot  # the column's place among those in use
    Py_ssize_t at  # both, as a place among the cells in hand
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
    Py_ssize_t at  # both, as a place in an array by body and row
    uint32_t prefix


cdef struct Cell:
    Digest digest
    uint64_t scrambled


cdef class Templates:
    cdef list owned  # what the pointers point to
    cdef Template* templates
    cdef Body* bodies
    cdef Text* markers  # by slot: what stands up to `reach` rows before and after a sequence
    cdef Cell* marker_cells
    cdef Py_ssize_t* used_columns
    cdef Py_ssize_t count, body_count, first, reach, width
    cdef Py_ssize_t span  # the most rows in hand, with those within reach of them
    cdef readonly Py_ssize_t columns  # that a row must have

    cdef void* allocate(self, Py_ssize_t size) except NULL
    cdef int add_columns(self, list used, dict markers) except -1
    cdef int add_body(self, tuple body, list literals, list starts) except -1
    cdef void read_cells(self, Cells cells, const int64_t* sequence, Py_ssize_t first,
                         Py_ssize_t rows, Cell* out) noexcept nogil
    cdef int spell(self, const Template* template, Cells cells, const int64_t* sequence,
                   Py_ssize_t position, Buffer out) except -1 nogil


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
