# Scaled forward-backward in float32, which knows when it cannot be trusted.
#
# With e[t] = exp(state[t] - its maximum) and M = exp(transitions - their maximum):
#
#     alpha[t] = e[t] * (alpha[t-1] M) / sum(alpha[t-1])
#     ahead[t] = (M beta[t+1]) / sum(beta[t+1])        beta[t] = e[t] * ahead[t]
#     z[t] = sum(alpha[t] * ahead[t])                  P(y[t]) = alpha[t] * ahead[t] / z[t]
#
# A number that is positive but below FLOOR is raised to it, never rounded to zero, so no path
# is lost and exact zeros mean "forbidden". Each raise adds at most FLOOR / z[t] to the total
# probability. If some z[t] is below TRUSTED the kernel gives up, and the caller uses logarithms.

from libc.math cimport INFINITY, log
from libc.string cimport memcpy

from _crfc.kernels cimport HEADROOM, Chain
from _crfc.simd cimport (
    LANES,
    v_add,
    v_fma,
    v_if_greater,
    v_largest,
    v_load,
    v_load_first,
    v_max,
    v_min,
    v_mul,
    v_splat,
    v_store,
    v_store_first,
    v_sub,
    v_sum,
    v_to_exponent,
    vec,
)

cdef extern from *:
    const float LOG_FLOOR "-60.0f"
    const float FLOOR "8.7565e-27f"
    const float TRUSTED "1e-17f"

cdef enum:
    FEW_LABELS = 64
    TOKENS_PER_SUM = 128  # keeps the rows in cache, and float32 sums short


cdef inline vec floored_exp(vec x) noexcept nogil:
    """exp(max(x, LOG_FLOOR)) for x < 88, and 0 for -inf. Relative error about 2e-7."""
    # Adding 1.5 * 2^23 rounds to an integer n, and leaves n + 127 in the low bits.
    cdef vec rounder = v_splat(12582912 + 127)
    cdef vec clipped = v_max(x, v_splat(LOG_FLOOR))
    cdef vec shifted = v_fma(clipped, v_splat(1.4426950409), rounder)
    cdef vec n = v_sub(shifted, rounder)
    # exp(x) = 2^n * exp(r) with r = x - n log 2. The first part of log 2 multiplies exactly.
    cdef vec r = v_fma(n, v_splat(-3.19461849e-5), v_fma(n, v_splat(-0.693115234375), clipped))
    cdef vec series = v_fma(r, v_splat(1 / 720.0), v_splat(1 / 120.0))
    series = v_fma(r, series, v_splat(1 / 24.0))
    series = v_fma(r, series, v_splat(1 / 6.0))
    series = v_fma(r, series, v_splat(0.5))
    series = v_fma(r, series, v_splat(1))
    series = v_fma(r, series, v_splat(1))
    return v_if_greater(x, v_splat(-INFINITY), v_mul(series, v_to_exponent(shifted)), v_splat(0))


cdef inline float largest_of(const float* row, Py_ssize_t size) noexcept nogil:
    cdef vec top = v_load(row)
    cdef Py_ssize_t v
    for v in range(1, vectors_in(size)):
        top = v_max(top, v_load(row + v * LANES))
    return v_largest(top)


cdef inline float exp_below_largest(const float* score, float* out, Py_ssize_t size,
                                    float scale) noexcept nogil:
    cdef float largest = largest_of(score, size)
    cdef Py_ssize_t v
    for v in range(vectors_in(size)):
        v_store(out + v * LANES, v_mul(
            v_splat(scale), floored_exp(v_sub(v_load(score + v * LANES), v_splat(largest)))))
    return largest


cdef float exponentiate(const float* score, float* factor, Py_ssize_t size) noexcept nogil:
    """Turn transitions, in whole vectors, into M, and return the maximum that was subtracted."""
    cdef float largest = exp_below_largest(score, factor, size, HEADROOM)
    return largest if largest > -INFINITY else 0  # all are forbidden, and M is zero


