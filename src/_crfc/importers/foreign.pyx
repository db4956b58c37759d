"""The loops that read other tools' models. Nothing here trusts an offset or a count."""

cimport cython
from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport fabs, ldexp
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, strcspn

import numpy as np

from _crfc.buffer cimport Buffer
from _crfc.hashing cimport GROUP, concatenate, digest_word, to_key


# One weight. This is also CRFsuite's record, which can thus be read in place.
cdef packed struct Cell:
    uint32_t kind
    uint32_t row
    uint32_t column
    double weight


CELL = np.dtype([("kind", "<u4"), ("row", "<u4"), ("column", "<u4"), ("weight", "<f8")])


cdef inline uint32_t u32_at(const unsigned char* at) noexcept nogil:
    cdef uint32_t number
    memcpy(&number, at, sizeof(number))
    return number


def leading_cells(const Cell[::1] cells, uint32_t kind):
    """How many cells come before the last ones that are of another kind."""
    cdef Py_ssize_t k = cells.shape[0]
    while k and cells[k - 1].kind != kind:
        k -= 1
    return k


def lay_out(const Cell[::1] cells, Py_ssize_t rows, int64_t width, double limit):
    """Check cells of kind 0 in row order, and choose the rows that are stored whole.

    Returns the row that each new row is, how many are whole, and the offsets of the others.
    """
    cdef Py_ssize_t k, row, dense = 0, listed = 0
    cdef int64_t place, last = -1
    cdef int32_t[::1] ends = np.zeros(rows, np.int32)
    cdef bint is_bad = cells.shape[0] > INT32_MAX
    for k in range(cells.shape[0]):
        place = cells[k].row * width + cells[k].column
        if is_bad | (cells[k].row >= rows) | (cells[k].column >= width) | (place <= last) | (
                cells[k].kind != 0):
            raise ValueError(f"weight {k} is out of range or out of order")
        if not fabs(cells[k].weight) <= limit:
            raise ValueError(f"weight {k} is not finite")
        ends[cells[k].row], last = <int32_t>(k + 1), place

    # A listed weight is slower to add, so the first rows, which training met first and are
    # mostly the frequent ones, stay whole in as much room as the listed ones take.
    cdef Py_ssize_t frequent = cells.shape[0] // width, size, done = 0
    order, offsets = np.empty(rows + 1, np.int32), np.empty(rows + 2, np.int64)
    cdef int32_t[::1] chosen = order
    cdef int64_t[::1] offset = offsets
    cdef bint is_whole
    offset[0] = 0
    for row in range(rows):  # without branches; `ends` becomes the list of the listed rows
        size = max(ends[row] - done, 0)
        is_whole = (size > 0) & ((4 * size > width) | (row < frequent))
        chosen[dense] = ends[listed] = <int32_t>row
        offset[listed + 1] = offset[listed] + size
        dense, listed, done = dense + is_whole, listed + (size > 0) - is_whole, done + size
    order[dense:dense + listed] = ends[:listed]
    return order[:dense + listed], dense, offsets[:listed + 1]


def place_cells(const Cell[::1] cells, const int32_t[::1] order, int64_t width, int64_t dense,
                uint32_t[::1] columns, float[::1] weights):
    """Fill the layout that `lay_out` chose."""
    cdef Py_ssize_t k, whole = 0, listed = 0
    with nogil:
        for k in range(cells.shape[0]):
            whole += whole < dense and order[whole] < <int64_t>cells[k].row
            if whole < dense and order[whole] == <int64_t>cells[k].row:
                weights[whole * width + cells[k].column] = <float>cells[k].weight
            else:
                columns[listed] = cells[k].column
                weights[dense * width + listed] = <float>cells[k].weight
                listed += 1


def cqdb_strings(const unsigned char[::1] data, int64_t start, int64_t size, int64_t index,
                 int64_t count, const int32_t[::1] chosen):
    """(bounds, text, keys) of chosen strings of CRFsuite's chunk data[start : start + size].

    At `index` lie the offsets of records: an id, a length with the final zero, and the string.
    """
    cdef int64_t room = size - 13 * count  # for the text, unless records overlap
    if start + size + GROUP > data.shape[0] or room < 0 or index + 4 * count > size:
        raise ValueError("a table of strings does not fit")
    bounds, keys = np.empty(chosen.shape[0] + 1, np.int64), np.empty(chosen.shape[0], np.uint64)
    text = np.empty(room + GROUP, np.uint8)
    cdef int64_t[::1] bound = bounds
    cdef uint64_t[::1] key = keys
    cdef unsigned char[::1] out = text
    cdef const unsigned char* chunk = &data[start]
    cdef int64_t k, record, length, done, end = 0
    cdef uint64_t word, value
    bound[0] = 0
    for k in range(chosen.shape[0]):
        record = u32_at(chunk + index + 4 * <int64_t>chosen[k]) + <int64_t>8
        if record >= size or u32_at(chunk + record - 8) != <uint32_t>chosen[k]:
            raise ValueError(f"string {chosen[k]} is not where its index says")
        length, value, done = <int64_t>u32_at(chunk + record - 4) - 1, 0, 0
        if not 0 <= length < min(size - record, room - end + 1) or chunk[record + length]:
            raise ValueError(f"string {chosen[k]} does not end where it says")
        while done < length:  # copy and hash a word at a time
            memcpy(&word, chunk + record + done, GROUP)
            memcpy(&out[end + done], &word, GROUP)
            value = concatenate(value, digest_word(word, min(length - done, GROUP)))
            done += GROUP
        end += length
        bound[k + 1], key[k] = end, to_key(value)
    return bounds, text[:end], keys


