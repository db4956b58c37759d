# What each rule does with g, a batch's gradient for one vector of an attribute's weights.
# With `scales`, the online rules step as if each attribute's values were divided by its scale.

from libc.stdint cimport int64_t

from _crfc.kernels cimport (
    ACCUMULATE,
    ADAGRAD,
    CORRECTION,
    CORRECTION_NORM,
    DUAL,
    MOMENTUM,
    SQUARED_NORM,
    Rule,
    Update,
    Work,
)
from _crfc.simd cimport (
    LANES,
    prefetch,
    prefetch_to_write,
    v_add,
    v_div,
    v_fma,
    v_load_first,
    v_max,
    v_min,
    v_mul,
    v_splat,
    v_sqrt,
    v_store_first,
    v_sub,
    v_sum,
    vec,
)


cdef inline vec shrink(vec x, vec amount) noexcept nogil:
    """Move x towards zero by `amount`, stopping at zero."""
    return v_sub(x, v_min(v_max(x, v_sub(v_splat(0), amount)), amount))


cdef inline vec follow_dual(const Update* update, Py_ssize_t attribute, vec g, vec w,
                            vec stiffness, vec* sums) noexcept nogil:
    """sums -= g, which sets the target shrink(sums, l1) / ridge that the weights follow.

    They take `pace` of the target's move, and close 0.3 * pace of the distance left before it.
    """
    cdef vec inverse = v_splat(1 / update.ridge[attribute]), l1 = v_splat(update.l1)
    if update.stiffness:
        inverse = v_div(v_splat(1), v_add(v_splat(update.ridge[attribute]), stiffness))
    cdef vec before = v_mul(shrink(sums[0], l1), inverse)
    sums[0] = v_sub(sums[0], g)
    cdef vec after = v_mul(shrink(sums[0], l1), inverse)
    cdef vec move = v_fma(v_splat(0.3), v_sub(before, w), v_sub(after, before))
    return v_fma(v_splat(update.pace[attribute]), move, w)


cdef inline vec descend(Rule rule, const Update* update, float l1, vec ridge, float share, vec g,
                        vec w, vec* sums) noexcept nogil:
    """A gradient step, then the proximal step for this batch's `share` of the penalty.

    `sums` holds AdaGrad's squared gradients, or the velocity.
    """
    cdef vec rate = v_splat(update.rate), charged
    g = v_mul(g, v_splat(update.gain))
    if rule == ADAGRAD:
        sums[0] = v_fma(g, g, sums[0])
        rate = v_div(rate, v_sqrt(v_add(sums[0], v_splat(1e-2))))
        charged = v_mul(rate, v_splat(share))
    else:
        g = sums[0] = v_fma(v_splat(update.momentum), sums[0], g)
        # A steady gradient is amplified by 1 / (1 - momentum), so the penalty must be too.
        charged = v_mul(rate, v_splat(share / (1 - update.momentum)))
    return v_div(shrink(v_sub(w, v_mul(rate, g)), v_mul(charged, v_splat(l1))),
                 v_fma(charged, ridge, v_splat(1)))


cdef inline vec correction(const Update* update, Py_ssize_t attribute, vec g, vec stiffness,
                           vec sums) noexcept nogil:
    """g times the weights' variance, which falls with `sums`, their squared gradients so far."""
    return v_div(v_mul(g, v_splat(update.pace[attribute])),
                 v_fma(v_splat(update.confidence), sums, v_add(stiffness, v_splat(1))))


