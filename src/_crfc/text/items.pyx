"""CRFsuite's data files: on each line a label, then attributes such as `a` or `a:0.5`."""

cimport cython
from cpython.conversion cimport PyOS_string_to_double
from libc.stdint cimport int32_t

from _crfc import InputError

from _crfc.buffer cimport Buffer
from _crfc.hashing cimport digest, to_key
from _crfc.table cimport Vocabulary
from _crfc.text.cells cimport Text, to_str


@cython.final
cdef class Parser:
    """Equal names become one str, since a training set repeats them millions of times."""

    cdef const char* at
    cdef Buffer field
    cdef Vocabulary seen
    cdef list names
    cdef public Py_ssize_t odd_values  # that are not numbers, or not only

    def __init__(self):
        self.field, self.seen, self.names = Buffer(), Vocabulary(), []

    cdef Text read_field(self) except *:
        """Up to a colon, tab or line end, with a zero after it. \\: and \\\\ are escapes."""
        cdef const char* at = self.at
        cdef Py_ssize_t size = 0
        cdef char* out = self.field.data
        while not (at[0] == b":" or at[0] == b"\t" or at[0] == b"\n"):
            at += at[0] == b"\\" and (at[1] == b":" or at[1] == b"\\")
            out[size] = at[0]
            size, at = size + 1, at + 1
        out[size], self.at = 0, at
        return Text(out, size)

    cdef str read_name(self):
        cdef Text name = self.read_field()
        cdef int32_t number = self.seen.add(to_key(digest(name.data, name.length).value))
        if number == len(self.names):
            self.names.append(to_str(name))
        return self.names[number]

    cdef double read_value(self) except? -1:
        """As C's atof reads it: any number at the start, or else 0."""
        if self.at[0] != b":":
            return 1
        self.at += 1
        cdef Text text = self.read_field()
        cdef const char* start = text.data
        cdef char* end = NULL
        cdef double value = 0
        if text.length == 0:
            return 1
        while start[0] == b" ":
            start += 1
        try:
            value = PyOS_string_to_double(start, &end, NULL)
        except ValueError:
            pass
        self.odd_values += end != text.data + text.length
        return value

    def parse(self, bytes data not None):
        """The sequences, as lists of dicts, and their labels. An error has its line's index."""
        assert data.endswith(b"\n")
        cdef const char* stop = <const char*>data + len(data)
        cdef Py_ssize_t line = -1
        cdef double value
        cdef dict token
        cdef list sequences = [[]], labels = [[]]
        self.at, one = data, 1.0
        self.field.reserve(len(data))
        while self.at < stop:
            line, token = line + 1, {}
            while self.at[0] == b"\t" or (self.at[0] == b" " and is_blank_to_end(self.at)):
                self.at += 1
            if self.at[0] != b"\n":
                label = self.read_name()
                value = self.read_value()
                if label != "@weight":
                    sequences[len(sequences) - 1].append(token)
                    labels[len(labels) - 1].append(label)
                elif value != 1:
                    raise InputError("give the weights of sequences with --weights", line, None)
            elif sequences[len(sequences) - 1]:
                sequences.append([])
                labels.append([])
            while self.at[0] != b"\n":
                if self.at[0] == b"\t":
                    self.at += 1
                    continue
                name = self.read_name()
                value = self.read_value()
                if name in token:
                    value += token[name]
                token[name] = one if value == 1 else value
            self.at += 1
        return [each for each in sequences if each], [each for each in labels if each]


cdef inline bint is_blank_to_end(const char* at) noexcept:
    while at[0] == b" " or at[0] == b"\t":
        at += 1
    return at[0] == b"\n"
