"""The lines of CRF++'s and Wapiti's text models. Nothing here trusts a count."""

cimport cython
from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport ldexp
from libc.stdint cimport int64_t
from libc.string cimport strcspn

import numpy as np

from _crfc.buffer cimport Buffer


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
