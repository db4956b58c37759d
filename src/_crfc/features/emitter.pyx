"""Attributes that code makes, whose names are spelt from fixed parts and from tokens.

The same code then serves training, which collects the names, and tagging, which only hashes them.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from _crfc.buffer cimport grow, new_buffer
from _crfc.features.attributes cimport Attributes
from _crfc.hashing cimport Digest
from _crfc.table cimport Table
from _crfc.text.cells cimport Cells, digest_at

from _crfc.text.cells import pack_strings


@cython.final
cdef class Parts:
    def __init__(self, texts):
        cdef Py_ssize_t k
        self.texts, self.digests = pack_strings(texts), new_buffer()
        for k in range(self.texts.tokens):
            (<Digest*>grow(self.digests, sizeof(Digest)))[0] = digest_at(self.texts, k, 0)


@cython.final
@cython.no_gc
cdef class Emitter:
    """Ids come from `known`: a model's Table, or a Vocabulary that grows."""

    def __cinit__(self, Parts parts not None, Cells words not None, known not None,
                  bint has_values):
        self.parts, self.words = parts, words
        self.attributes = Attributes(words.offsets, has_values)
        self.keys, self.counts, self.name = new_buffer(), new_buffer(), new_buffer()
        self.values = new_buffer() if has_values else None
        if type(known) is Table:
            self.table = known
        else:
            self.vocabulary = known

    cdef int name_attribute(self, uint64_t key) except -1 nogil:
        (<int32_t*>grow(self.attributes.ids, sizeof(int32_t)))[0] = self.vocabulary.add(key)
        if self.vocabulary.lacks_name():
            self.vocabulary.name_buffer.append(self.name.data, self.name.size)
            self.vocabulary.end_name()
        return 0

    cdef Attributes finish(self):
        cdef const Py_ssize_t* counts = <Py_ssize_t*>self.counts.data
        cdef Py_ssize_t k, items = self.counts.size // sizeof(Py_ssize_t)
        cdef int64_t* offsets
        cdef const float* values = NULL
        if self.values is not None:
            values = <float*>self.values.data
        with nogil:
            if self.vocabulary is None:
                self.attributes.look_up(self.table, <uint64_t*>self.keys.data, values, counts,
                                        items)
            else:
                offsets = <int64_t*>self.attributes.offsets.extend(items * sizeof(int64_t)) - 1
                for k in range(items):
                    offsets[k + 1] = offsets[k] + counts[k]
        if self.vocabulary is not None:
            self.attributes.values = self.values
        return self.attributes
