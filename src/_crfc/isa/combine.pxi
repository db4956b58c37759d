# The one inner loop. Scoring tokens, both recursions, Viterbi, expected transition counts and
# the gradient all combine a list of rows into one row, with the running total in registers.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from _crfc.kernels cimport Lists
from _crfc.simd cimport (
    LANES,
    prefetch,
    v_add,
    v_fma,
    v_load,
    v_load_low,
    v_max,
    v_splat,
    v_store,
    v_sub,
    vec,
)


# Callers pass constants for `how`, `vectors` and the flags of Terms. Only inlining turns those
# into separate, branch-free loops, so it is not left to the compiler's judgement.
cdef extern from *:
    """
    #undef CYTHON_INLINE
    #ifdef _MSC_VER
    #define CYTHON_INLINE __forceinline
    #else
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #endif
    """


cdef enum:
    CACHE_LINE = 16  # floats
    ROWS_AHEAD = 160  # enough loads in flight to hide a trip to memory


cdef enum How:
    SUM  # sum of rows
    SUM_PRODUCT  # sum of coefficient * row
    MAX_PLUS  # maximum of coefficient + row


cdef struct Terms:
    const float* rows
    Py_ssize_t stride
    bint listed  # take the rows named by `ids`, not 0, 1, 2, ...
    const int32_t* ids
    const float* coefficients
    Py_ssize_t coefficient_step
    Py_ssize_t count
    const float* initial  # a row to start from, or NULL
    bint prefetches  # with each listed row, the one that is listed `ahead` places later
    Py_ssize_t ahead
    bint is_narrow  # the last vector of a row is at most half full, which often saves a cache line


cdef inline void combine_term(How how, Terms terms, Py_ssize_t k, vec* totals,
                              int vectors) noexcept nogil:
    cdef const float* row = terms.rows + terms.stride * (terms.ids[k] if terms.listed else k)
    cdef vec coefficient = v_splat(
        1 if how == SUM else terms.coefficients[k * terms.coefficient_step])
    cdef const float* later
    cdef vec term
    cdef int v, size = vectors * LANES - terms.is_narrow * LANES // 2
    if terms.prefetches:
        later = terms.rows + terms.stride * terms.ids[k + terms.ahead]
        for v in range((size + CACHE_LINE - 1) // CACHE_LINE + 1):
            prefetch(later + min(v * CACHE_LINE, size - 1))
    for v in range(vectors):
        term = v_load(row + v * LANES) if (v + 1) * LANES <= size else v_load_low(row + v * LANES)
        if how == SUM:
            totals[v] = v_add(totals[v], term)
        elif how == SUM_PRODUCT:
            totals[v] = v_fma(coefficient, term, totals[v])
        else:  # the same sum, but on the multipliers, while the adders take the maximum
            totals[v] = v_max(totals[v], v_fma(coefficient, v_splat(1), term))


cdef inline void combine_strip(How how, Terms terms, Py_ssize_t column, int vectors,
                               float* out) noexcept nogil:
    # Even and odd terms have their own totals, which halves the chain of dependent additions.
    cdef vec even[4]
    cdef vec odd[4]
    cdef Py_ssize_t pair
    cdef float is_odd
    cdef int v
    terms.rows += column
    for v in range(vectors):
        odd[v] = v_splat(-INFINITY if how == MAX_PLUS else 0)
        even[v] = v_load(terms.initial + column + v * LANES) if terms.initial else odd[v]
    for pair in range(terms.count >> 1):
        combine_term(how, terms, 2 * pair, even, vectors)
        combine_term(how, terms, 2 * pair + 1, odd, vectors)
    if how == SUM and terms.count:  # the count is unpredictable, so weigh the last term by 0 or 1
        is_odd = terms.count & 1
        terms.coefficients, terms.coefficient_step = &is_odd, 0
        combine_term(SUM_PRODUCT, terms, terms.count - 1, even, vectors)
    elif terms.count & 1:
        combine_term(how, terms, terms.count - 1, even, vectors)
    for v in range(vectors):
        v_store(out + column + v * LANES,
                v_max(even[v], odd[v]) if how == MAX_PLUS else v_add(even[v], odd[v]))


cdef inline void combine(How how, Terms terms, Py_ssize_t width, float* out) noexcept nogil:
    """Combine the rows into `out`. Reads and writes `width` rounded up to whole vectors."""
    cdef Py_ssize_t column = 0
    cdef Terms whole = terms
    whole.is_narrow = False
    while width - column > 3 * LANES:
        combine_strip(how, whole, column, 4, out)
        column += 4 * LANES
    if width - column > 2 * LANES:
        combine_strip(how, terms, column, 3, out)
    elif width - column > LANES:
        combine_strip(how, terms, column, 2, out)
    elif width > column:
        combine_strip(how, terms, column, 1, out)


cdef inline void combine_listed(const float* rows, Py_ssize_t stride, Lists lists, int64_t first,
                                int64_t last, const float* initial, Py_ssize_t width, float* out,
                                bint prefetches=False, bint is_narrow=False) noexcept nogil:
    """out = initial + the sum of values[k] * rows[ids[k]] for first <= k < last."""
    cdef Terms terms = Terms(rows, stride, True, lists.ids + first, NULL, 1, last - first, initial,
                             prefetches, min(ROWS_AHEAD, lists.size - last), is_narrow)
    if lists.values == NULL:
        combine(SUM, terms, width, out)
    else:
        terms.coefficients = lists.values + first
        combine(SUM_PRODUCT, terms, width, out)


cdef inline Terms matrix_rows(const float* matrix, Py_ssize_t stride, const float* coefficients,
                              Py_ssize_t coefficient_step, Py_ssize_t count) noexcept nogil:
    return Terms(matrix, stride, False, NULL, coefficients, coefficient_step, count, NULL,
                 False, 0, False)


cdef inline vec magnitude(vec x) noexcept nogil:
    return v_max(x, v_sub(v_splat(0), x))


cdef inline Py_ssize_t vectors_in(Py_ssize_t size) noexcept nogil:
    return <size_t>(size + LANES - 1) // LANES


cdef inline int lanes_in(Py_ssize_t size, Py_ssize_t v) noexcept nogil:
    """How much of vector v an unpadded row fills."""
    return <int>min(size - v * LANES, LANES)