cdef inline double apply_rule(Rule rule, Work work, Update update) noexcept nogil:
    cdef const int64_t* offsets = work.entries.tokens.offsets
    cdef Py_ssize_t v, attribute, size, e = work.first - 1
    cdef vec g, w, moved, sums, squares = v_splat(0), stiffness = v_splat(0)
    cdef int64_t at, onward
    cdef int lanes
    cdef bint is_scaled = rule != ACCUMULATE and rule != DUAL and update.scales != NULL
    cdef float scale = 1, inverse = 1
    while True:
        e += 1
        if (rule == CORRECTION or rule == CORRECTION_NORM) and work.is_wrong:
            e = next_wrong(&work, e)
        if e >= work.last:
            break
        attribute = attribute_ahead(&work, e)
        claim_row(&work.rows, attribute, update.sums)
        if rule != ACCUMULATE:
            claim_row(&work.rows, attribute, work.rows.weights)
            prefetch(update.pace + attribute)
            if update.ridge:
                prefetch(update.ridge + attribute)
        if rule != DUAL and update.moments:
            claim_row(&work.rows, attribute, update.moments)
        attribute = work.entries.attributes[e]
        if is_scaled:
            scale = update.scales[attribute]
            inverse = 1 / scale
        size = sum_residuals(&work, attribute, offsets[e], offsets[e + 1], work.scratch)
        at = row_start(&work.rows, attribute) - LANES
        onward = row_start(&work.rows, work.entries.attributes[min(e + 1, work.last - 1)]) - at
        for v in range(vectors_in(size)):
            at, lanes = at + LANES, lanes_in(size, v)
            if size > WIDE:  # the same place in the next row
                prefetch_to_write(update.sums + at + onward)
                if rule != ACCUMULATE:
                    prefetch_to_write(work.rows.weights + at + onward)
            g = v_load_first(work.scratch + v * LANES, lanes)
            if update.mask and attribute < work.rows.dense:
                g = v_mul(g, v_load_first(update.mask + at, lanes))
            if is_scaled:
                g = v_mul(g, v_splat(inverse))
            if rule == SQUARED_NORM:
                squares = v_fma(g, g, squares)
                continue
            sums = v_load_first(update.sums + at, lanes)
            if rule == ACCUMULATE:
                v_store_first(update.sums + at, v_add(sums, g), lanes)
                continue
            if update.stiffness:
                stiffness = v_mul(v_load_first(update.stiffness + at, lanes),
                                  v_splat(inverse * inverse))
            if rule == CORRECTION_NORM:
                squares = v_fma(g, correction(&update, attribute, g, stiffness, sums), squares)
                continue
            w = v_load_first(work.rows.weights + at, lanes)
            if rule == DUAL:
                moved = follow_dual(&update, attribute, g, w, stiffness, &sums)
            elif rule == CORRECTION:
                moved = v_fma(v_splat(-update.gain * inverse),
                              correction(&update, attribute, g, stiffness, sums), w)
                sums = v_fma(g, g, sums)
            else:  # pace is one over the attribute's number of occurrences
                moved = descend(rule, &update, update.l1 * inverse,
                                v_add(v_splat(update.ridge[attribute] * inverse * inverse),
                                      stiffness),
                                (offsets[e + 1] - offsets[e]) * update.pace[attribute], g,
                                v_mul(w, v_splat(scale)) if is_scaled else w, &sums)
                if is_scaled:
                    moved = v_mul(moved, v_splat(inverse))
            if rule != DUAL and update.moments:  # trainers/sgd.py makes an average of these
                v_store_first(update.moments + at, v_fma(
                    v_splat(update.lateness), v_sub(moved, w),
                    v_load_first(update.moments + at, lanes)), lanes)
            v_store_first(update.sums + at, sums, lanes)
            v_store_first(work.rows.weights + at, moved, lanes)
    return v_sum(squares)


cdef double update_rows(const Work* work, const Update* update) noexcept nogil:
    """Apply the update to the entries. Only the two norms have a result."""
    if update.rule == ACCUMULATE:
        return apply_rule(ACCUMULATE, work[0], update[0])
    if update.rule == SQUARED_NORM:
        return apply_rule(SQUARED_NORM, work[0], update[0])
    if update.rule == DUAL:
        return apply_rule(DUAL, work[0], update[0])
    if update.rule == ADAGRAD:
        return apply_rule(ADAGRAD, work[0], update[0])
    if update.rule == MOMENTUM:
        return apply_rule(MOMENTUM, work[0], update[0])
    if update.rule == CORRECTION:
        return apply_rule(CORRECTION, work[0], update[0])
    if update.rule == CORRECTION_NORM:
        return apply_rule(CORRECTION_NORM, work[0], update[0])
    scale_rows(work, update)
    return 0
