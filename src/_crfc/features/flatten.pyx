"""Feature dicts and lists to attributes, named as python-crfsuite names them.

    ["a", "b"]          a = 1, b = 1          {"k": 0.5}          k = 0.5
    {"k": "v"}          k:v = 1               {"k": True}         k = 1 (False: 0)
    {"k": ["p", "q"]}   k:p = 1, k:q = 1      {"k": {"m": "v"}}   k:m:v = 1
"""

cimport cython
from cpython.dict cimport PyDict_Next
from cpython.exc cimport PyErr_Clear
from cpython.ref cimport PyObject
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from collections.abc import Mapping, Set

from _crfc import InputError

from _crfc.borrowed cimport Py_False, Py_True, as_utf8, is_plain_str
from _crfc.buffer cimport Buffer, grow, new_buffer
from _crfc.features.attributes cimport Attributes
from _crfc.hashing cimport Digest, concatenate, digest, digest_word, to_key
from _crfc.kernels cimport Lists
from _crfc.table cimport Table, Vocabulary
from _crfc.text.cells cimport Text, as_list, utf8

cdef enum:
    MAX_DEPTH = 32
    USUAL_KEYS = 512  # in a sequence

# With weights bounded likewise, no float32 score can overflow.
MAX_VALUE = 1e12
cdef double max_value = MAX_VALUE
cdef Digest COLON
COLON = digest(":", 1)


# The keys that lead to a value, innermost first.
cdef struct Name:
    const Name* parent
    Text text
    uint64_t value  # the hash of the whole name
    int depth


cdef int spell(const Name* name, Buffer out) except -1:
    if name.parent:
        spell(name.parent, out)
        out.append(b":", 1)
    return out.append(name.text.data, name.text.length)


cdef inline uint64_t followed_by(uint64_t prefix, const char* text, Py_ssize_t n) noexcept:
    """Most names are a few bytes, which overlapping loads gather with no loop to mispredict."""
    cdef const uint8_t* data = <const uint8_t*>text
    cdef uint32_t low, high
    cdef uint64_t word
    if not 0 < n <= 8:
        return concatenate(prefix, digest(text, n))
    if n < 4:
        word = data[0] | data[n >> 1] << 8 * (n >> 1) | data[n - 1] << 8 * (n - 1)
    else:
        memcpy(&low, data, 4)
        memcpy(&high, data + n - 4, 4)
        word = low | <uint64_t>high << 8 * (n - 4)
    return concatenate(prefix, digest_word(word, n))


cdef inline void complete(Name* name, const Name* parent) noexcept:
    """Fill in a name whose text is set."""
    name.parent = parent
    name.depth = parent.depth + 1 if parent else 0
    name.value = followed_by(concatenate(parent.value, COLON) if parent else 0,
                             name.text.data, name.text.length)


cdef inline bint read_plainly(Name* name, const Name* parent, PyObject* text) noexcept:
    """Make a name of an ordinary str, and say whether it was one."""
    if not is_plain_str(text):
        return False
    name.text.data = as_utf8(text, &name.text.length)
    if name.text.data == NULL:
        PyErr_Clear()
        return False
    complete(name, parent)
    return True


cdef inline Text name_in(Vocabulary vocabulary, Py_ssize_t id) noexcept:
    cdef const int64_t* bounds = <int64_t*>vocabulary.bound_buffer.data + id
    return Text(vocabulary.name_buffer.data + bounds[0], bounds[1] - bounds[0])


cdef class Flattened:
    """A copy of one sequence's features, which can stand in for it. Many may share a vocabulary."""

    cdef Attributes attributes
    cdef Vocabulary vocabulary

    def __init__(self, tokens, Vocabulary vocabulary not None):
        self.attributes, self.vocabulary = collect((tokens,), vocabulary), vocabulary

    def __len__(self):
        if self.attributes is None:
            raise TypeError("__init__ was not called")
        return self.attributes.offsets.size // sizeof(int64_t) - 1

    def __iter__(self):
        """Each token's values by name."""
        tokens = [{} for _ in range(len(self))]
        cdef Lists lists = self.attributes.lists_from(0)
        cdef Py_ssize_t t, k
        cdef Text text
        for t, token in enumerate(tokens):
            for k in range(lists.offsets[t], lists.offsets[t + 1]):
                text = name_in(self.vocabulary, lists.ids[k])
                name = text.data[:text.length].decode(errors="replace")
                token[name] = token.get(name, 0) + lists.values[k]
        return iter(tokens)


