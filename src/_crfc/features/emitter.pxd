cimport cython
from libc.stdint cimport uint64_t

from _crfc.buffer cimport Buffer, grow
from _crfc.features.attributes cimport Attributes
from _crfc.features.functions cimport affix
from _crfc.hashing cimport Digest, concatenate, digest_padded, multiply_add, to_key
from _crfc.table cimport Table, Vocabulary
from _crfc.text.cells cimport Cells, Text, cell_at, digest_at


@cython.final
cdef class Parts:
    cdef Cells texts
    cdef Buffer digests


@cython.final
cdef class Emitter:
    cdef Parts parts
    cdef Cells words
    cdef Table table
    cdef Vocabulary vocabulary
    cdef Attributes attributes
    cdef Buffer keys, values, counts, name
    cdef uint64_t value  # the hash of the name so far
    cdef Py_ssize_t count  # of the current item's attributes

    cdef int name_attribute(self, uint64_t key) except -1 nogil
    cdef Attributes finish(self)


cdef inline int spell(Emitter out, Text text) except -1 nogil:
    return out.name.append(text.data, text.length)


cdef inline int add_part(Emitter out, Py_ssize_t part) except -1 nogil:
    out.value = concatenate(out.value, (<Digest*>out.parts.digests.data)[part])
    return out.vocabulary is not None and spell(out, cell_at(out.parts.texts, part, 0))


cdef inline int add_word(Emitter out, Py_ssize_t token) except -1 nogil:
    out.value = concatenate(out.value, digest_at(out.words, token, 0))
    return out.vocabulary is not None and spell(out, cell_at(out.words, token, 0))


cdef inline int add_hidden(Emitter out, uint64_t value) except -1 nogil:
    """A hash that changes the attribute's key, but does not show in its name."""
    out.value = multiply_add(out.value, 1, value)
    return 0


cdef inline int add_suffix(Emitter out, Py_ssize_t token, Py_ssize_t characters) except -1 nogil:
    cdef Text text = affix(cell_at(out.words, token, 0), characters, True)
    out.value = concatenate(out.value, digest_padded(text.data, text.length))
    return out.vocabulary is not None and spell(out, text)


cdef inline int emit(Emitter out, float value=1) except -1 nogil:
    """Give the current item the attribute that was spelt. One without a value counts only once."""
    cdef uint64_t key = to_key(out.value)
    cdef const uint64_t* own = <uint64_t*>(out.keys.data + out.keys.size) - out.count
    cdef bint is_idle = value == 0
    cdef Py_ssize_t k
    for k in range(out.count if out.values is None else 0):
        is_idle |= own[k] == key
    if not is_idle:
        (<uint64_t*>grow(out.keys, sizeof(key)))[0] = key
        if out.values is not None:
            (<float*>grow(out.values, sizeof(value)))[0] = value
        if out.vocabulary is not None:
            out.name_attribute(key)
        out.count += 1
    out.value, out.name.size = 0, 0
    return 0


cdef inline int emit_part(Emitter out, Py_ssize_t part, float value=1) except -1 nogil:
    add_part(out, part)
    return emit(out, value)


cdef inline int end_item(Emitter out) except -1 nogil:
    (<Py_ssize_t*>grow(out.counts, sizeof(Py_ssize_t)))[0] = out.count
    out.count = 0
    return 0
