# The gradient by attribute is the sum of the residual rows of the tokens that it fires on.
# One thread owns each attribute and adds in token order, so threads cannot change a bit.

from libc.stdint cimport int64_t

from _crfc.kernels cimport Row, Rows, Work, row_at


cdef inline int64_t row_start(const Rows* rows, Py_ssize_t attribute) noexcept nogil:
    return row_at(rows, attribute).weights - rows.weights


cdef inline Py_ssize_t sum_residuals(const Work* work, Py_ssize_t attribute, int64_t first,
                                     int64_t last, float* out) noexcept nogil:
    """Sum a stretch of an entry's tokens, in the columns that have weights. Returns how many."""
    cdef Row row = row_at(&work.rows, attribute)
    cdef Py_ssize_t k
    combine_listed(work.residuals, work.stride, work.entries.tokens, first, last, NULL,
                   work.rows.width, out)
    if attribute >= work.rows.dense:
        for k in range(row.size):  # columns ascend, so this can be done in place
            out[k] = out[row.columns[k]]
    return row.size