cdef inline float set_emission(Chain* chain, Py_ssize_t t) noexcept nogil:
    """Set e[t], and return the maximum that was subtracted."""
    cdef Py_ssize_t v, S = chain.stride
    cdef float* emission = chain.emission + t * S
    cdef vec score
    for v in range(vectors_in(S)):
        score = v_load(chain.state + t * S + v * LANES)
        if chain.transitions.step == 0 and t > 0:
            score = v_add(score, v_load(chain.transitions.entering + v * LANES))
        if chain.transitions.step == 0 and t < chain.length - 1:
            score = v_add(score, v_load(chain.transitions.leaving + v * LANES))
        v_store(emission + v * LANES, score)
    return exp_below_largest(emission, emission, S, 1)


cdef inline float sum_of(const float* row, Py_ssize_t size) noexcept nogil:
    cdef vec total = v_load(row)
    cdef Py_ssize_t v
    for v in range(1, vectors_in(size)):
        total = v_add(total, v_load(row + v * LANES))
    return v_sum(total)


cdef inline float dot(const float* a, const float* b, Py_ssize_t size) noexcept nogil:
    cdef vec total = v_splat(0)
    cdef Py_ssize_t v
    for v in range(vectors_in(size)):
        total = v_fma(v_load(a + v * LANES), v_load(b + v * LANES), total)
    return v_sum(total)


cdef inline float emit(float* message, float previous_sum, const float* emission, float* out,
                       Py_ssize_t stride) noexcept nogil:
    """Normalise `message`, set out = emission * message with the floor, and return sum(out)."""
    cdef vec scale = v_splat(1 / (previous_sum * HEADROOM))
    cdef vec raw, e, floor, product, total = v_splat(0)
    cdef Py_ssize_t v
    for v in range(vectors_in(stride)):
        raw, e = v_load(message + v * LANES), v_load(emission + v * LANES)
        floor = v_if_greater(v_min(raw, e), v_splat(0), v_splat(FLOOR), v_splat(0))
        raw = v_mul(raw, scale)
        product = v_max(v_mul(raw, e), floor)
        v_store(message + v * LANES, raw)
        v_store(out + v * LANES, product)
        total = v_add(total, product)
    return v_sum(total)


cdef inline void step_forward(Chain* chain, Py_ssize_t t) noexcept nogil:
    cdef Py_ssize_t S = chain.stride
    cdef float* alpha = chain.alpha + t * S
    cdef const float* factor = chain.transitions.factor + t * chain.transitions.step
    if S > FEW_LABELS and chain.blocks:
        multiply_blocks(chain.blocks, False, alpha - S, chain.alpha_sum[t - 1], S, alpha)
    else:
        combine(SUM_PRODUCT,
                matrix_rows(factor, chain.transitions.stride, alpha - S, 1, chain.labels), S, alpha)
    chain.alpha_sum[t] = emit(alpha, chain.alpha_sum[t - 1], chain.emission + t * S, alpha, S)


cdef inline float step_backward(Chain* chain, Py_ssize_t t, float later_sum) noexcept nogil:
    """Returns sum(beta[t]). `ahead` is kept where the marginals will go."""
    cdef Py_ssize_t i, L = chain.labels, S = chain.stride, step = chain.transitions.step
    cdef float* beta = chain.beta + t * S
    cdef float* ahead = chain.marginal + t * S
    cdef const float* factor = chain.transitions.factor + (t + 1) * step
    if S > FEW_LABELS and chain.blocks:
        multiply_blocks(chain.blocks, True, beta + S, later_sum, S, ahead)
    elif step == 0:
        factor = chain.transitions.factor_into
        combine(SUM_PRODUCT, matrix_rows(factor, S, beta + S, 1, L), S, ahead)
    else:
        for i in range(S):
            ahead[i] = dot(factor + i * L, beta + S, S) if i < L else 0
    return emit(ahead, later_sum, chain.emission + t * S, beta, S)


cdef inline void recurse(Chain* chain) noexcept nogil:
    cdef Py_ssize_t t, last = chain.length - 1, S = chain.stride
    memcpy(chain.alpha, chain.emission, S * sizeof(float))
    memcpy(chain.beta + last * S, chain.emission + last * S, S * sizeof(float))
    for t in range(S):
        chain.marginal[last * S + t] = 1
    chain.alpha_sum[0] = sum_of(chain.alpha, S)
    cdef float beta_sum = sum_of(chain.beta + last * S, S)
    if chain.labels <= FEW_LABELS:
        # Each direction waits on its own last step, so running both at once fills the gaps.
        for t in range(last):
            step_forward(chain, t + 1)
            beta_sum = step_backward(chain, last - 1 - t, beta_sum)
    else:  # one large matrix at a time stays in cache
        for t in range(last):
            step_forward(chain, t + 1)
        for t in range(last):
            beta_sum = step_backward(chain, last - 1 - t, beta_sum)


