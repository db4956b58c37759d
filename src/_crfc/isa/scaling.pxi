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


# Row k holds expected[k] for a vector of weights. The totals ascend.
cdef struct Groups:
    const float* expected
    const float* totals
    Py_ssize_t stride
    Py_ssize_t count


cdef inline vec log_from_below(vec x) noexcept nogil:
    """At most 0.06 under log x: a float's bits are a piecewise linear logarithm."""
    return v_fma(v_bits_value(x), v_splat(0.69314718 / (1 << 23)), v_splat(-127 * 0.69314718))


cdef inline vec solve_step(Groups groups, int lanes, vec first_room, vec ridge) noexcept nogil:
    cdef vec zero = v_splat(0), tiny = v_splat(1e-30), d = zero
    cdef vec pivot, term, scaled, moment, mean_total, room, value, plain, logarithmic, move
    cdef vec negligible
    cdef Py_ssize_t _, k
    for _ in range(MAX_NEWTON_STEPS):
        # E(d) = exp(d * pivot) * scaled, with no exponent above zero in the sum.
        pivot = v_if_greater(d, zero, v_splat(groups.totals[groups.count - 1]),
                             v_splat(groups.totals[0]))
        scaled = moment = zero
        for k in range(groups.count):
            term = v_mul(v_add(v_load_first(groups.expected + k * groups.stride, lanes), tiny),
                         floored_exp(v_mul(d, v_sub(v_splat(groups.totals[k]), pivot))))
            scaled = v_add(scaled, term)
            moment = v_fma(term, v_splat(groups.totals[k]), moment)
        mean_total = v_div(moment, scaled)
        room = v_sub(first_room, v_mul(ridge, d))
        value = v_mul(scaled, floored_exp(v_min(v_mul(d, pivot), v_splat(50))))
        plain = v_div(v_sub(value, room), v_fma(value, mean_total, v_add(ridge, tiny)))
        logarithmic = v_div(
            v_fma(d, pivot, v_sub(log_from_below(scaled),
                                  v_add(log_from_below(room), v_splat(0.06)))),
            v_add(mean_total, v_div(ridge, room)))
        # Without room the logarithm is undefined, but the root is below where room runs out.
        move = v_max(plain, v_if_greater(room, tiny, logarithmic,
                                         v_div(v_sub(zero, room), v_add(ridge, tiny))))
        d = v_sub(d, move)
        negligible = v_fma(magnitude(d), v_splat(1e-3), v_div(v_splat(1e-6), pivot))
        if not v_largest(v_sub(magnitude(move), negligible)) > 0:
            break
    return d


cdef void scale_rows(const Work* work, const Update* update) noexcept nogil:
    """moments = each weight's step, given sums = observed, and residuals = expected values.

    There must be a single batch, in order of total. A row that stands for m attributes has
    pace = 1 / m, as each of them takes that part of its step.
    """
    cdef Py_ssize_t e, v, attribute, count, size = 0, stride = vectors_in(work.rows.width) * LANES
    cdef const int32_t* tokens = work.entries.tokens.ids
    cdef int64_t at, first, last, end
    cdef float* expected
    cdef vec ridge, room
    cdef Groups groups
    cdef int lanes
    for e in range(work.first, work.last):
        attribute, count = work.entries.attributes[e], 0
        last, end = work.entries.tokens.offsets[e], work.entries.tokens.offsets[e + 1]
        expected = work.scratch + update.groups
        while last < end:
            first = last
            while last < end and update.totals[tokens[last]] == update.totals[tokens[first]]:
                last += 1
            work.scratch[count] = update.totals[tokens[first]] * update.pace[attribute]
            size = sum_residuals(work, attribute, first, last, expected + count * stride)
            count += 1
        at, ridge = row_start(&work.rows, attribute), v_splat(update.ridge[attribute])
        for v in range(vectors_in(size)):
            lanes = lanes_in(size, v)
            room = v_sub(v_load_first(update.sums + at, lanes),
                         v_mul(ridge, v_load_first(work.rows.weights + at, lanes)))
            groups = Groups(expected + v * LANES, work.scratch, stride, count)
            v_store_first(update.moments + at, solve_step(groups, lanes, room, ridge), lanes)
            at += LANES