@cython.final
@cython.no_gc
cdef class Flattener:
    """Looks attributes up in a table, or without one adds them to a vocabulary."""

    cdef Attributes found
    cdef Table table
    cdef Vocabulary vocabulary
    cdef Buffer keys, values, counts  # of the current sequence, awaiting one look-up
    cdef Py_ssize_t sequence, position, counted
    cdef object scalar_type  # the last one met that is no float or int, such as NumPy's

    cdef Attributes run(self, sequences):
        cdef int64_t tokens = 0
        self.found = Attributes(new_buffer(), True)
        self.found.sequence_offsets.append(&tokens, sizeof(tokens))
        self.keys, self.values, self.counts = new_buffer(), new_buffer(), new_buffer()
        self.keys.reserve(USUAL_KEYS * sizeof(uint64_t))
        self.values.reserve(USUAL_KEYS * sizeof(float))
        for sequence in sequences:
            self.position = self.counted = self.keys.size = self.values.size = self.counts.size = 0
            if isinstance(sequence, Flattened):
                self.add_flattened(sequence)
            else:
                for token in as_list(sequence, "a list of tokens", self.sequence, None):
                    self.add_collection(NULL, token)
                    self.end_token()
            if self.table is not None:
                self.found.look_up(self.table, <uint64_t*>self.keys.data, <float*>self.values.data,
                                   <Py_ssize_t*>self.counts.data, self.position)
            tokens += self.position
            self.found.sequence_offsets.append(&tokens, sizeof(tokens))
            self.sequence += 1
        return self.found

    cdef inline int end_token(self) except -1:
        cdef Py_ssize_t total = self.keys.size // sizeof(uint64_t)
        self.position += 1
        if self.table is None:
            return self.found.end_token()
        (<Py_ssize_t*>grow(self.counts, sizeof(Py_ssize_t)))[0] = total - self.counted
        self.counted = total
        return 0

    cdef int add_flattened(self, Flattened tokens) except -1:
        cdef Py_ssize_t t, k, length = Flattened.__len__(tokens)
        cdef Lists lists = tokens.attributes.lists_from(0)
        cdef Name name = Name(NULL, Text(NULL, 0), 0, 0)
        for t in range(length):
            for k in range(lists.offsets[t], lists.offsets[t + 1]):
                name.value = (<uint64_t*>tokens.vocabulary.key_buffer.data)[lists.ids[k]]
                if self.table is None:
                    name.text = name_in(tokens.vocabulary, lists.ids[k])
                self.emit(&name, lists.values[k])
            self.end_token()
        return 0

    cdef int add_collection(self, const Name* parent, items) except -1:
        cdef Py_ssize_t place = 0
        cdef PyObject* key
        cdef PyObject* value
        if parent and parent.depth == MAX_DEPTH:
            self.refuse(parent, f"nested more than {MAX_DEPTH} deep")
        if type(items) is dict:
            while PyDict_Next(items, &place, &key, &value):
                if value != Py_False or self.table is None:
                    self.add_usual_item(parent, key, value)
        elif type(items) is list or type(items) is tuple:
            for item in items:
                self.add_usual_item(parent, <PyObject*>item, Py_True)
        elif isinstance(items, Mapping):
            self.add_collection(parent, dict(items))
        elif isinstance(items, Set):
            # A set's order changes from run to run, and with it the rounding of the scores.
            self.add_collection(parent, sorted(items, key=str))
        elif isinstance(items, (str, bytes)) or not hasattr(items, "__iter__"):
            self.refuse(parent, f"expected {'a string, number, ' if parent else 'a '}dict or list "
                                f"of features, found {type(items).__name__}")
        else:
            self.add_collection(parent, list(items))
        return 0

    cdef inline int add_usual_item(self, const Name* parent, PyObject* key,
                                   PyObject* value) except -1:
        """Strings and booleans run no Python code, so they can stay borrowed."""
        cdef Name name, inner
        if value == Py_True or value == Py_False:
            if read_plainly(&name, parent, key):
                return self.emit(&name, value == Py_True)
        elif is_plain_str(value):
            if read_plainly(&name, parent, key) and read_plainly(&inner, &name, value):
                return self.emit(&inner, 1)
        own_key, own_value = <object>key, <object>value
        return self.add_item(parent, own_key, own_value)

    cdef int add_item(self, const Name* parent, key, value) except -1:
        cdef Name name
        if type(key) is str or isinstance(key, str):
            _owner = utf8(key, &name.text)
        elif isinstance(key, bytes):
            name.text = Text(<const char*>key, len(key))
        else:
            self.refuse(parent, f"expected a feature name, found {type(key).__name__} {key!r:.40}")
        complete(&name, parent)
        if value is True or value is False:
            return self.emit(&name, value is True)
        if type(value) is float or type(value) is int or type(value) is self.scalar_type:
            return self.add_number(&name, value)
        if type(value) is not dict and type(value) is not list:
            if isinstance(value, (str, bytes)):
                return self.add_item(&name, value, True)
            if hasattr(value, "__float__") and not getattr(value, "ndim", 0):
                if not hasattr(value, "__len__"):  # an array's type says nothing of the next one
                    self.scalar_type = type(value)
                return self.add_number(&name, value)
        return self.add_collection(&name, value)

    cdef int add_number(self, const Name* name, value) except -1:
        cdef double number = 0
        try:
            number = value
        except (OverflowError, TypeError, ValueError) as error:
            self.refuse(name, str(error))
        if not fabs(number) <= max_value:
            self.refuse(name, f"the value {number} is not a number between -{MAX_VALUE:g} and "
                              f"{MAX_VALUE:g}")
        return self.emit(name, <float>number)

    cdef inline int emit(self, const Name* name, float value) except -1:
        cdef uint64_t key = to_key(name.value)
        if self.table is None:
            (<int32_t*>grow(self.found.ids, sizeof(int32_t)))[0] = self.vocabulary.add(key)
            (<float*>grow(self.found.values, sizeof(float)))[0] = value
            if self.vocabulary.lacks_name():
                spell(name, self.vocabulary.name_buffer)
                self.vocabulary.end_name()
        elif value != 0:
            (<uint64_t*>grow(self.keys, sizeof(uint64_t)))[0] = key
            (<float*>grow(self.values, sizeof(float)))[0] = value
        return 0

    cdef int refuse(self, const Name* name, str cause) except -1:
        cdef Buffer spelt = new_buffer()
        if name:
            spell(name, spelt)
            cause = f"feature {bytes(spelt).decode(errors='replace')!r:.80}: {cause}"
        raise InputError(cause, self.sequence, self.position)


def look_up(sequences, Table table not None):
    """The ids and values of the attributes that a model knows."""
    cdef Flattener flattener = Flattener()
    flattener.table = table
    return flattener.run(sequences)


def collect(sequences, Vocabulary vocabulary not None):
    """The ids and values of all attributes, adding new ones to the vocabulary."""
    cdef Flattener flattener = Flattener()
    flattener.vocabulary = vocabulary
    return flattener.run(sequences)