@cython.final
cdef class Lines:
    """Reads a text model from `at` on. The zero that ends every bytes object stops each scan."""

    cdef bytes data
    cdef const char* start
    cdef const char* stop
    cdef const char* at

    def __init__(self, bytes data not None, Py_ssize_t at):
        assert 0 <= at <= len(data)
        self.data, self.start = data, data
        self.at, self.stop = self.start + at, self.start + len(data)

    cdef int refuse(self, str expected) except -1:
        cdef Py_ssize_t done = self.at - self.start
        line = self.data.count(b"\n", 0, done) + 1
        found = repr(self.data[done:done + 20]) if self.at < self.stop else "the end of the file"
        raise ValueError(f"line {line}: expected {expected}, found {found}")

    cdef inline bint skip(self, char byte) noexcept:
        cdef bint is_there = self.at[0] == byte
        self.at += is_there
        return is_there

    cdef int end_line(self) except -1:
        self.skip(b"\r")
        return 0 if self.skip(b"\n") else self.refuse("the end of a line")

    cdef int64_t whole(self, char then) except -1:
        """A whole number, and the byte that follows it unless that is 0."""
        cdef const char* first = self.at
        cdef int64_t number = 0
        while b"0" <= self.at[0] <= b"9" and self.at - first < 17:
            number = 10 * number + self.at[0] - 48
            self.at += 1
        if self.at == first or (then and not self.skip(then)):
            self.refuse(f"a number and {chr(then)!r}" if then else "a number")
        return number

    cdef double weight(self) except? -1:
        """A decimal, or C's hexadecimal such as -0x1.8p+2, and the end of its line."""
        cdef double sign = -1 if self.skip(b"-") else 1, number = 0
        cdef int64_t exponent = 0, step = 0
        cdef char* end
        if self.at[0] == b"0" and self.at[1] == b"x":
            self.at += 2
            while not self.skip(b"p"):
                if not step and self.skip(b"."):
                    step = 4
                if not (b"0" <= self.at[0] <= b"9" or b"a" <= self.at[0] <= b"f"):
                    self.refuse("a weight")
                number = 16 * number + self.at[0] - (48 if self.at[0] <= b"9" else 87)
                exponent -= step
                self.at += 1
            self.skip(b"+")
            exponent += -self.whole(0) if self.skip(b"-") else self.whole(0)
            number = ldexp(number, <int>min(max(exponent, -9999), 9999))
        elif b"0" <= self.at[0] <= b"9":
            number = PyOS_string_to_double(self.at, &end, NULL)
            self.at = end
        else:
            self.refuse("a weight")
        self.end_line()
        return sign * number

    cdef object room_for(self, int64_t count, dtype):
        """An array, if the rest of the file can have this many lines."""
        if not 0 <= count <= (self.stop - self.at) // 2:
            raise ValueError(f"it is too short for the {count:,} lines that it announces")
        return np.empty(count, dtype)

    def finish(self):
        if self.data[self.at - self.start:].strip():
            self.refuse("the end of the file")

    def counted_strings(self, int64_t count):
        """The starts and lengths of Wapiti's strings, on lines such as `3:abc,`."""
        result = self.room_for(count, np.int64), self.room_for(count, np.int64)
        cdef int64_t[::1] starts = result[0], lengths = result[1]
        cdef Py_ssize_t k
        for k in range(count):
            lengths[k] = self.whole(b":")
            starts[k] = self.at - self.start
            self.at += min(lengths[k], self.stop - self.at)
            if not self.skip(b","):
                self.refuse("a comma")
            self.end_line()
        return result

    def string_table(self):
        """The same, after a line `#qrk#COUNT`."""
        if not self.data.startswith(b"#qrk#", self.at - self.start):
            self.refuse("#qrk#")
        self.at += 5
        count = self.whole(0)
        self.end_line()
        return self.counted_strings(count)

    def indexed_weights(self, int64_t count):
        """The indices and weights on lines such as `7=0x1p-2`."""
        result = self.room_for(count, np.int64), self.room_for(count, np.float64)
        cdef int64_t[::1] indices = result[0]
        cdef double[::1] weights = result[1]
        cdef Py_ssize_t k
        for k in range(count):
            indices[k] = self.whole(b"=")
            weights[k] = self.weight()
        return result

    def numbered_strings(self):
        """The numbers, starts and lengths on lines such as `7 abc`, up to an empty line."""
        cdef Buffer found = Buffer()
        cdef int64_t* record
        while not self.skip(b"\n"):
            record = <int64_t*>found.extend(3 * sizeof(int64_t))
            record[0] = self.whole(b" ")
            record[1], record[2] = self.at - self.start, strcspn(self.at, "\n")
            self.at += record[2]
            self.end_line()
        return np.frombuffer(found, np.int64).reshape(-1, 3).T.copy()

    def weights(self, int64_t count):
        """One a line."""
        result = self.room_for(count, np.float32)
        cdef float[::1] weights = result
        cdef Py_ssize_t k
        for k in range(count):
            weights[k] = <float>self.weight()
        return result
