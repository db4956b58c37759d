# The gradient by attribute is the sum of the residual rows of the tokens that it fires on.
# One thread owns each attribute and adds in token order, so threads cannot change a bit.

from libc.stdint cimport int64_t

from _crfc.kernels cimport Row, Rows, Work, row_at
from _crfc.simd cimport LANES, prefetch_to_write

cdef enum:
    ENTRIES_AHEAD = 24
    WIDE = 128
    WIDE_AT_ONCE = 6


cdef inline int64_t row_start(const Rows* rows, Py_ssize_t attribute) noexcept nogil:
    return row_at(rows, attribute).weights - rows.weights


cdef inline Py_ssize_t attribute_ahead(const Work* work, Py_ssize_t entry) noexcept nogil:
    return work.entries.attributes[min(entry + ENTRIES_AHEAD, work.entries.count - 1)]


cdef inline void claim_row(const Rows* rows, Py_ssize_t attribute,
                           const float* vector) noexcept nogil:
    """Like `prefetch_floats`, but also takes the lines away from other cores."""
    cdef const float* start = vector + row_start(rows, attribute)
    cdef Py_ssize_t last = vectors_in(rows.width) * LANES - 1
    prefetch_to_write(start)
    prefetch_to_write(start + min(last, CACHE_LINE))
    prefetch_to_write(start + min(last, 2 * CACHE_LINE))


cdef inline Py_ssize_t sum_residuals(const Work* work, Py_ssize_t attribute, int64_t first,
                                     int64_t last, float* out) noexcept nogil:
    """Sum a stretch of an entry's tokens, in the columns that have weights. Returns how many."""
    cdef Row row = row_at(&work.rows, attribute)
    cdef Py_ssize_t k
    # Wide rows are read a few at a time from end to end, which the hardware can prefetch.
    cdef int64_t step = WIDE_AT_ONCE if work.rows.width > WIDE else last - first
    cdef const float* so_far = NULL
    cdef float* sums = work.spare if work.places else out
    while first < last:
        combine_listed(work.residuals, work.stride, work.entries.tokens, first,
                       min(first + step, last), so_far, min(work.rows.width, work.stride), sums)
        first, so_far = first + step, sums
    if work.places:
        sums[work.stride] = 0
        for k in range(row.size):
            out[k] = sums[work.places[row.columns[k] if row.columns else k]]
    elif attribute >= work.rows.dense:
        for k in range(row.size):  # columns ascend, so this can be done in place
            out[k] = out[row.columns[k]]
    return row.size


cdef inline Py_ssize_t next_wrong(const Work* work, Py_ssize_t entry) noexcept nogil:
    """The first entry from this one that fires on a wrongly labelled token, or `last`."""
    cdef const int64_t* offsets = work.entries.tokens.offsets
    cdef int64_t k = offsets[entry]
    while k < offsets[work.last] and not work.is_wrong[work.entries.tokens.ids[k]]:
        k += 1
    while entry < work.last and offsets[entry + 1] <= k:
        entry += 1
    return entry
