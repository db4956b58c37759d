# Improved iterative scaling. Each weight's step d solves
#
#     E(d) = room(d),   E(d) = sum over k of expected[k] * exp(d * total[k]),
#                       room(d) = observed - ridge * (w + d)
#
# where expected[k] is the feature's expected value over the sequences whose total is total[k].
# Both E - room and log E - log room are convex and increasing, so a Newton step on either lands
# at or above the root, and the lower of the two is safe. The first converges quickly near the
# root. The second crosses the range in which exp overflows.

from libc.stdint cimport int32_t, int64_t

from _crfc.kernels cimport Update, Work
from _crfc.simd cimport (
    LANES,
    v_add,
    v_bits_value,
    v_div,
    v_fma,
    v_if_greater,
    v_largest,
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
    MAX_NEWTON_STEPS = 40
    TOKENS_AHEAD = 32


# Row k holds expected[k] for a vector of weights. The totals ascend.
cdef struct Groups:
    const float* expected
    const float* totals
    Py_ssize_t stride
    Py_ssize_t count
    float precision


cdef inline vec log_from_below(vec x) noexcept nogil:
    """At most 0.06 under log x: a float's bits are a piecewise linear logarithm."""
    return v_fma(v_bits_value(x), v_splat(0.69314718 / (1 << 23)), v_splat(-127 * 0.69314718))


cdef inline vec newton_move(Groups groups, int lanes, vec first_room, vec ridge, vec d,
                            bint at_zero) noexcept nogil:
    """What to take from d. At zero there are no exponentials to compute."""
    cdef vec zero = v_splat(0), tiny = v_splat(1e-30), scaled = zero, moment = zero, term
    # E(d) = exp(d * pivot) * scaled, with no exponent above zero in the sum.
    cdef vec pivot = v_if_greater(d, zero, v_splat(groups.totals[groups.count - 1]),
                                  v_splat(groups.totals[0]))
    cdef Py_ssize_t k
    for k in range(groups.count):
        term = v_add(v_load_first(groups.expected + k * groups.stride, lanes), tiny)
        if not at_zero and groups.count > 1:
            term = v_mul(term, floored_exp(v_mul(d, v_sub(v_splat(groups.totals[k]), pivot))))
        scaled = v_add(scaled, term)
        moment = v_fma(term, v_splat(groups.totals[k]), moment)
    cdef vec mean_total = v_div(moment, scaled), room = v_sub(first_room, v_mul(ridge, d))
    cdef vec value = scaled
    if not at_zero:
        value = v_mul(scaled, floored_exp(v_min(v_mul(d, pivot), v_splat(50))))
    cdef vec plain = v_div(v_sub(value, room), v_fma(value, mean_total, v_add(ridge, tiny)))
    cdef vec logarithmic = v_div(
        v_fma(d, pivot, v_sub(log_from_below(scaled), v_add(log_from_below(room), v_splat(0.06)))),
        v_add(mean_total, v_div(ridge, room)))
    # Without room the logarithm is undefined, but the root is below where room runs out.
    return v_max(plain, v_if_greater(room, tiny, logarithmic,
                                     v_div(v_sub(zero, room), v_add(ridge, tiny))))


cdef inline vec solve_step(Groups groups, int lanes, vec first_room, vec ridge) noexcept nogil:
    """Newton's error after a move m is about m^2 * total / 2, which decides when to stop."""
    cdef float total = groups.totals[groups.count - 1]
    cdef vec move = newton_move(groups, lanes, first_room, ridge, v_splat(0), True)
    cdef vec size, error, d = v_sub(v_splat(0), move)
    cdef Py_ssize_t _
    for _ in range(MAX_NEWTON_STEPS):
        size = magnitude(move)
        error = v_mul(size, v_min(v_mul(size, v_splat(total / 2)), v_splat(1)))
        if not v_largest(v_fma(magnitude(d), v_splat(-groups.precision), error)) > 1e-6 / total:
            break
        move = newton_move(groups, lanes, first_room, ridge, d, False)
        d = v_sub(d, move)
    return d


cdef void scale_rows(const Work* work, const Update* update) noexcept nogil:
    """moments = each weight's step, given sums = observed, and residuals = expected values.

    There must be a single batch, in order of total. A row that stands for m attributes has
    pace = 1 / m, as each of them takes that part of its step. `rate` is the relative precision.
    """
    cdef Py_ssize_t e, v, attribute, count, size = 0, stride = vectors_in(work.rows.width) * LANES
    cdef const int32_t* tokens = work.entries.tokens.ids
    cdef int64_t at, first, last, end, ahead
    cdef float* expected
    cdef vec ridge, room
    cdef Groups groups
    cdef int lanes
    for e in range(work.first, work.last):
        attribute = attribute_ahead(work, e)
        claim_row(&work.rows, attribute, update.sums)
        claim_row(&work.rows, attribute, update.moments)
        prefetch_floats(work.rows.weights + row_start(&work.rows, attribute), stride)
        attribute, count = work.entries.attributes[e], 0
        last, end = work.entries.tokens.offsets[e], work.entries.tokens.offsets[e + 1]
        expected = work.scratch + update.groups
        while last < end:
            first = last
            while last < end and update.totals[tokens[last]] == update.totals[tokens[first]]:
                ahead = tokens[min(last + TOKENS_AHEAD, work.entries.tokens.size - 1)]
                prefetch_floats(work.residuals + ahead * work.stride, stride)
                last += 1
            work.scratch[count] = update.totals[tokens[first]] * update.pace[attribute]
            size = sum_residuals(work, attribute, first, last, expected + count * stride)
            count += 1
        at = row_start(&work.rows, attribute)
        for v in range(vectors_in(size)):
            lanes, ridge = lanes_in(size, v), v_splat(update.ridge[attribute])
            if update.stiffness:
                ridge = v_add(ridge, v_load_first(update.stiffness + at, lanes))
            room = v_sub(v_load_first(update.sums + at, lanes),
                         v_mul(ridge, v_load_first(work.rows.weights + at, lanes)))
            groups = Groups(expected + v * LANES, work.scratch, stride, count, update.rate)
            v_store_first(update.moments + at, solve_step(groups, lanes, room, ridge), lanes)
            at += LANES