cdef bint forward_backward(Chain* chain, double* log_z) noexcept nogil:
    """Set the marginals and log Z of a chain with T >= 1. False if float32 was not enough."""
    if chain.stride == LANES:
        return forward_backward_at(chain[0], LANES, log_z)
    if chain.stride == 2 * LANES:
        return forward_backward_at(chain[0], 2 * LANES, log_z)
    if chain.stride == 3 * LANES:
        return forward_backward_at(chain[0], 3 * LANES, log_z)
    return forward_backward_at(chain[0], chain.stride, log_z)


cdef inline bint forward_backward_at(Chain copy, Py_ssize_t S, double* log_z) noexcept nogil:
    """A constant stride unrolls the loops over vectors, and a copy stays in registers."""
    cdef Chain* chain = &copy
    chain.stride = S
    cdef Py_ssize_t t, v, at, T = chain.length
    cdef double product = 1
    cdef double total = chain.transitions.shift * (1 if chain.transitions.step else T - 1)
    cdef float* alpha = chain.alpha
    cdef float* beta = chain.beta
    cdef float* marginal = chain.marginal
    cdef float z
    cdef vec scale, pair_scale
    for t in range(T):
        total += set_emission(chain, t)
    recurse(chain)
    for t in range(T):
        z = dot(alpha + t * S, marginal + t * S, S)
        if not z > TRUSTED:
            return False
        # Rescaled, beta gives P(y[t-1] = i, y[t] = j) = alpha[t-1][i] * M[i][j] * beta[t][j].
        scale = v_splat(1 / z)
        pair_scale = v_splat(1 / (z * chain.alpha_sum[t - 1]) if t else 0)
        for v in range(vectors_in(S)):
            at = t * S + v * LANES
            v_store(marginal + at, v_mul(v_mul(v_load(marginal + at), scale), v_load(alpha + at)))
            v_store(beta + at, v_mul(v_load(beta + at), pair_scale))
        product *= chain.alpha_sum[t]
        if not 1e-200 < product < 1e200:
            total += log(product)
            product = 1
    log_z[0] = total + log(product)
    return True


cdef void add_pairs(Chain* chain, float weight, float* pairs) noexcept nogil:
    """After forward_backward, add weight * P(y[t-1], y[t]) to unpadded L x L matrices.

    With shared transitions there is one matrix, and M is factored out of the sum over t.
    Otherwise token t has matrix t.
    """
    cdef Py_ssize_t T = chain.length, L = chain.labels, S = chain.stride
    cdef Py_ssize_t i, k, v, count, t = 1, step = chain.transitions.step
    cdef const float* total = chain.emission  # its first row, of which alpha has a copy
    cdef const float* factor
    cdef float* out
    cdef vec term, leaving = v_splat(1)
    cdef int lanes
    if chain.blocks:
        add_pairs_in_blocks(chain, weight, pairs)
        return
    while t < T:
        count = 1 if step else min(T - t, TOKENS_PER_SUM)
        for k in range(L):
            # Even rows first: a row's last vector reaches into the next, whose load would stall.
            i = 2 * k if 2 * k < L else 2 * k - (L - 1 | 1)
            if step:
                total, leaving = chain.beta + t * S, v_splat(chain.alpha[(t - 1) * S + i])
            else:
                combine(SUM_PRODUCT,
                        matrix_rows(chain.beta + t * S, S, chain.alpha + (t - 1) * S + i, S, count),
                        S, chain.emission)
            factor = chain.transitions.factor + t * step + i * chain.transitions.stride
            out = pairs + ((t * L if step else 0) + i) * L
            for v in range(vectors_in(L)):
                lanes = lanes_in(L, v)
                term = v_mul(v_mul(v_load(factor + v * LANES), v_splat(1 / HEADROOM)),
                             v_mul(leaving, v_load(total + v * LANES)))
                v_store_first(out + v * LANES, v_fma(
                    term, v_splat(weight), v_load_first(out + v * LANES, lanes)), lanes)
        t += count
