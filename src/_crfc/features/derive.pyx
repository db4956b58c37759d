"""New columns by template functions, which templates then read like any others."""

cimport cython
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from _crfc.buffer cimport Buffer, new_buffer
from _crfc.features.functions cimport FIRST, Call, Calls, Scratch, apply
from _crfc.features.regex cimport Regex
from _crfc.hashing cimport Digest, scramble_padded
from _crfc.table cimport Table
from _crfc.text.cells cimport Cells, Text, add_shared, cell_at

cdef enum:
    MEMO_BITS = 14
    MEMO_BYTES = 1 << 19  # beyond which it starts afresh
    KEPT_BYTES = 1 << 23  # beyond which it is not kept for the next call


cdef struct Source:
    Py_ssize_t parent  # an earlier source that makes its first calls, or -1
    Calls calls  # the others
    bint is_positional
    Py_ssize_t rank  # among the adjacent sources of its column that are not positional


cdef struct Remembered:
    uint64_t key
    int64_t first  # the number of its first derived cell


@cython.final
@cython.no_gc
cdef class Memo:
    """What was derived from the cells that were met lately. One call at a time uses it."""

    cdef Remembered slots[1 << MEMO_BITS]
    cdef Buffer text, bounds, digests  # as in Cells
    cdef Scratch scratch

    def __cinit__(self, Cells empty not None):
        self.text, self.bounds, self.digests = empty.text, empty.bounds, empty.digests
        self.scratch = Scratch()

    cdef void forget(self) noexcept:
        """In place: new buffers each time would fragment the heap of a long job."""
        memset(self.slots, 0, sizeof(self.slots))
        self.text.size, self.digests.size, self.bounds.size = 0, 0, sizeof(int64_t)


@cython.final
@cython.no_gc
cdef class Lease:
    """Makes a memo idle again when nothing reads its cells any longer."""

    cdef Memo memo
    cdef list idle

    def __dealloc__(self):
        if self.memo is None:
            return
        cdef Scratch scratch = self.memo.scratch
        if (self.memo.text.capacity + self.memo.digests.capacity + scratch.even.capacity
                + scratch.odd.capacity + scratch.regex.capacity) < KEPT_BYTES:
            self.idle.append(self.memo)


cdef int64_t evaluate(const Source* source, Cells cells, const int64_t* sequence, int64_t token,
                      Memo memo, Cells derived) except -1 nogil:
    """Add a token's cell for this source to `derived`, and return its number."""
    cdef Text text = cell_at(cells, token, source.calls.column)
    if source.parent >= 0:  # the result may be a part of that cell, which must not move
        derived.text.reserve(cell_at(derived, token, source.parent).length)
        text = cell_at(derived, token, source.parent)
    apply(source.calls, cells, sequence, token, memo.scratch, &text)
    return add_shared(derived, text)


@cython.final
cdef class Deriver:
    """Each source is (column, parent, calls), and each call (function, int, Table, Regex or None).

    Sources that read the same column should be adjacent.
    """

    cdef Buffer memory
    cdef object owned
    cdef list idle  # Memos
    cdef Source* sources
    cdef Py_ssize_t count

    def __init__(self, list sources):
        cdef Py_ssize_t k, parent, rank = 0
        cdef Call* call
        self.owned, self.count, self.memory, self.idle = sources, len(sources), new_buffer(), []
        self.memory.reserve(self.count * sizeof(Source)
                            + sum([len(calls) for _, _, calls in sources]) * sizeof(Call))
        self.sources = <Source*>self.memory.extend(self.count * sizeof(Source))
        for k, (column, parent, calls) in enumerate(sources):
            rank = rank if k and column == self.sources[k - 1].calls.column else 0
            self.sources[k] = Source(
                parent, Calls(<Call*>self.memory.reserve(0), len(calls), column),
                parent >= 0 and self.sources[parent].is_positional, rank)
            for function, argument in calls:
                call = <Call*>self.memory.extend(sizeof(Call))
                call.function = function
                self.sources[k].is_positional |= call.function >= FIRST
                if isinstance(argument, Table):
                    call.members = (<Table>argument).slots
                elif isinstance(argument, Regex):
                    call.regex = &(<Regex>argument).program
                elif argument is not None:
                    call.number = argument
            rank += not self.sources[k].is_positional

    def derive(self, Cells cells not None):
        """A column for each source."""
        cdef Cells derived = Cells(self.count)
        cdef Memo memo
        cdef Py_ssize_t last, first = 0
        derived.share(cells.offsets)
        try:
            memo = self.idle.pop()
        except IndexError:
            memo = Memo(derived)
        if memo.text.size + memo.digests.size > MEMO_BYTES:
            memo.forget()
        derived.text, derived.bounds, derived.digests = memo.text, memo.bounds, memo.digests
        with nogil:
            for last in range(1, self.count + 1):
                if (last == self.count
                        or self.sources[last].calls.column != self.sources[first].calls.column):
                    self.derive_from_column(first, last, cells, memo, derived)
                    first = last
        cdef Lease lease = Lease.__new__(Lease)
        lease.memo, lease.idle, derived.lease = memo, self.idle, lease
        return derived

    cdef int derive_from_column(self, Py_ssize_t first, Py_ssize_t last, Cells cells, Memo memo,
                                Cells derived) except -1 nogil:
        cdef const int64_t* sequence = <int64_t*>cells.offsets.data
        cdef int64_t* numbers = <int64_t*>derived.numbers.data
        cdef const Source* sources = self.sources
        cdef Py_ssize_t token, k, column = sources[first].calls.column
        cdef Remembered* slot
        cdef uint64_t key
        cdef Text text
        for token in range(cells.tokens):
            while sequence[1] <= token:
                sequence += 1
            text = cell_at(cells, token, column)
            key = scramble_padded(text.data, text.length, <uint64_t>first << 48)
            slot = &memo.slots[key >> 64 - MEMO_BITS]
            if slot.key != key:
                slot[0] = Remembered(key, memo.digests.size // sizeof(Digest))
                for k in range(first, last):
                    if not sources[k].is_positional:
                        numbers[k] = evaluate(sources + k, cells, sequence, token, memo, derived)
            for k in range(first, last):
                numbers[k] = (evaluate(sources + k, cells, sequence, token, memo, derived)
                              if sources[k].is_positional else slot.first + sources[k].rank)
            numbers += self.count
        return 0
