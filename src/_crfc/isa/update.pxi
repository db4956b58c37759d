# The gradient by attribute: g is the sum of the residual rows of the tokens it fires on.
# One thread owns each attribute and adds in token order, so threads cannot change a bit.

from libc.stdint cimport int64_t

from _crfc.kernels cimport ACCUMULATE, DUAL, Entries, Rows, Rule, Update
from _crfc.simd cimport (
    LANES,
    v_add,
    v_fma,
    v_load,
    v_load_first,
    v_max,
    v_min,
    v_mul,
    v_splat,
    v_store_first,
    v_sub,
    vec,
)

cdef enum:
    ENTRIES_AHEAD = 24


cdef inline vec shrink(vec x, vec amount) noexcept nogil:
    """Move x towards zero by `amount`, stopping at zero."""
    return v_sub(x, v_min(v_max(x, v_sub(v_splat(0), amount)), amount))


cdef inline void follow_dual(const Update* update, Py_ssize_t attribute, vec g, float* weights,
                             float* sums, int lanes) noexcept nogil:
    """sums -= g, which sets the target shrink(sums, l1) / ridge that the weights follow.

    They take `pace` of the target's move, and close 0.3 * pace of the distance left before it.
    """
    cdef vec inverse = v_splat(1 / update.ridge[attribute]), l1 = v_splat(update.l1)
    cdef vec w = v_load_first(weights, lanes), old = v_load_first(sums, lanes)
    cdef vec before = v_mul(shrink(old, l1), inverse)
    cdef vec after = v_mul(shrink(v_sub(old, g), l1), inverse)
    cdef vec move = v_fma(v_splat(0.3), v_sub(before, w), v_sub(after, before))
    v_store_first(sums, v_sub(old, g), lanes)
    v_store_first(weights, v_fma(v_splat(update.pace[attribute]), move, w), lanes)


cdef inline int64_t row_start(const Rows* rows, Py_ssize_t attribute) noexcept nogil:
    if attribute <= rows.dense:
        return attribute * rows.width
    return rows.dense * rows.width + rows.offsets[attribute - rows.dense]


cdef inline void apply_rule(Rule rule, Rows rows, Entries entries, Py_ssize_t first,
                            Py_ssize_t last, const float* residuals, Py_ssize_t stride,
                            Update update, float* g) noexcept nogil:
    cdef Py_ssize_t e, k, v, attribute, size
    cdef int64_t at
    cdef int lanes
    for e in range(first, last):
        at = row_start(&rows, entries.attributes[min(e + ENTRIES_AHEAD, last - 1)])
        prefetch_floats(update.sums + at, rows.width)
        if rule != ACCUMULATE:
            prefetch_floats(rows.weights + at, rows.width)
        combine_listed(residuals, stride, entries.tokens, entries.tokens.offsets[e],
                       entries.tokens.offsets[e + 1], NULL, rows.width, g)
        attribute = entries.attributes[e]
        at, size = row_start(&rows, attribute), rows.width
        if attribute >= rows.dense:
            size = row_start(&rows, attribute + 1) - at
            for k in range(size):  # columns ascend, so this can be done in place
                g[k] = g[rows.columns[at - rows.dense * rows.width + k]]
        for v in range(vectors_in(size)):
            lanes = lanes_in(size, v)
            if rule == ACCUMULATE:
                v_store_first(update.sums + at, v_add(
                    v_load_first(update.sums + at, lanes), v_load(g + v * LANES)), lanes)
            else:
                follow_dual(&update, attribute, v_load(g + v * LANES), rows.weights + at,
                            update.sums + at, lanes)
            at += LANES


cdef void update_rows(const Rows* rows, const Entries* entries, Py_ssize_t first, Py_ssize_t last,
                      const float* residuals, Py_ssize_t stride, const Update* update,
                      float* scratch) noexcept nogil:
    """Apply the update to entries first to last. `scratch` holds one padded row."""
    if update.rule == ACCUMULATE:
        apply_rule(ACCUMULATE, rows[0], entries[0], first, last, residuals, stride, update[0],
                   scratch)
    else:
        apply_rule(DUAL, rows[0], entries[0], first, last, residuals, stride, update[0], scratch)
